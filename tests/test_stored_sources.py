"""A source that is stored with a model or a structure may be gone by the time it is read again."""

import os

import pytest
from support import one, refused, rows, train

QUICK = {"algorithm": "linear", "target": "spend", "features": ["age"]}


@pytest.mark.parametrize(
    ("source", "loss", "cause"),
    [
        ("copied", "DROP TABLE copied", "copied does not exist"),
        ("SELECT age, spend FROM copied", "ALTER TABLE copied RENAME age TO years", '"age" not found'),
        ("copied.csv", None, "No files found"),
    ],
)
def test_its_owner_is_named_with_the_cause(people, tmp_path, monkeypatch, source, loss, cause):
    monkeypatch.chdir(tmp_path)
    people.execute("CREATE TEMP TABLE copied AS FROM people; COPY copied TO 'copied.csv'")
    train(people, source, **QUICK)
    rows(people, "CALL retrain('m'); CALL create_structure('base', ?)", source)
    people.execute(loss) if loss else os.remove(source)
    for call, owner in [
        ("retrain('m')", "'m@2'"),
        ("cross_validate('m')", "'m@2'"),
        ("retrain('m', 'base')", "'base'"),
    ]:
        with refused(owner, source, "can no longer be read", cause):
            rows(people, f"FROM {call}")


def test_a_cte_still_serves_however_the_call_is_reached(people):
    young = "WITH young AS (FROM people WHERE age < 30)"
    rows(people, f"{young} FROM train_linear('m', 'young', target := 'spend', features := ['age'])")
    people.execute(f"CREATE VIEW again AS {young} FROM retrain('m')")
    assert one(people, f"{young} SELECT version FROM retrain('m')") == 2
    assert one(people, "SELECT version AS forecast FROM again") == 3  # a function's name, but no call
    assert people.sql(f"{young} SELECT version FROM retrain('m')").fetchall() == [(4,)]
