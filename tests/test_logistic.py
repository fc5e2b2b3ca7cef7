"""train_logistic, train_lda and train_perceptron against the textbook, statsmodels and scikit-learn."""

import pickle

import numpy as np
import pyarrow as pa
import pytest
import statsmodels.api as sm
from linear_support import category, coefficients, drawn_classes, numbers, predictions, probabilities, put
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from support import column, one, rows, said, shared, train

from sqlmine.data.dataset import Dataset
from sqlmine.learners.linear import logistic

TERMS = ["(intercept)", "x0", "x1", "x2", "x3", "c = v1", "c = v2", "c = v3"]


def fit(con, source="t", algorithm="logistic", **options):
    return train(con, source, algorithm=algorithm, **{"target": "y", "holdout": 0} | options)


def make(con, name, count, classes, seed=0):
    """Returns the numbers with the category's indicators, and the classes."""
    (x, z), (c, levels) = numbers(count, seed=seed), category(count, seed=seed)
    y = drawn_classes(np.column_stack([z, levels]), classes, seed)
    put(con, name, x, c=c, y=y)
    return np.column_stack([x, levels]), y


def passes(con):
    return one(con, "SELECT count(*) FROM training_log('m')")


def test_the_textbooks_bankloan(con):
    features = ["工龄", "地址", "负债率", "信用卡负债"]
    row = fit(con, shared("textbook/bankloan.csv"), target="违约", features=features)
    assert round(row["metrics"]["accuracy"] * 700) == 570
    assert row["metrics"]["log_likelihood"] == pytest.approx(-278.365846, abs=1e-6)
    estimates, errors, _ = coefficients(con, ["(intercept)", *features])
    assert estimates == pytest.approx([-0.791067, -0.242598, -0.081245, 0.088267, 0.572998], abs=1e-6)
    assert errors == pytest.approx([0.251543, 0.028058, 0.019600, 0.018543, 0.087271], abs=1e-6)


def test_adult(con):
    source = f"SELECT * EXCLUDE (split), split = 'test' AS held FROM '{shared('tabular/adult.parquet')}'"
    row = fit(con, source, target="income", holdout="held")
    assert row["metrics"]["accuracy"] > 0.85 and row["metrics"]["auc"] > 0.9
    assert said(row, "separate", "Preschool") and said(row, "collinear", "education_num")


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("count", [800, 70_000])
def test_coefficients_match_statsmodels(con, count, classes):
    x, y = make(con, "t", count, classes)
    row, expected = fit(con), sm.MNLogit(y, sm.add_constant(x)).fit(disp=False)
    assert row["metrics"]["log_likelihood"] == pytest.approx(expected.llf, abs=1e-4)
    for k in range(1, classes):
        estimates, errors, p_values = coefficients(con, TERMS, where=f"class = {k}" if classes > 2 else "true")
        assert np.abs((estimates - expected.params[:, k - 1]) / errors).max() < (1e-8 if count < 1000 else 1e-3)
        assert errors == pytest.approx(expected.bse[:, k - 1], rel=1e-7 if count < 1000 else 1e-3)
        assert p_values == pytest.approx(expected.pvalues[:, k - 1], abs=1e-7 if count < 1000 else 1e-3)
    assert count < 1000 or passes(con) <= 3


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("exact", [True, False])
def test_penalized_scores_equal_the_librarys(con, monkeypatch, classes, standardize, exact):
    (x, y), (new, _) = make(con, "t", 400, classes), make(con, "new", 50, classes, seed=1)
    monkeypatch.setattr(logistic, "MAX_EXACT_WEIGHTS", 1500 * exact)
    weights = 1.0 + np.arange(400) % 3
    row = fit(con, "SELECT *, 1 + rowid % 3 AS w FROM t", l2=8, standardize=standardize, weight="w")
    units = np.append(StandardScaler().fit(x, sample_weight=weights).scale_[:4], [1] * 3) if standardize else 1
    library = LogisticRegression(alpha=8, solver="newton-cholesky", tol=1e-12)
    library.fit(x / units, y, weights)
    assert probabilities(con, classes) == pytest.approx(library.predict_proba(new / units), abs=1e-8 if exact else 1e-3)
    assert said(row, "too large for standard errors") != exact


@pytest.mark.parametrize("l2", [None, 5])
def test_a_weight_counts_as_so_many_rows(con, l2):
    x, y = make(con, "t", 300, 2)
    con.execute("CREATE TABLE counted AS SELECT *, 1 + rowid % 7 AS w FROM t")
    row = fit(con, "counted", weight="w", l2=l2)
    again = fit(con, "SELECT c.* EXCLUDE (w) FROM counted c, range(w)", name="repeated", l2=l2)
    assert coefficients(con, TERMS) == pytest.approx(coefficients(con, TERMS, "repeated"))
    assert row["metrics"]["log_likelihood"] == pytest.approx(again["metrics"]["log_likelihood"])
    if l2 is None:
        glm = sm.GLM(y, sm.add_constant(x), sm.families.Binomial(), freq_weights=1 + np.arange(300) % 7).fit(tol=1e-13)
        assert coefficients(con, TERMS) == pytest.approx(np.array([glm.params, glm.bse, glm.pvalues]))


def test_balancing_keeps_the_total_weight_and_small_weights_get_a_small_penalty(con):
    x, y = make(con, "t", 300, 2)
    fit(con, "SELECT *, 3 AS w FROM t", weight="w", class_weight="balanced")
    glm = sm.GLM(y, sm.add_constant(x), sm.families.Binomial(), freq_weights=450 / np.bincount(y)[y]).fit(tol=1e-13)
    assert coefficients(con, TERMS)[:2] == pytest.approx(np.array([glm.params, glm.bse]))
    row = fit(con, "SELECT x1, x1 > 3 AS y, 1e-6 AS w FROM t", weight="w")
    assert said(row, "l2 := 1e-06") and row["metrics"]["accuracy"] > 0.95


def test_large_weights_do_not_make_one_row_of_a_rare_value_a_certainty(con):
    make(con, "t", 300, 2)
    con.execute("CREATE TABLE survey AS SELECT x1, if(rowid = 0, 'rare', c) AS c, y, 1 + rowid % 3 AS w FROM t")
    assert said(fit(con, "survey", weight="w"), "l2 := 1.")
    assert said(fit(con, "SELECT * REPLACE (1e5 * w AS w) FROM survey", weight="w"), "l2 := 10000.")
    assert abs(coefficients(con, ["c = rare"])[0, 0]) < 3


def test_coefficients_are_those_of_the_positive_class(con):
    make(con, "t", 300, 2)
    fit(con, name="one")
    fit(con, positive=0)
    assert coefficients(con, TERMS) == pytest.approx(coefficients(con, TERMS, "one") * [[-1], [1], [1]])


@pytest.mark.parametrize(
    ("source", "culprit"),
    [
        ("SELECT x1, x1 > 3 AS y FROM t", "'x1'"),
        ("SELECT x1, x2, y = 1 AND x0 > 0.2 AS flag, y FROM t", "on 'flag', so"),
        ("SELECT x1, if(y = 1 AND x0 > 0.2, 'rare', c) AS c, y FROM t", "on 'c = rare', so"),
        ("SELECT x1, x2, if(x1 > 4, 2, y) AS y FROM t", "'x1'"),
    ],
)
@pytest.mark.parametrize("count", [300, 70_000])
def test_separation_is_said_and_penalized(con, source, culprit, count):
    make(con, "t", count, 2)
    row = fit(con, source)
    assert said(row, "separate", culprit, "l2 := 1") and not said(row, "converge")
    assert not said(fit(con, source, name="given", l2=1), "separate")
    assert rows(con, "FROM coefficients('m')") == rows(con, "FROM coefficients('given')")
    assert said(fit(con, source, l2=0), "arbitrarily large")


@pytest.mark.parametrize("count", [500, 70_000])
def test_nearly_collinear_columns_keep_their_digits_and_collinear_ones_are_named(con, count):
    x, y = make(con, "t", count, 2)
    expected = sm.Logit(y, sm.add_constant(x[:, :2])).fit(disp=False)
    row = fit(con, "SELECT x0, x0 + 1e-7 * x1 AS near, 1 - 3 * x0 AS same, y FROM t")
    assert said(row, "'same' is collinear with 'x0'") and not said(row, "separate")
    estimates, errors, _ = coefficients(con, ["near", "same"]) * 1e-7
    assert estimates == pytest.approx([expected.params[2], 0], rel=1e-5)
    assert errors[0] == pytest.approx(expected.bse[2], rel=1e-3)


def test_a_number_that_follows_from_a_category_in_a_large_table(con):
    x, y = make(con, "t", 70_000, 2)
    assert said(fit(con, "SELECT *, c[2]::INTEGER AS rank FROM t"), "collinear with 'rank'")
    expected = sm.Logit(y, sm.add_constant(x)).fit(disp=False).predict()
    assert probabilities(con, 2, "(SELECT *, c[2]::INTEGER AS rank FROM t)")[:, 1] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("wild", [1e4, 1e9])
def test_one_wild_value_is_no_separation(con, wild):
    x, z = numbers(500, 1)
    y = z[:, 0] + np.random.default_rng(1).logistic(size=500) > 0
    put(con, "t", np.vstack([x, [wild]]), y=np.append(y, True))
    assert not said(fit(con), "separate")
    expected = sm.Logit(y, sm.add_constant(x)).fit(disp=False)
    assert coefficients(con, TERMS[:2])[:2] == pytest.approx(np.array([expected.params, expected.bse]), rel=1e-4)


def test_degree_bends_the_boundary(con):
    x = np.random.default_rng(0).standard_normal((600, 2))
    put(con, "t", x, y=np.hypot(*x.T) > 1.2)
    assert fit(con, degree=2)["metrics"]["accuracy"] > 0.97 > 0.7 > fit(con)["metrics"]["accuracy"]


@pytest.mark.parametrize("algorithm", ["logistic", "lda", "perceptron", "naive_bayes", "bayes_net"])
@pytest.mark.parametrize("classes", [2, 3])
def test_a_group_may_lack_a_class(con, algorithm, classes):
    make(con, "t", 300, classes)
    con.execute("CREATE TABLE grouped AS SELECT *, y = 0 OR rowid % 2 = 0 AS every FROM t")
    fit(con, "grouped", algorithm, per="every")
    shares = probabilities(con, classes, "(FROM grouped WHERE NOT every)")
    assert np.isfinite(shares).all() and shares.argmax(axis=1).all()


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("width", [4, 7], ids=["numbers", "mixed"])
def test_lda_scores_equal_the_librarys(con, classes, width):
    (x, y), (new, _) = make(con, "t", 400, classes), make(con, "new", 50, classes, seed=1)
    row = fit(con, "SELECT *, x0 + x1 AS mix FROM t", "lda", exclude=["c"] * (width == 4))
    library = LinearDiscriminantAnalysis().fit(x[:, :width], y)
    found = probabilities(con, classes, "(SELECT *, x0 + x1 AS mix FROM new)")
    assert found == pytest.approx(library.predict_proba(new[:, :width]), abs=1e-9)
    assert said(row, "'mix' is collinear")


def test_lda_shrinks_where_rows_are_few(con):
    z = numbers(1100, 90)[1]
    put(con, "t", z, y=z[:, 0] > 0, held=np.arange(len(z)) >= 100)
    chosen, plain = (fit(con, algorithm="lda", holdout="held", shrinkage=each) for each in (None, 0))
    assert said(chosen, "Chose shrinkage := 0.47") and not said(plain, "shrinkage")
    assert chosen["metrics"]["log_loss"] < 1 < 5 < plain["metrics"]["log_loss"]


def test_lda_uses_a_feature_that_is_constant_in_each_class(con):
    make(con, "t", 200, 3)
    row = fit(con, "SELECT *, y * 1.5 AS tell FROM t", "lda")
    assert said(row, "shrinkage := 0.1") and row["metrics"]["accuracy"] == 1


@pytest.mark.parametrize("activation", ["threshold", "sign"])
@pytest.mark.parametrize("gate", ["a AND b", "a OR b", "NOT a", "NOT (a AND b)", "a <> b"])
def test_the_perceptron_learns_every_gate_but_xor(con, activation, gate):
    con.execute(f"CREATE TABLE t AS SELECT *, {gate} AS y FROM unnest([false, true]) l(a), unnest([false, true]) r(b)")
    for seed in range(3):
        row = fit(con, algorithm="perceptron", activation=activation, seed=seed)
        learned = list(predictions(con, "t")) == column(con, "SELECT y FROM t")
        assert learned == (gate != "a <> b") != said(row, "not separated")


@pytest.mark.parametrize("activation", ["threshold", "sign"])
def test_the_perceptron_follows_the_rule(con, activation):
    x, y = make(con, "t", 60, 2)
    fit(con, algorithm="perceptron", activation=activation, epochs=4, exclude=["c"])
    terms, weights, history, mistakes = sm.add_constant(StandardScaler().fit_transform(x[:, :4])), np.zeros(5), [], []
    for r in np.tile(np.argsort(np.random.default_rng(0).permutation(60)), 4):
        total = terms[r] @ weights
        error = 2 * y[r] - 1 - np.sign(total) if activation == "sign" else y[r] - (total >= 0)
        weights = weights + error * terms[r]
        history.append(weights)
        mistakes.append(error != 0)
    assert column(con, "SELECT value FROM training_log('m')") == list(np.reshape(mistakes, (4, 60)).sum(axis=1))
    ratios = coefficients(con, TERMS[1:5])[0] * x[:, :4].std(axis=0) / np.mean(history, axis=0)[1:]
    assert ratios == pytest.approx(abs(ratios[0]))


def test_a_perceptron_that_learns_its_rows_by_heart_is_not_sure_of_new_ones(con):
    x = np.random.default_rng(0).standard_normal((1200, 101))
    values = {"x": list(x[:, 1:]), "y": x[:, 0] + 2 * x[:, 1] > 0, "new": np.arange(1200) >= 200}
    con.from_arrow(pa.table(values)).create("t")
    row = train(con, "t", algorithm="perceptron", target="y", holdout="new")
    assert not said(row, "not separated") and row["metrics"]["log_loss"] < 0.62  # guessing gives 0.69


@pytest.mark.parametrize("classes", [2, 4])
def test_the_perceptron_is_near_logistic_regression_where_classes_overlap(con, classes):
    make(con, "t", 20_000, classes)
    ours, best = (fit(con, algorithm=name)["metrics"] for name in ("perceptron", "logistic"))
    assert ours["accuracy"] > best["accuracy"] - 0.01 and ours["log_loss"] < best["log_loss"] + 0.02


@pytest.mark.parametrize(
    ("algorithm", "features", "count", "size"),
    [
        ("linear", TERMS[1:5], 1, 8 * 6**2),
        ("linear", ["x0", "c"], 1, 8 * (6 * 3 + 3**2)),
        ("lda", TERMS[1:5], 1, 8 * (5**2 + 4 * 5)),
        ("logistic", TERMS[1:5], 2, 8 * (5**2 + 4 * 5 + 1)),
        ("naive_bayes", TERMS[1:5], 1, 2 * (24 * 4 + 8)),
        ("bayes_net", ["x0", "c"], 1, 2 * 8 * (17 + 17 * 5 + 1)),
    ],
)
def test_passes_are_few_and_their_results_small(con, monkeypatch, algorithm, features, count, size):
    reduce, sizes = Dataset.reduce_in_place, []

    def counted(data, work, merge):
        result = reduce(data, *pickle.loads(pickle.dumps((work, merge))))
        sizes.append(sum(part.nbytes for part in result))
        return result

    monkeypatch.setattr(Dataset, "reduce_in_place", counted)
    make(con, "t", 70_000, 2)
    fit(con, algorithm=algorithm, features=features)
    assert (len(sizes), max(sizes)) == (count, size)
