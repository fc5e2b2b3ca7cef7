"""predict and its relatives, and the metrics."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from support import column, one, records, refused, rows, train

from sqlmine.assess.metrics import class_metrics
from sqlmine.model import links

FEATURES = ["age", "income", "region"]


@pytest.fixture
def models(people):
    """`people`, and weak models of its two classes, its three classes and its number."""
    for target in ("buys", "band", "spend"):
        train(people, "people", target, target=target, features=FEATURES, epochs=1, hidden=[4])
    return people


@pytest.mark.parametrize("model", ["buys", "band"])
def test_the_functions_agree(models, model):
    for row in records(
        models,
        f"""SELECT prediction, confidence, predict($1, p) AS scalar, predict_nn($1, p) AS named,
                   predict_histogram($1, p) AS histogram, {model} AS actual,
                   predict_probability($1, p, {model}) AS given
            FROM predict($1, 'people') p""",
        model,
    ):
        chances = {entry["value"]: entry["probability"] for entry in row["histogram"]}
        assert row["prediction"] == row["scalar"] == row["named"] == next(iter(chances))
        assert list(chances.values()) == sorted(chances.values(), reverse=True)
        assert sum(chances.values()) == pytest.approx(1, abs=1e-12)
        assert (row["confidence"], row["given"]) == (chances[row["prediction"]], chances[row["actual"]])


@pytest.mark.parametrize("classes", [1, 2, 3, 7, 200])
def test_classes_are_ranked_as_by_a_stable_sort(classes):
    scores = np.random.default_rng(0).integers(0, 9, (classes, 50)) / 8
    links.rank(scores, codes := np.empty(scores.size, np.int32), ranked := np.empty(scores.size))
    assert (codes == np.argsort(-scores.T, kind="stable").ravel()).all()
    assert (ranked == -np.sort(-scores.T).ravel()).all()


def test_a_row_scores_the_same_alone_in_any_order_and_as_parameters(models):
    for model, function in (("spend", "predict"), ("band", "predict_histogram")):
        for *values, in_batch in rows(models, f"SELECT region, income, age, {function}(?, p) FROM people p", model)[
            ::97
        ]:
            assert (
                one(models, f"SELECT {function}(?, {{REGION: ?, extra: 1, Income: ?, age: ?}})", model, *values)
                == in_batch
            )
            assert (
                one(models, f"SELECT {function}(?, ?)", model, dict(zip(FEATURES[::-1], values, strict=True)))
                == in_batch
            )


def test_the_join_adds_its_columns_and_a_source_cannot_hide_them(models):
    source = "SELECT age, 'mine' AS Prediction, income, region, 5 AS probability FROM people"
    added = {"spend": [], "band": ["confidence"], "buys": ["confidence", "probability"]}
    for model, more in added.items():
        row = records(models, "FROM predict(?, ?)", model, source)[0]
        assert list(row)[5:] == ["prediction", *more]
        assert row["source_prediction"] == "mine" != row["prediction"]
    assert row["source_probability"] == 5


def test_scoring_works_wherever_an_expression_does(models):
    groups = rows(models, "SELECT predict('buys', p) AS said, count(*) FROM people p GROUP BY said")
    assert sum(count for _, count in groups) == 600
    assert one(models, "SELECT count(*) FROM people p WHERE predict('buys', p)") == dict(groups).get(True, 0)
    models.execute("UPDATE people SET spend = predict('spend', people)")
    assert one(models, "SELECT max(abs(spend - prediction)) FROM predict('spend', 'people')") == 0
    assert rows(models, "SELECT predict('spend', p) FROM people p WHERE false") == []


def test_a_report_inside_a_correlated_subquery(models):
    asked = "SELECT (SELECT rows FROM evaluate('buys'{}) WHERE metric = m) FROM (VALUES ('auc'), ('f1')) t(m)"
    assert column(models, asked.format("")) == [120, 120]
    with refused("correlated subquery"):
        rows(models, asked.format(", 'people'"))
    with refused("correlated subquery"):  # or the row whose source is empty would get the other's answer
        rows(models, asked.format(", $$FROM people WHERE m = 'auc'$$"))


def test_a_source_never_counts_twice(models):
    report = models.sql("FROM evaluate('buys', 'people')")
    growing = """
        WITH RECURSIVE steps(n) AS (
            SELECT 100::BIGINT UNION
            SELECT rows FROM evaluate('buys', 'FROM people, steps WHERE id <= n + 100'))
        FROM steps"""
    for repeated in (report.union(report), report.set_alias("other").join(report, "metric"), models.sql(growing)):
        with refused("more than once", "materialize()"):
            repeated.fetchall()
    kept = report.materialize()
    assert set(kept.union(kept).project("rows").fetchall()) == {(600,)}


def test_copies_of_a_report_each_get_its_rows(models):
    models.execute("SET threads = 4")
    copies = " UNION ALL ".join(["FROM report"] * 8)
    asked = f"WITH report AS NOT MATERIALIZED (FROM evaluate('buys')) SELECT count(*) FROM ({copies})"
    assert one(models, asked) == 8 * len(rows(models, "FROM evaluate('buys')"))


def test_a_stream_survives_a_relation_that_binds_meanwhile(models):
    models.execute("CREATE TABLE many AS SELECT p.* FROM people p, range(1000)")
    reader = models.sql("SELECT predict('spend', m) FROM many m").to_arrow_reader(10_000)
    assert sum(len(batch) for batch in reader) == 600_000


def test_a_score_can_order_a_window_and_be_used_again_by_its_alias(models):
    ranked = """SELECT predict('spend', p) AS said, said * 2, rank() OVER (ORDER BY predict('spend', p)) AS place
                FROM people p"""
    [(lowest, double, _)] = rows(models, f"{ranked} WHERE said > 0 QUALIFY place = 1")
    assert lowest == double / 2 == one(models, "SELECT min(prediction) FROM predict('spend', 'people')")


def test_an_unknown_class_is_an_error_and_a_null_one_has_no_probability(models):
    with refused("'top'", "'high', 'low', 'middle'", in_a_row=True):
        models.execute("SELECT predict_probability('band', p, 'top') FROM people p").fetchall()
    found = column(models, "SELECT predict_probability('band', p, nullif(band, 'low')) FROM people p LIMIT 3")
    assert [value is None for value in found] == [True, False, False]


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        ("SELECT predict('byus', p) FROM people p WHERE false", ["no model 'byus'", "Did you mean 'buys'?"]),
        ("SELECT predict('buys@4', p) FROM people p", ["no version 4", "'buys@1'"]),
        ("SELECT predict('buys@x', p) FROM people p", ["not a model's name"]),
        ("SELECT predict(NULL, p) FROM people p", ["NULL is not a model's name"]),
        ("SELECT predict('buys', 5)", ["INTEGER", "struct"]),
        ("SELECT predict('buys', p, strict := 'very') FROM people p", ["strict", "true or false"]),
        ("SELECT predict_probability('spend', p, 1) FROM people p", ["predict_probability", "regression"]),
        ("SELECT predict_histogram('spend', p) FROM people p", ["predict_histogram", "regression"]),
        ("FROM confusion_matrix('spend')", ["confusion_matrix", "regression"]),
        ("FROM evaluate('spend', 'SELECT age, income, region FROM people')", ["lacks 'spend'", "target"]),
        ("FROM evaluate('spend', 'SELECT age, spend FROM people')", ["needs 'income', 'region'"]),
        ("FROM evaluate('spend', 'FROM people LIMIT 0')", ["no rows"]),
    ],
)
def test_errors_name_the_cause(models, sql, words):
    with refused(*words):
        models.execute(sql).fetchall()
    assert one(models, "SELECT count(*) FROM predict('buys', 'people')") == 600


def sklearn_class_metrics(actual, predicted, probabilities):
    """`probabilities` is [rows, classes]. Of two classes, the second is positive."""
    classes = range(probabilities.shape[1])
    judged = [1] if len(classes) == 2 else classes
    options = {"average": "binary" if len(classes) == 2 else "macro", "zero_division": 0}
    return {
        "accuracy": metrics.accuracy_score(actual, predicted),
        "precision": metrics.precision_score(actual, predicted, **options),
        "recall": metrics.recall_score(actual, predicted, **options),
        "f1": metrics.f1_score(actual, predicted, **options),
        "kappa": metrics.cohen_kappa_score(actual, predicted),
        "auc": np.mean([metrics.roc_auc_score(actual == k, probabilities[:, k]) for k in judged]),
        "average_precision": np.mean(
            [metrics.average_precision_score(actual == k, probabilities[:, k]) for k in judged]
        ),
        "log_loss": metrics.log_loss(actual, probabilities),
    }


@given(st.integers(0, 1000), st.integers(2, 4), st.integers(0, 60))
def test_class_metrics_equal_scikit_learn_with_ties(seed, classes, extra):
    random = np.random.default_rng(seed)
    actual = np.concatenate([np.arange(classes), random.integers(classes, size=extra)])
    votes = random.integers(1, 4, (len(actual), classes))
    probabilities, predicted = votes / votes.sum(axis=1, keepdims=True), votes.argmax(axis=1)
    ours = class_metrics(actual, predicted, probabilities.T, 1 if classes == 2 else None)
    assert ours == pytest.approx(sklearn_class_metrics(actual, predicted, probabilities))


@pytest.mark.parametrize(("model", "classes"), [("buys", [False, True]), ("band", ["high", "low", "middle"])])
def test_evaluate_classes_on_a_source(models, model, classes):
    chances = ", ".join(f"predict_probability('{model}', p, '{each}')" for each in classes)
    actual, predicted, probabilities = zip(
        *rows(models, f"SELECT {model}, predict(?, p), [{chances}] FROM people p", model), strict=True
    )
    codes = [np.array([classes.index(value) for value in values]) for values in (actual, predicted)]
    found = {row["metric"]: row for row in records(models, "FROM evaluate(?, 'people')", model)}
    assert {name: row["value"] for name, row in found.items()} == pytest.approx(
        sklearn_class_metrics(*codes, np.array(probabilities))
    )
    assert (found["auc"]["baseline"], found["kappa"]["baseline"], found["auc"]["data"]) == (0.5, 0, "source")
    assert found["accuracy"]["baseline"] == np.bincount(codes[0]).max() / 600
    expected = metrics.confusion_matrix(*codes)
    cells = [(a, p, expected[i, j]) for i, a in enumerate(classes) for j, p in enumerate(classes)]
    assert rows(models, "FROM confusion_matrix(?, source := 'people')", model) == cells


def test_evaluate_numbers_on_the_holdout(people):
    row = train(people, "SELECT age, spend, id % 3 = 0 OR id > 500 AS test FROM people", target="spend", holdout="test")
    held = "FROM people p WHERE id % 3 = 0 OR id > 500"
    actual, predicted = np.array(rows(people, f"SELECT spend, predict('m', p) {held}")).T
    mean = np.full(len(actual), one(people, "SELECT avg(spend) FROM people WHERE NOT (id % 3 = 0 OR id > 500)"))
    functions = {
        "mae": metrics.mean_absolute_error,
        "mse": metrics.mean_squared_error,
        "rmse": metrics.root_mean_squared_error,
        "mape": metrics.mean_absolute_percentage_error,
        "r2": metrics.r2_score,
    }
    expected = [
        (name, pytest.approx(f(actual, predicted)), pytest.approx(f(actual, mean)), "holdout", len(actual))
        for name, f in functions.items()
    ]
    assert rows(people, "FROM evaluate('m')") == expected
    assert row["metrics"] == {name: value for name, value, *_ in expected}


def test_an_undefined_metric_is_null(models):
    assert one(models, "SELECT value FROM evaluate('buys', 'FROM people WHERE buys') WHERE metric = 'auc'") is None
