"""train_cluster's methods that compare rows with each other: trees of merges, density, affinities and graphs."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from segments_support import blobs, create, evaluated, scored
from sklearn import cluster
from sklearn.datasets import make_circles
from sklearn.metrics import adjusted_rand_score
from support import column, one, refused, rows, said, train

from sqlmine.data.executor import Executor, _Quiet
from sqlmine.learners.clusters import affinity, density, hierarchy, spectral
from sqlmine.learners.clusters.graphs import chained, nearest

METHODS = ["hierarchical", "dbscan", "grid", "birch", "affinity", "spectral"]


def fit(con, method, source="t", **options):
    return train(con, source, algorithm="cluster", method=method, **options)


def overlapping(con, count=500):
    """Tables `t` and `new` of groups that run into each other, and both in the training rows' deviations."""
    random = np.random.default_rng(0)
    both = (2.5 * random.standard_normal((6, 3)))[random.integers(0, 6, 2 * count)] + random.normal(size=(2 * count, 3))
    old, new = np.split(both * [1, 10, 100] + 50, 2)
    create(con, old)
    create(con, new, "new")
    return ((x - old.mean(axis=0)) / old.std(axis=0, ddof=1) for x in (old, new))


def alike(ours, theirs):
    return adjusted_rand_score(ours, theirs) == 1


@pytest.mark.parametrize("linkage", ["ward", "complete", "average", "single"])
def test_hierarchical_agrees_with_scikit_learn(con, linkage):
    old, new = overlapping(con)
    for ours, theirs in [
        ({"k": 5}, {"n_clusters": 5}),
        ({"eps": 0.7}, {"n_clusters": None, "distance_threshold": 0.7}),
    ]:
        assert said(fit(con, "hierarchical", linkage=linkage, **ours), "new row", "nearest training row")
        labels = cluster.AgglomerativeClustering(linkage=linkage, **theirs).fit_predict(old)
        assert alike(scored(con, "predict"), labels)
        assert alike(scored(con, "predict", "new"), labels[cdist(new, old).argmin(axis=1)])


@pytest.mark.parametrize(("eps", "least"), [(0.25, 3), (0.35, 8), (0.6, 40), (0.2, 1)])
def test_dbscan_agrees_with_scikit_learn(con, eps, least):
    old, new = overlapping(con)
    fit(con, "dbscan", eps=eps, min_samples=least)
    theirs, ours = cluster.DBSCAN(eps, min_samples=least).fit(old), scored(con, "predict")
    core = theirs.core_sample_indices_  # a border row between two clusters may go to either
    assert alike(ours[core], theirs.labels_[core]) and ((ours == -1) == (theirs.labels_ == -1)).all()
    distances = cdist(new, old[core])
    expected = np.where(distances.min(axis=1) <= eps, ours[core][distances.argmin(axis=1)], -1)
    assert (scored(con, "predict", "new") == expected).all()


def test_birch_agrees_with_scikit_learn(con):
    old, new = overlapping(con, 2500)
    fit(con, "birch", k=6, eps=0.3)
    assert alike(scored(con, "predict", "new"), cluster.Birch(threshold=0.3, n_clusters=6).fit(old).predict(new))


def test_affinity_agrees_with_scikit_learn(con):
    old, new = overlapping(con, 250)
    fit(con, "affinity", preference=-20)
    theirs = cluster.AffinityPropagation(damping=0.9, convergence_iter=25, preference=-20, random_state=0).fit(old)
    assert alike(scored(con, "predict", "new"), theirs.predict(new))
    assert fit(con, "affinity", k=4)["metrics"]["k"] == 4


def test_spectral_agrees_with_scikit_learn(con):
    old, new = overlapping(con)
    fit(con, "spectral", k=4, neighbours=30)
    labels = cluster.SpectralClustering(4, affinity="nearest_neighbors", n_neighbors=30, random_state=0).fit_predict(
        old
    )
    assert alike(scored(con, "predict"), labels)
    assert alike(scored(con, "predict", "new"), labels[cdist(new, old).argmin(axis=1)])


def test_grid_joins_the_dense_cells_that_touch(con):
    x = np.random.default_rng(0).random((3000, 2))
    create(con, x)
    fit(con, "grid", eps=0.05, min_samples=10, standardize=False)
    cells = np.floor((x - x.mean(axis=0)) / 0.05).astype(int) + 15
    counts = np.histogramdd(cells, [np.arange(31)] * 2)[0]
    labels, found = ndimage.label(counts >= 10, np.ones((3, 3)))
    own = labels[tuple(cells.T)]
    assert found > 5 and alike(scored(con, "predict")[own > 0], own[own > 0])


@given(st.integers(1, 300), st.integers(1, 3), st.floats(0.02, 0.5), st.integers(0, 99))
def test_short_lists_of_neighbours_miss_no_link(count, columns, radius, seed):
    random, executor = np.random.default_rng(seed), Executor(1, _Quiet(lambda: None))
    points, kept = random.random((count, columns)), np.append(True, random.random(count - 1) < 0.8)
    found = chained(points, nearest(points, points, 3, executor), kept, radius, executor)
    assert alike(found, connected_components(cdist(points[kept], points[kept]) <= radius)[1])


@pytest.mark.parametrize("count", [400, 3000])
@pytest.mark.parametrize(
    ("method", "options"),
    [("dbscan", {}), ("spectral", {}), ("spectral", {"k": 2}), ("hierarchical", {"linkage": "single"})],
)
def test_two_rings_come_apart_on_new_rows_too(con, method, options, count):
    for name, seed in (("t", 0), ("new", 1)):
        x, ring = make_circles(count, factor=0.4, noise=0.04, random_state=seed)
        create(con, x, name, ring=ring)
    assert fit(con, method, exclude=["ring"], **options)["metrics"]["k"] == 2
    for name in ("t", "new"):
        found, ring = scored(con, "predict", name), np.array(column(con, f"SELECT ring FROM {name}"))
        assert np.mean(found == -1) < 0.01 and alike(found[found > 0], ring[found > 0])


@pytest.mark.parametrize("method", METHODS)
def test_the_defaults_find_plain_groups(con, method):
    x, truth = blobs([160, 120, 80], columns=2)
    create(con, x)
    assert said(fit(con, method), "A new row joins")
    found = scored(con, "predict")
    assert np.mean(found == truth) > 0.95 and set(found[found != truth]) <= {-1}
    sizes = rows(con, "SELECT node, support FROM model_content('m') WHERE parent = 0 AND support > 0 ORDER BY node")
    assert sizes == list(zip(*np.unique(found, return_counts=True), strict=True))


def test_dbscan_weighs_each_eps_alike_at_any_thread_count(con):
    create(con, np.random.default_rng(0).standard_normal((5000, 3)))
    found = set()
    for threads in (1, 2, 8, 8):
        eps = fit(con.execute(f"SET threads = {threads}"), "dbscan")["metrics"]["eps"]
        found.add((eps, *rows(con, "SELECT step, metric, value FROM training_log('m')")))
    assert len(found) == 1


def test_dbscan_parts_groups_in_many_dimensions(con):
    truth = np.arange(900) % 6
    create(
        con, 5 * np.eye(6, 10)[truth] + np.random.default_rng(0).standard_normal((900, 10)) * np.repeat([1, 0], [6, 4])
    )
    fit(con, "dbscan")
    assert adjusted_rand_score(truth, scored(con, "predict")) > 0.7


@pytest.mark.parametrize("method", ["dbscan", "grid"])
@pytest.mark.parametrize("columns", [2, 3])
def test_shapeless_rows_stay_together(con, method, columns):
    random = np.random.default_rng(0)
    for x in (random.random((800, columns)), random.standard_normal((800, columns))):
        create(con, x)
        fit(con, method)
        assert np.mean(scored(con, "predict") == 1) > 0.9


@pytest.mark.parametrize("method", ["dbscan", "grid"])
def test_whole_numbers_do_not_cut_a_group_in_stripes(con, method):
    create(
        con, np.random.default_rng(0).normal(14, 3, (5000, 1)), hour=np.random.default_rng(1).binomial(24, 0.5, 5000)
    )
    fit(con, method)
    assert np.mean(scored(con, "predict") == 1) > 0.97


def test_noise_is_cluster_minus_one_everywhere(con):
    x, truth = blobs([90, 60], columns=2)
    create(con, np.vstack([x, [[99, 99], [-99, 99]]]), truth=np.append(truth, [0, 0]))
    fit(con, "dbscan", eps=3, standardize=False, exclude=["truth"])
    assert scored(con, "predict").tolist() == scored(con, "predict_node").tolist() == [*truth, -1, -1]
    assert ((scored(con, "outlier_score") > 1) == (scored(con, "predict") == -1)).all()
    assert one(con, "SELECT bool_and(predict_histogram('m', t)[1].value = predict('m', t)) FROM t")
    assert one(con, "SELECT sum(predict_probability('m', t, -1)) FROM t") == 2
    assert one(con, "SELECT count(*) FROM model_cases('m', 't', -1)") == 2
    assert rows(con, "SELECT DISTINCT cluster, size FROM cluster_profiles('m') ORDER BY 1") == [
        (-1, 2),
        (1, 90),
        (2, 60),
    ]
    found = evaluated(con, "label := 'truth'")
    assert (found["noise_share"]["value"], found["purity"]["value"], found["sse"]["rows"]) == (2 / 152, 1, 150)
    fit(con, "hierarchical", k=2)
    with refused("no node -1"):
        rows(con, "FROM model_cases('m', 't', -1)")


@pytest.mark.parametrize("method", METHODS)
def test_a_table_past_the_limit_is_sampled_and_every_row_counted(con, method, monkeypatch):
    for module, name in [(hierarchy, "MAX_BIRCH_ROWS"), (density, "MAX_GRID_ROWS")]:
        monkeypatch.setattr(module, name, 250)
    for module in (affinity, density, hierarchy, spectral):
        monkeypatch.setattr(module, "MAX_ROWS", 250)
    monkeypatch.setattr("sqlmine.learners.examples._FEWEST_KEPT", 2)
    x, truth = blobs([20_000, 10_000], columns=2)
    create(con, x)
    assert said(fit(con, method), "row limit is 250", "30,000 rows")
    assert one(con, "SELECT sum(support) FROM model_content('m') WHERE parent = 0") == 30_000
    assert np.mean(scored(con, "predict") == truth) > 0.9


@pytest.mark.parametrize("method", METHODS)
def test_few_distinct_rows_and_categories_alone(con, method):
    con.execute("CREATE TABLE t AS SELECT 'v' || i % 3 AS a, 'w' || i % 3 AS b FROM range(90) r(i)")
    fit(con, method)
    assert sorted(column(con, "SELECT DISTINCT predict('m', t) FROM t")) == [1, 2, 3]


@pytest.mark.parametrize(
    ("method", "options", "words"),
    [
        ("dbscan", {"k": 2}, "k does not apply"),
        ("dbscan", {"eps": 1e-6}, "every row is noise"),
        ("grid", {"eps": 1e-6}, "every row is noise"),
        ("hierarchical", {"k": 2, "eps": 1}, "Leave out one"),
        ("hierarchical", {"k": 51}, "only 50 distinct"),
        ("birch", {"k": 9, "eps": 50}, "only 1 subclusters"),
        ("affinity", {"k": 2, "preference": -1}, "Leave out one"),
        ("spectral", {"weight": "x0"}, "weight does not apply"),
        ("gmm", {"linkage": "ward"}, "linkage does not apply"),
    ],
)
def test_mistakes_are_named(con, method, options, words):
    create(con, np.random.default_rng(0).random((50, 3)))
    with refused(words):
        fit(con, method, **options)
