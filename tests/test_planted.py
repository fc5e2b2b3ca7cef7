"""Every algorithm with a target, in each task and method, finds a cause that was planted among noise."""

import pytest
from support import column, one, records, rows, train
from test_contract import contract

PLANTED = """
    SELECT (hash('noise' || i) % 100 + 1)::INTEGER AS noise, (hash('cause' || i) % 100 + 1)::INTEGER AS cause,
           'g' || hash('team' || i) % 4 AS team, hash('flag' || i) % 2 = 0 AS flag,
           cause + hash('luck' || i) % 21 AS amount, amount > 70 AS event
    FROM range(1000) AS r(i) ORDER BY i"""


@contract(lambda case: case.task in ("classification", "regression"))
@pytest.mark.one_in(2)
def test_a_planted_cause_is_found(con, case):
    target, high, low = ("event", True, False) if case.task == "classification" else ("amount", "high", "low")
    features = ["cause"] if case.algorithm.one_feature else ["noise", "cause", "team", "flag"]
    options = {"method": case.method} if case.method else {}
    if case.algorithm.reads:  # the two numbers are the image or the sequence
        options, features = options | {"shape": [2]}, features[:3]
    con.execute(f"CREATE TABLE planted AS {PLANTED}")
    train(con, "planted", algorithm=case.algorithm.name, target=target, features=features, **options)

    (first, share), *_ = rows(con, "FROM feature_importance('m')")
    assert first == "cause" and share > 0.5

    explained = "SELECT cause, explain_prediction('m', p, top := 1)[1] FROM (FROM planted WHERE {} LIMIT 10) p"
    for condition, rises in (("cause > 90", True), ("cause < 10", False)):
        for cause, entry in rows(con, explained.format(condition)):
            assert (entry["feature"], entry["value"], entry["contribution"] > 0) == ("cause", str(cause), rises)

    found = records(con, "FROM discrimination('m')")
    ranges = sorted((row for row in found if row["feature"] == "cause"), key=lambda row: row["position"])
    assert found[0]["feature"] == "cause" and (ranges[0]["favors"], ranges[-1]["favors"]) == (low, high)
    assert all(row["score"] < found[0]["score"] / 3 for row in found if row["feature"] != "cause")

    nodes = rows(con, "SELECT node, parent FROM model_content('m') ORDER BY node")
    assert nodes[0] == (0, None) and {parent for _, parent in nodes[1:]} <= {node for node, _ in nodes}
    assert column(con, "SELECT cause FROM model_cases('m', 'planted', 0)") == column(con, "SELECT cause FROM planted")
    assert one(con, "SELECT sum(importance) FROM feature_importance('m')") == pytest.approx(1)
