"""train_reducer and transform."""

import numpy as np
import pytest
from scipy.stats import spearmanr
from segments_support import blobs, create, evaluated, scored
from sklearn import decomposition, manifold
from sklearn.cross_decomposition import CCA
from sklearn.datasets import make_swiss_roll
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from support import column, one, records, refused, rows, said, train

METHODS = ["pca", "ica", "kernel_pca", "isomap", "lle"]


def fit(con, method="pca", source="t", **options):
    return train(con, source, algorithm="reducer", method=method, **options)


def halves(con, x, **columns):
    """Tables `t` and `new`, and both in the training rows' deviations."""
    old, new = np.split(x, 2)
    create(con, old, **{name: values[: len(old)] for name, values in columns.items()})
    create(con, new, "new")
    return ((each - old.mean(axis=0)) / old.std(axis=0, ddof=1) for each in (old, new))


def mixed(count=600, columns=5):
    random = np.random.default_rng(0)
    return random.laplace(size=(count, columns)) @ random.standard_normal((columns, columns)) * 3 + 100


def assert_alike(ours, theirs, tolerance=1e-7):
    """A component's sign is arbitrary."""
    assert ours * np.sign((ours * theirs).sum(axis=0)) == pytest.approx(theirs, abs=tolerance * np.abs(theirs).max())


def scores(con):
    return column(con, "SELECT score FROM model_content('m') WHERE parent = 0 ORDER BY node")


def loadings(con):
    return column(con, "SELECT distribution FROM model_content('m') WHERE parent = 0 ORDER BY node")


@pytest.mark.parametrize("standardize", [True, False])
def test_pca_agrees_with_scikit_learn(con, standardize):
    old, new = halves(con, x := mixed())
    old, new = (old, new) if standardize else np.split(x, 2)
    fit(con, components=3, standardize=standardize)
    theirs = decomposition.PCA(3).fit(old)
    assert scored(con, "transform", "new") == pytest.approx(theirs.transform(new))
    assert scores(con) == pytest.approx(theirs.explained_variance_ratio_)
    assert [list(each.values()) for each in loadings(con)] == pytest.approx(theirs.components_)
    assert column(con, "SELECT variance FROM mining.reducer_components") == pytest.approx(theirs.explained_variance_)
    assert evaluated(con)["explained_variance"]["value"] == pytest.approx(theirs.explained_variance_ratio_.sum())


@pytest.mark.parametrize("standardize", [True, False])
def test_wide_pca_agrees_with_the_svd(con, standardize):
    x, weights = np.round(mixed(1500, 30) * 64) / 64, 1 + np.arange(1500) % 3
    x[:, 1], x[::9, 2] = x[:, 0], np.nan
    create(con, x + 1e9, w=weights)
    fit(con, components=29, weight="w", standardize=standardize)
    centred = np.nan_to_num(x - np.nanmean(x.repeat(weights, axis=0), axis=0))
    centred /= centred.repeat(weights, axis=0).std(axis=0) * np.sqrt(1500 / 1499) if standardize else 1
    theirs = decomposition.PCA(29, svd_solver="full").fit(centred.repeat(weights, axis=0))
    assert_alike(scored(con, "transform"), theirs.transform(centred))


def test_pca_keeps_most_of_the_variance_by_default(con):
    old, _ = halves(con, mixed(columns=12))
    count = decomposition.PCA(0.95).fit(old).n_components_
    assert said(fit(con), f"components := {count}") and scored(con, "transform").shape[1] == count < 12
    logged = column(con, "SELECT value FROM training_log('m') ORDER BY step")
    assert logged == pytest.approx(decomposition.PCA().fit(old).explained_variance_ratio_)


def test_pca_reads_categories_as_indicators_and_the_unknown_as_the_mean(con):
    x, kind = mixed(300, 3), np.random.default_rng(1).choice(4, 300, p=[0.4, 0.3, 0.2, 0.1])
    full = np.ma.masked_array(np.hstack([x, np.eye(4)[kind]]), False)
    full[::7, 1] = full[::5, 3:] = np.ma.masked
    names = [None if row % 5 == 0 else "abcd"[code] for row, code in enumerate(kind)]
    create(con, full[:, :3].filled(np.nan), kind=names)
    fit(con, components=5, standardize=False)
    assert_alike(scored(con, "transform"), decomposition.PCA(5).fit_transform((full - full.mean(axis=0)).filled(0)))
    assert one(con, "SELECT transform('m', {x0: NULL, x1: NULL, x2: NULL, kind: 'z'})") == pytest.approx(
        [0] * 5, abs=1e-9
    )


def test_pca_loses_nothing_to_offsets_or_units_and_weights_repeat_rows(con):
    x = np.round(mixed(200) * 64) / 64
    create(con, x, w=1 + np.arange(200) % 3)
    fit(con, weight="w", standardize=False)
    weighted = scored(con, "transform")
    fit(con, source="SELECT t.* EXCLUDE (w) FROM t, range(3) r(i) WHERE i < w", standardize=False)
    assert weighted == pytest.approx(scored(con, "transform"))
    fit(con, exclude=["w"])
    plain = scored(con, "transform")
    create(con, x * [1, 1e-150, 1e150, 1, 1] + [1.7e12, 0, 0, 0, 0])
    fit(con)
    assert scored(con, "transform") == pytest.approx(plain, abs=1e-9)


def test_lda_agrees_with_scikit_learn(con):
    labels = np.random.default_rng(1).choice(4, 600, p=[0.4, 0.3, 0.2, 0.1])
    old, new = halves(con, mixed() + 5 * np.eye(5)[labels], label=labels)
    assert said(fit(con, "lda", target="label"), "components := 3")
    theirs = LinearDiscriminantAnalysis().fit(old, labels[:300])
    assert_alike(scored(con, "transform", "new"), theirs.transform(new))
    assert scores(con) == pytest.approx(theirs.explained_variance_ratio_)


def test_cca_agrees_with_scikit_learn(con):
    x = mixed(columns=5) + np.random.default_rng(1).normal(0, 4, (600, 5))
    old, new = halves(con, x)
    con.execute("ALTER TABLE new DROP x3; ALTER TABLE new DROP x4")
    fit(con, "cca", against=["X3", "x4"])
    theirs = CCA(2, tol=1e-20, max_iter=2000).fit(old[:, :3], old[:, 3:])
    left, right = theirs.transform(old[:, :3], old[:, 3:])
    assert_alike(scored(con, "transform", "new"), theirs.transform(new[:, :3]) / left.std(axis=0, ddof=1), 1e-6)
    assert scores(con) == pytest.approx([np.corrcoef(a, b)[0, 1] for a, b in zip(left.T, right.T, strict=True)])
    partners = old[:, 3:] @ np.array([[each["x3"], each["x4"]] for each in loadings(con)]).T
    assert (scored(con, "transform") * partners).sum(axis=0) / 299 == pytest.approx(scores(con))


def test_ica_agrees_with_scikit_learn_and_finds_the_sources(con):
    random = np.random.default_rng(0)
    sources = np.transpose([np.sign(np.sin(np.arange(4000) / 7)), random.random(4000), random.laplace(size=4000)])
    old, new = halves(con, sources @ random.standard_normal((3, 3)))
    fit(con, "ica", components=3)
    ours, theirs = scored(con, "transform", "new"), decomposition.FastICA(3, random_state=0).fit(old).transform(new)
    assert_alike(ours, theirs[:, np.abs(ours.T @ theirs).argmax(axis=1)])
    assert np.abs(np.corrcoef(ours.T, sources[2000:].T)[:3, 3:]).max(axis=0).min() > 0.99
    assert said(fit(con, "ica", max_iterations=1), "did not converge")


@pytest.mark.parametrize(
    "options", [{"kernel": "rbf", "gamma": 0.3}, {"kernel": "poly", "gamma": 0.2, "degree": 2}, {"kernel": "linear"}]
)
def test_kernel_pca_agrees_with_scikit_learn(con, options):
    old, new = halves(con, mixed())
    fit(con, "kernel_pca", components=3, **options)
    assert_alike(scored(con, "transform", "new"), decomposition.KernelPCA(3, **options).fit(old).transform(new))


@pytest.mark.parametrize(("method", "library"), [("isomap", manifold.Isomap), ("lle", manifold.LocallyLinearEmbedding)])
def test_manifolds_agree_with_scikit_learn(con, method, library):
    old, new = halves(con, make_swiss_roll(800, noise=0.1, random_state=0)[0])
    fit(con, method, components=2, neighbours=10)
    theirs = library(n_neighbors=10, n_components=2, eigen_solver="dense").fit(old)
    assert_alike(scored(con, "transform", "new"), theirs.transform(new), 1e-5)


@pytest.mark.filterwarnings("ignore")
def test_isomap_joins_a_broken_graph_as_scikit_learn_does(con):
    old, new = halves(con, blobs([120, 100, 80])[0])
    assert said(fit(con, "isomap", components=2, neighbours=5), "3 pieces")
    assert_alike(scored(con, "transform", "new"), manifold.Isomap().fit(old).transform(new), 1e-5)


@pytest.mark.parametrize("method", ["isomap", "lle"])
def test_the_defaults_unroll_a_swiss_roll(con, method):
    x, along = make_swiss_roll(2000, random_state=0)
    list(halves(con, x))
    assert said(fit(con, method), "components := 2")
    assert max(abs(spearmanr(axis, along[1000:])[0]) for axis in scored(con, "transform", "new").T) > 0.99


@pytest.mark.parametrize(
    ("method", "limit"),
    [("ica", "independent.MAX_ROWS"), ("kernel_pca", "curved.MAX_ROWS"), ("lle", "manifolds.MAX_POINTS")],
)
def test_a_table_past_the_limit_is_sampled(con, method, limit, monkeypatch):
    monkeypatch.setattr(f"sqlmine.learners.reducers.{limit}", 300)
    monkeypatch.setattr("sqlmine.learners.examples._FEWEST_KEPT", 2)
    create(con, mixed(20_000))
    assert said(fit(con, method), "row limit is 300", "20,000 rows")


@pytest.mark.parametrize("method", METHODS)
def test_the_defaults_cope_with_few_distinct_rows(con, method):
    con.execute("CREATE TABLE t AS SELECT 'v' || i % 4 AS kind FROM range(90) r(i)")
    count = fit(con, method)["metrics"]["components"]
    assert scored(con, "transform").shape == (90, count) and np.isfinite(scored(con, "transform")).all()


@pytest.mark.parametrize("method", METHODS)
def test_each_group_gets_its_own_components(people, method):
    fit(people, method, "SELECT age, income, spend, band FROM people", per="band", components=2)
    grouped = column(people, "SELECT transform('m', p) FROM people p WHERE band = 'low'")
    assert {row["band"] for row in records(people, "FROM model_content('m')")} == {"low", "middle", "high"}
    fit(people, method, "SELECT age, income, spend FROM people WHERE band = 'low'", components=2)
    assert grouped == column(people, "SELECT transform('m', p) FROM people p WHERE band = 'low'")


def test_coordinates_are_features_for_another_model(con):
    x, truth = blobs([90, 60, 30], columns=8)
    create(con, x)
    fit(con, components=2)
    con.execute("CREATE VIEW reduced AS SELECT transform('m', t) AS place FROM t")
    train(con, "reduced", "k", "kmeans", k=3, standardize=False)
    assert (scored(con, "predict", "reduced", "k") == truth).all()


@pytest.mark.parametrize(
    ("method", "options", "words"),
    [
        ("pca", {"components": 4}, "components := 3 or less"),
        ("pca", {"kernel": "rbf"}, "kernel does not apply"),
        ("pca", {"target": "x0"}, "target does not apply"),
        ("lda", {}, "Add target"),
        ("cca", {}, "Add against"),
        ("cca", {"against": ["x0", "x1", "x2"]}, "every feature is in against"),
        ("cca", {"against": ["nothing"]}, "'nothing'"),
        ("ica", {"weight": "x0"}, "weight does not apply"),
        ("kernel_pca", {"degree": 2}, "degree does not apply"),
        ("kernel_pca", {"kernel": "linear", "components": 5}, "span 3 dimensions"),
        ("isomap", {"neighbours": 50}, "50 distinct rows"),
        ("lle", {"components": 4}, "components := 3 or less"),
    ],
)
def test_mistakes_are_named(con, method, options, words):
    create(con, mixed(50, 3))
    with refused(words):
        fit(con, method, **options)


def test_functions_for_other_tasks_are_refused(con):
    create(con, mixed(50, 3))
    fit(con)
    for query, words in [
        ("SELECT predict('m', t) FROM t", "transform"),
        ("FROM evaluate('m', source := 't')", "Leave out"),
    ]:
        with refused(words):
            rows(con, query)
