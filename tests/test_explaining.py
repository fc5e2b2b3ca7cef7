"""explain_prediction, feature_importance and model_content, exact for trees and sampled for networks."""

import numpy as np
import pytest
from support import column, one, records, refused, rows, train

SUMS = "list_sum([entry.contribution FOR entry IN explain_prediction('m', p, top := 99)])"
PLANTED = """
    SELECT hash(i, 1) % 100 AS cause, hash(i, 2) % 100 AS noise, 'g' || hash(i, 3) % 4 AS team,
           [hash(i, 4) % 9, hash(i, 5) % 9] AS pair, cause > 60 AS y
    FROM range(2000) AS r(i)"""


@pytest.mark.parametrize("algorithm", ["nn", "tree", "forest", "boost", "adaboost"])
def test_a_planted_cause_is_found(con, algorithm):
    train(con, PLANTED, algorithm=algorithm, target="y")
    importance = rows(con, "FROM feature_importance('m')")
    assert importance[0][0] == "cause" and importance[0][1] > 0.8 and len(importance) == 4
    for cause in (95, 5):
        [first] = one(
            con, "SELECT explain_prediction('m', {cause: ?, noise: 1, team: 'g1', pair: [1, 2]}, top := 1)", cause
        )
        assert (first["feature"], first["value"], first["contribution"] > 0) == ("cause", str(cause), cause > 60)


def test_a_linear_network_gets_its_exact_shapley_values(con):
    """Those of a linear function are its slopes times each feature's distance from the typical value."""
    source = "SELECT i % 32 AS a, i // 32 % 32 AS b, 3.0 * a - 2 * b AS y FROM range(4096) AS r(i)"
    train(con, source, target="y", hidden=[], holdout=0, early_stopping=False, epochs=60, l2=0)
    explained = one(con, "SELECT explain_prediction('m', {a: 20, b: 8})")
    assert {entry["feature"]: entry["contribution"] for entry in explained} == pytest.approx(
        {"a": 3 * (20 - 15.5), "b": -2 * (8 - 15.5)}, abs=0.5
    )


def test_a_network_shows_its_features_and_has_no_nodes_for_rows(people):
    train(people, "SELECT age, region, buys FROM people", target="buys")
    root, *features = records(people, "FROM model_content('m') ORDER BY node")
    assert (root["node_type"], root["parent"], set(root["distribution"])) == ("model", None, {"true", "false"})
    assert {node["caption"]: node["score"] for node in features} == dict(rows(people, "FROM feature_importance('m')"))
    with refused("does not put rows in nodes"):
        rows(people, "SELECT predict_node('m', p) FROM people p")


@pytest.mark.parametrize("positive", [True, False])
@pytest.mark.parametrize("algorithm", ["nn", "tree", "forest", "boost", "adaboost", "logistic", "bayes_net"])
def test_contributions_add_up_to_the_positive_class(people, algorithm, positive):
    train(people, "SELECT age, income, region, buys FROM people", algorithm=algorithm, target="buys", positive=positive)
    chances = np.array(
        rows(
            people,
            "SELECT predict_probability('m', p, ?), predict_probability('m', p, ?) FROM people p",
            positive,
            not positive,
        )
    )
    scores = chances[:, 0] if algorithm in ("nn", "tree", "forest") else np.log(chances[:, 0] / chances[:, 1])
    baseline = one(people, "SELECT score FROM model_content('m') WHERE node = 0")
    if algorithm == "bayes_net":
        baseline = np.log(baseline / (1 - baseline))
    assert np.add(baseline, column(people, f"SELECT {SUMS} FROM people p")) == pytest.approx(scores, abs=1e-6)


@pytest.mark.parametrize("algorithm", ["nn", "tree", "forest"])
def test_of_many_classes_the_predicted_one_is_explained(people, algorithm):
    train(people, "SELECT spend, region, band FROM people", algorithm=algorithm, target="band")
    baselines = one(people, "SELECT distribution FROM model_content('m') WHERE node = 0")
    for likeliest, total in rows(people, f"SELECT predict_histogram('m', p)[1], {SUMS} FROM people p"):
        assert baselines[likeliest["value"]] + total == pytest.approx(likeliest["probability"], abs=1e-6)
