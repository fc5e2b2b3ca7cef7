"""train_kmeans and k-modes, and the functions that look at clusters."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from segments_support import blobs, create, evaluated, scored, standardized
from sklearn import metrics
from sklearn.cluster import KMeans
from support import column, one, records, refused, rows, said, shared, train

from sqlmine.data.executor import Executor, _Quiet
from sqlmine.forms.space import Space
from sqlmine.learners.clusters.lloyd import Lloyd
from sqlmine.learners.clusters.points import Points
from sqlmine.learners.clusters.table import Table


def kmeans(con, source="t", **options):
    return train(con, source, algorithm="kmeans", **options)


def sizes(con):
    return column(con, "SELECT support FROM model_content('m') WHERE parent = 0 ORDER BY node")


def points_of(x):
    zeros, ones, none = np.zeros(x.shape[1]), np.ones(x.shape[1]), np.empty(0)
    space = Space(zeros, ones, zeros, np.zeros(1, np.int64), none, none)
    return Table.holding(Points.of_rows(space, x, np.ones(len(x)), np.zeros(len(x))), Executor(1, _Quiet(lambda: None)))


@pytest.mark.parametrize("seed", range(5))
def test_the_textbook_segments_and_outliers(con, seed):
    path = shared("textbook/consumption_data.csv")
    row = kmeans(con, path, k=3, seed=seed)
    assert sizes(con) in ([559, 341, 40], [560, 340, 40])
    assert row["metrics"]["sse"] == pytest.approx(1546.3022, abs=0.01)
    found = column(con, f"SELECT Id FROM '{path}' t WHERE outlier_score('m', t) > 2 ORDER BY Id")
    assert found == [30, 39, 226, 252, 339, 484, 525, 670, 935]


@given(st.integers(1, 400), st.integers(1, 40), st.integers(1, 40), st.sampled_from([0, 0.2]), st.integers(0, 99))
def test_every_round_agrees_with_plain_lloyd(count, columns, k, unknown, seed):
    random = np.random.default_rng(seed)
    x = random.standard_normal((count, columns)).astype(np.float32).astype(float)
    x[random.random(x.shape) < unknown] = np.nan
    lloyd = Lloyd(points_of(x), random.standard_normal((k, columns)), modes=False)
    for _ in range(8):
        before = lloyd.clusters.copy()
        lloyd.step()
        squares = np.nansum((x[:, None] - lloyd.places) ** 2, axis=2)
        assert squares[np.arange(count), lloyd.clusters] == pytest.approx(squares.min(axis=1), rel=1e-4, abs=1e-9)
        assert lloyd.sizes.tolist() == np.bincount(lloyd.clusters, minlength=k).tolist()
        for cluster in np.unique(before):
            means = np.ma.masked_invalid(x[before == cluster]).mean(axis=0)
            assert np.ma.allclose(means, lloyd.places[cluster])


@given(st.integers(0, 3), st.lists(st.integers(1, 6), min_size=1, max_size=4), st.integers(1, 9), st.integers(0, 99))
def test_a_category_counts_as_its_one_hot_columns(numbers, sizes, k, seed):
    random, starts, zeros = np.random.default_rng(seed), np.cumsum([0, *sizes]), np.zeros(numbers)
    space = Space(zeros, zeros + 1, zeros, starts, 1 + random.random(starts[-1]), np.zeros(starts[-1]))
    x = np.hstack([random.standard_normal((150, numbers)), random.integers(starts[:-1], starts[1:], (150, len(sizes)))])
    x[random.random(x.shape) < 0.2] = np.nan
    levels = np.repeat(x[:, numbers:], sizes, axis=1)
    one_hot = np.hstack([x[:, :numbers], (levels == np.arange(starts[-1])) * space.heights + 0 * levels])
    table = Table.holding(Points.of_rows(space, x, np.ones(150), np.zeros(150)), Executor(1, _Quiet(lambda: None)))
    lloyd = Lloyd(table, random.random((k, space.axes)), modes=False)
    for _ in range(4):
        squares = np.nansum((one_hot[:, None] - lloyd.places) ** 2, axis=2)
        assert squares[np.arange(150), lloyd.clusters] == pytest.approx(squares.min(axis=1), rel=1e-4, abs=1e-6)
        lloyd.step()


def test_a_page_that_loses_its_memo_gives_the_same_rounds():
    x = np.random.default_rng(0).standard_normal((900, 4))
    steady, shaken = (Lloyd(points_of(x), np.vstack([x[:6], [[99] * 4]]), modes=False) for _ in range(2))
    for _ in range(12):
        shaken._pages = shaken._pages.map(lambda page: next(page.cut(1)))  # as when a worker's pages are rebuilt
        assert shaken.step() == steady.step()
    assert shaken.places == pytest.approx(steady.places, abs=1e-12) and shaken.sse() == steady.sse()


def test_medians_of_a_large_table_are_close_and_exact_for_a_small_cluster(con, monkeypatch):
    x, truth = blobs([40_000, 30])
    create(con, x + 500 * truth[:, None])
    medians = "SELECT median_distance FROM mining.cluster_censuses ORDER BY cluster"
    kmeans(con, k=2)
    scores, clusters, exact = scored(con, "outlier_score"), scored(con, "predict"), column(con, medians)
    assert [np.median(scores[clusters == c]) for c in (1, 2)] == pytest.approx([1, 1])
    monkeypatch.setattr("sqlmine.learners.clusters.census._MEDIAN_ROWS", 10_000)
    con.execute("CALL drop_model('m')")
    kmeans(con, k=2)
    large, small = column(con, medians)
    assert large == pytest.approx(exact[0], rel=0.02) and large != exact[0] and small == exact[1]


def test_empty_clusters_are_repaired():
    x = blobs([50, 40, 30])[0]
    lloyd = Lloyd(points_of(x), np.array([[0.0] * 3, [1e3] * 3, [2e3] * 3]), modes=False)
    assert lloyd.sizes.tolist() == [120, 0, 0]
    lloyd.step()
    assert lloyd.sizes.all()


@pytest.mark.parametrize("count", [2000, 40_000])
def test_the_sse_is_as_low_as_scikit_learns(con, count):
    x = np.random.default_rng(0).gamma(2, size=(count, 5))
    create(con, x)
    row = kmeans(con, k=12)
    assert row["metrics"]["sse"] < 1.02 * KMeans(12, n_init=2, random_state=0).fit(standardized(x)).inertia_
    assert said(row, "starts ran on") == (count > 10_000)
    assert sizes(con) == sorted(sizes(con), reverse=True) == np.bincount(scored(con, "predict"))[1:].tolist()


def test_a_small_far_group_in_a_large_table_gets_a_cluster(con):
    x = blobs([100_000, 50_000])[0]
    x[:3] = 3000
    create(con, x)
    kmeans(con, k=3, standardize=False)
    assert sizes(con)[2] == 3


@pytest.mark.parametrize("groups", [2, 5, 13])
def test_k_is_chosen_with_its_evidence(con, groups):
    x, truth = blobs(range(60 + groups, 60, -1))
    create(con, x)
    row = kmeans(con)
    assert said(row, f"k := {groups}") and not said(row, "no natural clusters")
    assert (scored(con, "predict") == truth).all()
    assert one(con, "SELECT arg_max(step, value) FROM training_log('m') WHERE metric = 'silhouette'") == groups


def test_a_k_chosen_for_noise_comes_with_a_warning(con):
    create(con, np.random.default_rng(0).random((500, 2)))
    assert said(kmeans(con), "no natural clusters")


def test_an_outlier_that_takes_a_centre_is_noticed(con):
    x = blobs([600, 400])[0]
    x[0] = x.max(axis=0) + 50 * np.ptp(x, axis=0)  # not yet absurd
    create(con, x)
    assert said(kmeans(con), "all but 1 of the rows")


def test_k_above_the_distinct_rows_is_refused(con):
    con.execute("CREATE TABLE t AS SELECT i % 3 * 1.5 AS a, 'v' || i % 2 AS b FROM range(3000) r(i)")
    for algorithm, options in [("kmeans", {}), ("cluster", {}), ("outlier", {"method": "cluster"})]:
        with refused("k is 7", "only 6 distinct"):
            train(con, "t", algorithm=algorithm, k=7, **options)
    assert kmeans(con, k=6)["metrics"]["sse"] == pytest.approx(0, abs=1e-6)
    assert scored(con, "outlier_score").max() < 1e-3
    assert kmeans(con, k=1)["metrics"]["k"] == 1 and evaluated(con)["silhouette"]["value"] is None


def test_every_function_agrees_on_the_cluster(con):
    x, truth = blobs([90, 60, 30])
    create(con, x)
    kmeans(con, k=3)
    for function in ("predict", "predict_kmeans", "predict_node"):
        assert (scored(con, function) == truth).all()
    assert one(con, "SELECT DISTINCT typeof(predict('m', t)) FROM t") == "INTEGER"
    assert [row["prediction"] for row in records(con, "FROM predict('m', 't')")] == truth.tolist()
    assert [one(con, "SELECT count(*) FROM model_cases('m', 't', ?)", node) for node in range(4)] == [180, 90, 60, 30]
    assert one(con, "SELECT sum(predict_probability('m', t, 2)) FROM t") == 60
    assert rows(con, "SELECT node, support FROM model_content('m') WHERE parent IS NULL") == [(0, 180)]


def test_offsets_and_units_change_nothing(con):
    x, truth = blobs([90, 60, 30], columns=2)
    create(con, x + 1.7e12)
    for standardize in (True, False):
        kmeans(con, k=3, standardize=standardize)
        assert (scored(con, "predict") == truth).all()
    create(con, x * [1e-200, 1e200])
    kmeans(con, k=3)
    assert (scored(con, "predict") == truth).all()
    with refused("'x1'", "standardize := true"):
        kmeans(con, k=3, standardize=False)


def test_an_unknown_number_does_not_pull_a_row_to_the_middle(con):
    x, truth = blobs([90, 60, 30])
    x[np.arange(0, 180, 2), np.arange(90) % 3] = np.nan
    create(con, x)
    kmeans(con, k=3)
    assert (scored(con, "predict") == truth).all()


def test_profiles_are_what_sql_says_of_each_cluster(people):
    people.execute("UPDATE people SET income = NULL WHERE id % 7 = 0; UPDATE people SET region = NULL WHERE id % 9 = 0")
    kmeans(people, "people", k=3, features=["age", "income", "region", "buys"])
    people.execute("CREATE TABLE p AS FROM predict('m', 'people'); CREATE TABLE c AS FROM cluster_profiles('m')")
    for name in ("age", "income"):
        expected = rows(
            people, f"SELECT prediction, count(*), avg({name}), stddev({name}) FROM p GROUP BY 1 ORDER BY 1"
        )
        found = rows(people, "SELECT cluster, size, mean, std FROM c WHERE feature = ? ORDER BY 1", name)
        assert np.array(found) == pytest.approx(np.array(expected))
    for name in ("region", "buys"):
        share = "count(*) / sum(count(*)) OVER (PARTITION BY prediction)"
        expected = rows(people, f"SELECT prediction, {name}::VARCHAR, round({share}, 9) FROM p GROUP BY 1, 2")
        found = rows(people, "SELECT cluster, value, round(share, 9) FROM c WHERE feature = ?", name)
        assert set(found) == set(expected)


def test_dates_lists_and_many_values_have_profiles(con):
    con.execute("""CREATE TABLE t AS SELECT DATE '2020-01-01' + i::INTEGER % 2 * 366 AS day, [i % 2, i % 5] AS pair,
                   'v' || i % 300 AS code FROM range(3000) r(i)""")
    assert said(kmeans(con, k=2), "200 commonest", "'code'")
    found = rows(con, "SELECT feature, value FROM cluster_profiles('m')")
    assert {("day", "2021-01-01 00:00:00"), ("pair[2]", None), ("code", "(other)")} < set(found)


def test_a_weight_counts_as_repeated_rows(con):
    x, _ = blobs([50, 20])
    create(con, x, w=1 + np.arange(70) % 3)
    means = "SELECT mean FROM cluster_profiles('m') ORDER BY cluster, feature"
    kmeans(con, k=2, weight="w")
    weighted = column(con, means)
    kmeans(con, "SELECT t.* EXCLUDE (w) FROM t, range(3) r(i) WHERE i < w", k=2)
    assert weighted == pytest.approx(column(con, means))


def test_evaluate_agrees_with_scikit_learn(con):
    random = np.random.default_rng(0)
    x, kind = random.standard_normal((700, 5)), random.integers(0, 3, 700)
    label = np.digitize(x[:, 0] + x[:, 1], [-1, 0, 1])
    create(con, x, kind=np.array(list("abc"))[kind], label=label)
    kmeans(con, k=4, exclude=["label"])
    z, clusters = np.hstack([standardized(x), np.eye(3)[kind]]), scored(con, "predict")
    (_, apart), (missed, both) = metrics.pair_confusion_matrix(label, clusters)
    expected = {
        "sse": sum(((z[clusters == c] - z[clusters == c].mean(axis=0)) ** 2).sum() for c in range(1, 5)),
        "silhouette": metrics.silhouette_score(z, clusters),
        "purity": metrics.cluster.contingency_matrix(label, clusters).max(axis=0).sum() / 700,
        "rand_index": metrics.rand_score(label, clusters),
        "adjusted_rand_index": metrics.adjusted_rand_score(label, clusters),
        "f_measure": 2 * both / (2 * both + apart + missed),
    }
    for arguments in ([], ["source := 't'"], ["label := 'LABEL'"], ["source := 't'", "label := 'label'"]):
        found = evaluated(con, *arguments)
        assert len(found) == (6 if "label" in str(arguments) else 2)
        assert {name: row["value"] for name, row in found.items()} == pytest.approx({n: expected[n] for n in found})
        assert found["sse"]["baseline"] == pytest.approx(((z - z.mean(axis=0)) ** 2).sum())
    with refused("'KIND'", "is a feature"):
        evaluated(con, "label := 'KIND'")
    with refused("'nothing'"):
        evaluated(con, "label := 'nothing'")
    with refused("no rows"):
        evaluated(con, "source := 'FROM t LIMIT 0'")


def test_a_large_tables_silhouette_is_sampled(con):
    create(con, blobs([20_000, 10_000])[0])
    assert said(kmeans(con, k=2), "silhouette", "sample")
    stored, again = evaluated(con), evaluated(con, "source := 't'")
    for found in (stored, again):
        assert (found["sse"]["rows"], found["silhouette"]["rows"]) == (30_000, 2000)
    assert stored["sse"]["value"] == pytest.approx(again["sse"]["value"])
    assert stored["silhouette"]["value"] == pytest.approx(again["silhouette"]["value"], abs=0.01)


def test_a_holdout_is_what_evaluate_uses(con):
    x, truth = blobs([3000, 2000])
    create(con, x, truth=truth, held=np.arange(5000) % 5 == 0)
    assert kmeans(con, k=2, exclude=["truth"], holdout=0.1)["holdout_rows"] == 500
    assert kmeans(con, k=2, exclude=["truth"], holdout="held")["training_rows"] == sum(sizes(con)) == 4000
    expected = evaluated(con, "source := 'FROM t WHERE held'")["sse"]["value"]
    for found in (evaluated(con), evaluated(con, "label := 'truth'")):
        assert (found["sse"]["value"], found["sse"]["data"]) == (pytest.approx(expected), "holdout")
    assert (found["purity"]["value"], found["purity"]["rows"]) == (1, 1000)
    con.execute("DELETE FROM t WHERE rowid = 1")
    with refused("has changed"):
        evaluated(con, "label := 'truth'")


def test_a_fit_that_is_cut_short_says_so(con):
    create(con, np.random.default_rng(0).random((2000, 4)))
    assert said(kmeans(con, k=20, max_iterations=2), "did not converge")


def test_kmodes_finds_the_modes(con):
    random = np.random.default_rng(0)
    truth = np.repeat([0, 1, 2], [300, 200, 100])
    codes = np.where(random.random((8, 600)) < 0.15, random.integers(0, 3, (8, 600)), truth)
    create(con, **{f"c{i}": np.array(["red", "green", "blue"])[row] for i, row in enumerate(codes)})
    assert train(con, "t", algorithm="cluster", method="kmodes")["metrics"]["k"] == 3
    assert np.mean(scored(con, "predict") == truth + 1) > 0.99
    assert set(column(con, "SELECT unnest(shares) FROM mining.cluster_centres")) == {0, 1}
    mismatches = np.min([(codes != mode).sum(axis=0) for mode in range(3)], axis=0).sum()
    assert evaluated(con)["sse"]["value"] == pytest.approx(2 * mismatches)


def test_functions_for_other_tasks_are_refused(people):
    kmeans(people, "people", k=2)
    with refused("needs a target"):
        rows(people, "FROM confusion_matrix('m')")
    train(people, "people", target="spend", epochs=1)
    for query, words in [
        ("FROM cluster_profiles('m')", "no clusters"),
        ("SELECT outlier_score('m', p) FROM people p", "train_outlier"),
        ("FROM evaluate('m', label := 'band')", "label does not apply"),
    ]:
        with refused(words):
            rows(people, query)
