"""Which rows count in metrics and charts, and for how much."""

import numpy as np
import pytest
from sklearn import metrics
from support import one, records, refused, rows, train

import sqlmine
from sqlmine.assess.metrics import class_metrics, regression_metrics

COUNTED = """CREATE TABLE counted AS SELECT age, region, spend, band, buys <> (hash(id) % 5 = 0) AS buys,
    1 + (hash(id, 1) % 3)::INTEGER + 4 * buys::INTEGER AS n, id % 4 = 0 AS held FROM people"""
REPEATED = "SELECT * EXCLUDE (n, i) FROM counted, range(n) r(i) WHERE held"


@pytest.mark.parametrize("seed", range(3))
def test_weighted_metrics_are_those_of_scikit_learn(seed):
    random = np.random.default_rng(seed)
    actual, chances, weights = random.integers(2, size=200), random.integers(1, 10, 200) / 10, random.random(200) / 500
    predicted, weighing = (chances > 0.5).astype(int), {"sample_weight": weights}
    assert class_metrics(actual, predicted, np.array([1 - chances, chances]), 1, weights) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(actual, predicted, **weighing),
            "precision": metrics.precision_score(actual, predicted, **weighing),
            "recall": metrics.recall_score(actual, predicted, **weighing),
            "f1": metrics.f1_score(actual, predicted, **weighing),
            "kappa": metrics.cohen_kappa_score(actual, predicted, **weighing),
            "auc": metrics.roc_auc_score(actual, chances, **weighing),
            "average_precision": metrics.average_precision_score(actual, chances, **weighing),
            "log_loss": metrics.log_loss(actual, chances, **weighing),
        }
    )
    found = regression_metrics(actual + 1.0, chances, weights)
    assert found["r2"] == pytest.approx(metrics.r2_score(actual + 1, chances, **weighing))
    assert found["mape"] == pytest.approx(metrics.mean_absolute_percentage_error(actual + 1, chances, **weighing))


@pytest.mark.parametrize(
    "options", [{"target": "buys", "class_weight": "balanced"}, {"target": "spend"}, {"target": "buys", "per": "band"}]
)
def test_a_table_of_counts_measures_as_the_rows_that_it_counts(people, options):
    people.execute(COUNTED)
    common = {"features": ["age", "region"], "weight": "n", "holdout": "held", "max_depth": 2}
    row = train(people, "counted", algorithm="tree", **common | options)
    queries = ["SELECT value FROM evaluate('m', source := ?)"]
    if options["target"] == "buys":
        queries += [
            "SELECT threshold, false_positive_rate, true_positive_rate FROM roc_curve('m', source := ?)",
            "SELECT lift FROM lift_chart('m', source := ?)",
            "SELECT profit FROM profit_chart('m', source := ?, revenue := 5, cost := 1)",
            "SELECT total_weight FROM confusion_matrix('m', source := ?)",
        ]
    for query in queries:
        expected = np.array(rows(people, query, REPEATED))
        for source in (None, "FROM counted WHERE held"):
            assert np.array(rows(people, query, source)) == pytest.approx(expected)
    if "per" not in options:
        assert row["metrics"] == dict(rows(people, "SELECT metric, value FROM evaluate('m')"))


def test_weights_that_differ_or_are_wrong(people):
    people.execute(COUNTED)
    common = {"algorithm": "tree", "target": "buys", "features": ["age", "region"], "holdout": "held"}
    train(people, "counted", "plain", **common)
    train(people, "counted", "m", weight="n", **common)
    [compared] = records(people, "FROM compare_models(['m', 'plain']) WHERE model = 'm'")
    once = "SELECT value FROM evaluate('m', 'SELECT * EXCLUDE n FROM counted WHERE held') WHERE metric = 'auc'"
    assert compared["value"] == pytest.approx(one(people, once)) and "counts once" in compared["note"]
    held = "SELECT sum(n) FILTER (buys) / sum(n) FROM counted WHERE held"
    assert one(people, "SELECT baseline FROM evaluate('m') LIMIT 1") == pytest.approx(one(people, held))
    assert one(people, "SELECT max(rows) FROM evaluate('m', 'SELECT * REPLACE (held::INT AS n) FROM counted')") == 150
    with refused("weight 'n'", "negative"):
        rows(people, "FROM evaluate('m', 'SELECT * REPLACE (n - 2 AS n) FROM counted')")


def test_rows_of_a_group_without_a_model_are_left_out(people):
    common = {"algorithm": "tree", "target": "buys", "features": ["age", "region"]}
    train(people, "FROM people WHERE band <> 'low'", "m", per="band", **common)
    train(people, "people", "whole", **common)
    judged = "SELECT DISTINCT band, rows FROM {}('m', source := 'people') ORDER BY ALL"
    for function in ("evaluate", "roc_curve"):
        assert rows(people, judged.format(function)) == [("high", 200), ("middle", 200)]
    [compared] = records(people, "FROM compare_models(['m', 'whole'], source := 'people') WHERE model = 'm'")
    assert compared["rows"] == 400 and "without 200 rows" in compared["note"]
    with refused("no group", "band = 'low'"):
        rows(people, "FROM evaluate('m', $$FROM people WHERE band = 'low'$$)")


def test_the_report_takes_weights_and_rows_of_a_group_without_a_model(people):
    people.execute(COUNTED)
    options = {"target": "buys", "features": ["age", "region"], "weight": "n", "per": "band", "max_depth": 2}
    train(people, "FROM counted WHERE band <> 'low'", algorithm="tree", **options)
    assert sqlmine.report(people, "m", source="counted").startswith("<!")
