"""train_outlier."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp
from scipy.stats import median_abs_deviation, norm
from segments_support import blobs, create, evaluated, scored, standardized
from sklearn.ensemble import IsolationForest
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.neighbors import LocalOutlierFactor
from support import column, one, records, refused, rows, said, shared, train

from sqlmine.data.inputs import Inputs
from sqlmine.forms.neighbours import Neighbours
from sqlmine.forms.space import Space
from sqlmine.forms.trees import sweep
from sqlmine.forms.trees.form import Trees
from sqlmine.forms.trees.nodes import descend_rows
from sqlmine.hosts.python import _sessions
from sqlmine.learners.outliers import METHODS

SETS = ["annthyroid", "breastw", "cardio", "mammography", "pendigits", "satimage-2", "shuttle", "thyroid"]
every_method = pytest.mark.parametrize("method", METHODS)


def detect(con, method, source="t", **options):
    return train(con, source, algorithm="outlier", method=method, **options)


def reference(con, name, most=10**6):
    con.execute(f"CREATE TABLE t AS FROM '{shared(f'outliers/{name}.parquet')}' LIMIT {most}")
    return np.array(rows(con, "SELECT * EXCLUDE (label) FROM t"), float), np.array(column(con, "SELECT label FROM t"))


def blamed(con, row):
    return one(con, f"SELECT explain_prediction('m', {row})[1].feature")


@pytest.mark.parametrize("name", SETS)
@pytest.mark.one_in(2)
def test_the_isolation_forest_ranks_as_well_as_scikit_learns(con, name):
    x, label = reference(con, name)
    ours, theirs = [], []
    for seed in range(4):
        detect(con, "iforest", exclude=["label"], seed=seed)
        ours.append(scored(con, "outlier_score"))
        theirs.append(-IsolationForest(random_state=seed).fit(x).score_samples(x))
    areas = [np.mean([roc_auc_score(label, scores) for scores in each]) for each in (ours, theirs)]
    assert areas[0] == pytest.approx(areas[1], abs=0.02)
    assert np.mean(ours) == pytest.approx(np.mean(theirs), abs=0.01)


@pytest.mark.parametrize("name", sorted(set(SETS) - {"breastw", "mammography"}))  # those have piles of duplicates
@pytest.mark.one_in(2)
def test_lof_matches_scikit_learn(con, name):
    """Of equally near rows, any may be the last neighbour, so scikit-learn's scores change with order and units."""
    z = standardized(reference(con, name, 12_000)[0])  # all but shuttle have fewer
    detect(con, "lof", exclude=["label"])
    theirs, backwards = (-LocalOutlierFactor(n_jobs=2).fit(each).negative_outlier_factor_ for each in (z, 3 * z[::-1]))
    ours, own = (np.abs(np.log(scores / theirs)).mean() for scores in (scored(con, "outlier_score"), backwards[::-1]))
    assert ours < 2 * own + 1e-9


@given(st.integers(3, 700), st.integers(1, 9), st.integers(1, 30), st.integers(0, 99))
def test_lof_is_exact_without_ties_for_old_and_new_rows(con, count, columns, k, seed):
    x, new = np.split(np.random.default_rng(seed).standard_normal((count + 5, columns)), [count])
    theirs = LocalOutlierFactor(k := min(k, count - 1), novelty=True, algorithm="kd_tree").fit(standardized(x))
    expected = theirs.score_samples((new - x.mean(axis=0)) / x.std(axis=0, ddof=1))
    create(con, x)
    detect(con, "lof", k=k)
    create(con, np.vstack([x, new]))
    assert -scored(con, "outlier_score") == pytest.approx([*theirs.negative_outlier_factor_, *expected])


@pytest.mark.parametrize("kinds", [np.array(["no", "yes"]), np.array([False, True])], ids=["categories", "flags"])
def test_lof_finds_many_odd_values_stranger_than_one(con, kinds):
    random = np.random.default_rng(0)
    odd = random.random((8, 3000)) < 0.06
    odd[:, 0] = True
    create(con, random.standard_normal((3000, 1)), **{f"c{i}": kinds[row * 1] for i, row in enumerate(odd)})
    detect(con, "lof")
    scores = scored(con, "outlier_score")
    assert np.mean(scores > scores[0]) < 0.01


@pytest.mark.parametrize("last", [1, 999999])
def test_rows_beside_a_pile_of_duplicates_are_not_strange_to_lof(con, last):
    usual = np.random.default_rng(0).standard_normal((500, 2))
    create(con, np.vstack([[[6, 6]], np.zeros((100, 2)), usual, [[last, 0]]]))
    detect(con, "lof")
    assert scored(con, "outlier_score")[:-1].argmax() == 0


@given(st.integers(1, 8), st.integers(0, 99))
def test_of_equally_near_neighbours_the_first_counts(k, seed):
    random, none = np.random.default_rng(seed), np.empty(0)
    kept, new = random.integers(0, 25, (2, 2, 500)).astype(float)
    new[0, :20] = np.nan
    space = Space(np.zeros(2), np.ones(2), np.zeros(2), np.zeros(1, np.int64), none, none)
    found, _ = Neighbours(space, kept).nearest(new, k)
    for own, squares in zip(found, np.nansum((new[:, :, None] - kept[:, None]) ** 2, axis=0), strict=True):
        assert set(own) == set(np.argsort(squares, kind="stable")[int(squares.min() == 0) :][:k])


@pytest.mark.parametrize("scale", [1e-42, 1, 1e30])
def test_sweeping_a_forest_reaches_the_leaves_that_walking_does(con, monkeypatch, scale):
    monkeypatch.setattr(sweep, "_WIDE", True)  # without AVX2 it is only slower
    random = np.random.default_rng(0)
    x = np.where(random.random((300, 3)) < 0.1, np.nan, scale * random.integers(-9, 9, (300, 3)))
    create(con, x)
    detect(con, "iforest", trees=20)
    rows(con, "FROM model_content('m') LIMIT 1")
    forest = _sessions[con].statement.stored("m").form
    bounds = forest.stored.at_most[np.isfinite(forest.stored.at_most)]
    values = [*bounds, *np.nextafter(bounds, np.inf), *np.nextafter(bounds, -np.inf), *[np.nan, 0, 1e300, -1e300] * 99]
    inputs = Inputs(random.choice(values, (3, 1001)), np.empty((0, 1001), np.int32))
    expected, leaves = np.zeros(1001), np.empty(1001, np.int64)
    for root, part in zip(forest.links.roots, forest.scales, strict=False):
        descend_rows(forest.stored, forest.links, int(root), 99, *inputs, leaves)
        expected += part * forest.stored.outputs[leaves, 0]
    assert isinstance(forest._scorer, sweep.Sweep)
    assert Trees.score(forest, inputs)[0] == pytest.approx(expected, rel=1e-12)


def test_parzen_is_the_density_of_the_other_rows(con):
    x = np.random.default_rng(0).gamma(2, size=(600, 3))
    x[0] = 1000  # far enough for its density to underflow
    create(con, x)
    detect(con, "parzen", bandwidth=0.3, keep_extremes=True)
    z = standardized(x)
    logs = norm.logpdf(z[:, None] - z, scale=0.3).sum(axis=2)
    np.fill_diagonal(logs, -np.inf)
    assert scored(con, "outlier_score") == pytest.approx(np.log(600) - logsumexp(logs, axis=1))


def test_zscores_classic_and_robust(con):
    x = np.random.default_rng(0).gamma(2, size=(501, 3)) + 1e9
    create(con, x)
    detect(con, "zscore")
    assert scored(con, "outlier_score") == pytest.approx(np.abs(standardized(x)).max(axis=1), abs=1e-5)
    detect(con, "zscore", robust=True)
    robust = np.abs(x - np.median(x, axis=0)) / median_abs_deviation(x, scale="normal")
    assert scored(con, "outlier_score") == pytest.approx(robust.max(axis=1))


@every_method
def test_a_planted_outlier_is_found_and_explained(con, method):
    x = np.random.default_rng(0).standard_normal((1000, 4)) * [1, 1000, 0.01, 1] + [0, 0, 1e9, 0]
    x[7] = [0, 0, 1e9 + 0.09, 0]
    create(con, x)
    detect(con, method, contamination=0.05)
    found = records(con, "FROM predict('m', 't')")
    assert found[7]["prediction"] is True and sum(row["prediction"] for row in found) == 50
    assert [row["prediction"] for row in found] == scored(con, "predict_outlier").tolist()
    assert [row["score"] for row in found] == scored(con, "outlier_score").tolist()
    assert blamed(con, "{x0: 0, x1: 0, x2: 1e9 + 0.09, x3: 0}") == "x2"
    assert np.isfinite(one(con, "SELECT outlier_score('m', {x0: 1e308, x1: -1e308, x2: 0, x3: NULL})"))


@every_method
def test_rare_values_and_combinations_raise_the_score(con, method):
    random = np.random.default_rng(0)
    side = random.integers(0, 2, 2000)
    create(
        con,
        x=random.standard_normal((2000, 1)),
        city=np.array(["Oslo", "Rome"])[side],
        land=np.array(["NO", "IT"])[side],
    )
    con.execute("INSERT INTO t VALUES (0.3, 'Bergen', 'NO'), (0.4, 'Rome', 'NO')")
    detect(con, method)

    def score(city, land):
        return one(con, f"SELECT outlier_score('m', {{x0: 0.1, city: '{city}', land: '{land}'}})")

    usual = np.quantile(scored(con, "outlier_score"), 0.9)
    assert score("Oslo", "NO") < usual < min(score("Bergen", "NO"), score("Mars", "NO"), score("Oslo", "IT"))
    assert score("Rome", "NO") > usual
    assert blamed(con, "{x0: 0.1, city: 'Mars', land: 'NO'}") == "city"


@every_method
def test_thousands_of_duplicates_give_finite_scores(con, method):
    x = np.vstack([np.ones((5000, 2)), np.random.default_rng(0).standard_normal((100, 2)), [[40, 40]]])
    create(con, x)
    detect(con, method, robust=method == "zscore" or None)
    scores = scored(con, "outlier_score")
    assert np.isfinite(scores).all() and scores[-1] > scores[0]
    assert not scored(con, "predict")[:5000].any()


@pytest.mark.parametrize("method", ["cluster", "gmm"])
@pytest.mark.parametrize("k", [None, 3, 5])
def test_a_tiny_far_cluster_cannot_hide_its_rows(con, method, k):
    x = blobs([600, 400])[0]
    x[:8] = 80 + 0.01 * x[:8]
    create(con, x)
    assert said(detect(con, method, k=k), "tiny clusters")
    assert set(np.argsort(-scored(con, "outlier_score"))[:8]) == set(range(8))


@pytest.mark.parametrize("method", ["cluster", "gmm"])
def test_a_far_group_cannot_hide_among_many_clusters(con, method):
    x = blobs([100] * 9 + [30])[0]
    x[:35] = 600 + 0.001 * x[:35]
    create(con, x)
    detect(con, method, k=11)
    assert set(np.argsort(-scored(con, "outlier_score"))[:35]) == set(range(35))


def test_a_few_heavy_rows_are_no_tiny_cluster(con):
    x = blobs([200, 100])[0]
    x[:3] += 100
    create(con, x, w=np.where(np.arange(300) < 3, 100, 1))
    assert not said(detect(con, "cluster", k=3, weight="w"), "tiny clusters")


def test_weights_say_which_values_and_pairs_are_rare(con):
    con.execute("""CREATE TABLE t AS FROM (VALUES ('Oslo', 'NO', 500), ('Rome', 'IT', 500), ('Oslo', 'IT', 2),
                   ('Bergen', 'NO', 1)) v(city, land, w)""")
    detect(con, "zscore", weight="w")
    weighted = scored(con, "outlier_score")
    detect(con, "zscore", "SELECT city, land FROM t, range(500) r(i) WHERE i < w")
    assert weighted == pytest.approx(scored(con, "outlier_score"), abs=1e-5)
    assert weighted[2:].min() > 3


@pytest.mark.parametrize("usual", [False, True])
def test_the_forest_isolates_a_boolean_that_its_samples_miss(con, usual):
    x = np.random.default_rng(0).standard_normal((12_000, 3))
    x[0] = 0
    create(con, x, flag=(np.arange(12_000) == 0) ^ usual)
    detect(con, "iforest")
    assert scored(con, "predict")[0]
    assert blamed(con, f"{{x0: 0, x1: 0, x2: 0, flag: {not usual}}}") == "flag"
    assert not one(con, "SELECT predict('m', {x0: 0, x1: 0, x2: 0, flag: NULL})")


@pytest.mark.parametrize(("count", "columns"), [(60, 40), (400, 40), (60_000, 4), (60_000, 40)])
@pytest.mark.parametrize("zeros", [0, 0.999], ids=["dense", "sparse"])
def test_one_absurd_value_in_a_usual_row_is_the_forests_strangest(con, count, columns, zeros):
    random = np.random.default_rng(0)
    x = random.standard_normal((count, columns))
    x[:, 1] *= random.random(count) >= zeros
    x[7] = 0
    x[7, 1] = 1e6
    create(con, x)
    detect(con, "iforest")
    [first] = records(con, "FROM predict('m', 't') ORDER BY score DESC LIMIT 1")
    assert first["x1"] == 1e6 and first["prediction"]
    assert one(con, "SELECT explain_prediction('m', t)[1].feature FROM t WHERE x1 = 1e6") == "x1"


def test_beyond_the_fences_a_score_rises_towards_1_and_is_explained(con):
    create(con, np.random.default_rng(0).random((5000, 10)))
    detect(con, "iforest")
    probes = np.full((9, 10), 0.5)
    probes[:, 3] = [-1e300, -100, -2, 0.5, 3, 10, 1e9, 10, np.nan]
    probes[7, 5] = 10
    create(con, probes, "new")
    scores = scored(con, "outlier_score", "new")
    assert scores[3] < scores[2] < scores[1] < scores[0] < 1 and scores[4] < scores[5] < scores[7] < scores[6] < 1
    assert np.log(scores[4]) / np.log(scores[5]) == pytest.approx(10 / 3, rel=0.02)  # the column spans about 0 to 1
    assert np.flatnonzero(~scored(con, "predict", "new")).tolist() == [3, 8]
    parts = column(con, "SELECT [e.contribution FOR e IN explain_prediction('m', r, top := 10)] FROM new r")
    assert np.ptp(np.log(scores) - np.sum(parts, axis=1)) < 1e-9


@every_method
def test_a_dozen_rows_show_their_outlier(con, method):
    x = blobs([6, 6])[0]
    x[0] = 90
    create(con, x)
    detect(con, method)
    assert scored(con, "outlier_score").argmax() == 0


def test_lof_can_take_the_numbers_as_they_are(con):
    x = np.random.default_rng(0).standard_normal((300, 3)) * [1, 10, 100]
    create(con, x)
    detect(con, "lof", standardize=False)
    assert -scored(con, "outlier_score") == pytest.approx(LocalOutlierFactor().fit(x).negative_outlier_factor_)


@every_method
def test_numbers_at_the_ends_of_a_double_leave_no_damaged_model(con, method):
    x = np.random.default_rng(0).standard_normal((50, 2))
    create(con, x * [1, 1e-320])
    detect(con, method, robust=method == "zscore" or None)
    assert np.isfinite(scored(con, "outlier_score")).all()
    create(con, x, wide=np.where(np.arange(50), -1.7e308, 1.7e308))
    if method != "iforest":
        with refused("'wide'", "spans more than"):
            detect(con, method)


def test_the_cluster_method_finds_the_textbooks_outliers(con):
    path = shared("textbook/consumption_data.csv")
    detect(con, "cluster", path, k=3)
    assert one(con, f"SELECT count(*) FROM '{path}' t WHERE outlier_score('m', t) > 2") == 9


def test_above_its_limit_a_method_samples(con):
    create(con, np.random.default_rng(0).random((10_001, 2)))
    assert said(detect(con, "parzen"), "10,000", "sample")
    assert one(con, "SELECT count(*) FROM mining.space_points") == 10_000


def test_evaluate_against_a_label(con):
    x = np.random.default_rng(0).standard_normal((1000, 2))
    label = np.abs(x[:, 0]) > 2
    create(con, x, bad=label, word=np.where(label, "fraud", "fine"), usual=~label, many=np.arange(1000) % 3)
    detect(con, "iforest", features=["x0", "x1"])
    scores = scored(con, "outlier_score")
    assert evaluated(con)["outlier_share"]["value"] == 0.01
    for name, truth in [("bad", label), ("word", label), ("usual", ~label)]:
        found = evaluated(con, "source := 't'", f"label := '{name}'")
        assert (found["auc"]["value"], found["auc"]["baseline"]) == (pytest.approx(roc_auc_score(truth, scores)), 0.5)
        assert found["average_precision"]["value"] == pytest.approx(average_precision_score(truth, scores))
    with refused("'many'", "true for outliers"):
        evaluated(con, "label := 'many'")


def test_options_are_checked(con):
    create(con, np.random.default_rng(0).random((10, 2)))
    assert said(detect(con, "zscore", trees=5), "trees does not apply")
    assert said(detect(con, "lof", contamination=0), "k is 5") and not scored(con, "predict").any()
    with refused("k is 10", "at most 9"):
        detect(con, "lof", k=10)
    with refused("contamination"):
        detect(con, "lof", contamination=0.7)
    with refused("outlier_score"):
        rows(con, "SELECT predict_histogram('m', t) FROM t")
