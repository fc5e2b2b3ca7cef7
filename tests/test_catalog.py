"""Versions, retraining, and moving models."""

import json

import pytest
from support import column, one, refused, rows, train

import sqlmine

QUICK = {"target": "spend", "features": ["age", "income"], "epochs": 2}


def score(con, name):
    return one(con, "SELECT predict(?, {age: 40, income: 50000})", name)


def versions(con):
    return rows(con, "SELECT version, active FROM mining.models ORDER BY version")


def test_versions(people):
    train(people, "people", "Churn", **QUICK)
    assert train(people, "people", "CHURN", seed=1, **QUICK)["model"] == "Churn"
    train(people, "people", "churn", seed=2, activate=False, **QUICK)
    assert versions(people) == [(1, False), (2, True), (3, False)]
    first, second, third = (score(people, f"churn@{number}") for number in (1, 2, 3))
    assert len({first, second, third}) == 3 and score(people, "cHuRn") == second

    assert rows(people, "CALL use_version('churn', 3)") == [("Churn", 3)]
    assert score(people, "churn") == third
    people.execute("CALL use_version('churn@2')")
    assert rows(people, "CALL drop_model('churn@2')") == [("Churn", 2, 1)]  # back, not on to a candidate
    assert score(people, "churn") == first
    people.execute("CALL drop_model('churn@3')")
    assert train(people, "people", "churn", **QUICK)["version"] == 4  # 'churn@3' must never mean something else
    assert rows(people, "CALL drop_model('churn')") == [("Churn", 1, None), ("Churn", 4, None)]
    with refused("no model 'churn'"):
        score(people, "churn")


def test_a_first_version_may_wait_too(people):
    train(people, "people", activate=False, **QUICK)
    with refused("no single active version", "use_version"):
        score(people, "m")
    assert score(people, "m@1") > 0


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("use_version('m', 5)", ["no version 5", "'m@1'"]),
        ("use_version('m')", ["needs one version"]),
        ("drop_model('m@0')", ["no version 0"]),
        ("drop_model('other')", ["no model 'other'"]),
        ("train_nn('m@2', 'people', target := 'spend')", ["names a version"]),
        ("train_nn('', 'people', target := 'spend')", ["not a model's name"]),
        ("train_nn('m', 'FROM people LIMIT 0', target := 'spend')", ["no rows"]),
        ("retrain('m', 'SELECT age, spend FROM people')", ["'income'"]),
        ("import_model('m', 'people')", ["'people' is not a model"]),
    ],
)
def test_a_refused_call_changes_nothing(people, call, words):
    train(people, "people", **QUICK)
    with refused(*words):
        people.execute(f"CALL {call}").fetchall()
    assert versions(people) == [(1, True)]


def test_retrain_keeps_the_options_task_features_and_positive_class(people):
    people.execute(
        "CREATE TABLE t AS SELECT age, region, 1 AS unit, if(age > 55, 'old', 'young') AS y, id AS junk FROM people"
    )
    train(people, "t", target="y", hidden=[3], epochs=2, exclude=["junk"])
    newer = (
        "SELECT age, (id % 9)::VARCHAR AS region, id % 5 AS unit, if(age > 35, 'old', 'young') AS y, income FROM people"
    )
    assert one(people, "SELECT version FROM retrain('m', ?, activate := false)", newer) == 2
    assert versions(people) == [(1, True), (2, False)]
    [options] = column(people, "SELECT DISTINCT options FROM mining.models")
    assert json.loads(options) == {"target": "y", "hidden": [3], "epochs": 2, "exclude": ["junk"]}
    assert rows(people, "SELECT DISTINCT name, kind FROM mining.features ORDER BY 1") == [
        ("age", "number"),
        ("region", "category"),
    ]
    assert column(people, "SELECT DISTINCT positive FROM mining.heads") == [0]

    train(people, "SELECT age, id AS y FROM people", "count", target="y", epochs=1)
    assert one(people, "SELECT task FROM retrain('count', 'SELECT age, id % 2 AS y FROM people')") == "regression"


def test_retrain_reads_the_source_anew(people):
    train(people, "FROM people WHERE id <= 100", **QUICK)
    people.execute("DELETE FROM people WHERE id <= 40")
    assert one(people, "SELECT training_rows FROM retrain('m')") == 60


def test_retrain_never_takes_another_table_for_its_source(people):
    people.execute("CREATE SCHEMA s; CREATE TABLE s.people AS FROM people LIMIT 50; USE s")
    train(people, "people", "named", **QUICK)
    train(people, "FROM people", "queried", **QUICK)
    people.execute("USE memory.main")
    assert one(people, "SELECT training_rows FROM retrain('named')") == 50
    with refused("may mean other tables", 'USE "memory"."s"'):
        people.execute("CALL retrain('queried')")


def test_an_export_holds_neither_the_holdout_nor_the_source(people, tmp_path):
    train(people, "FROM people WHERE region <> 'a secret'", **QUICK)
    people.execute(f"COPY (FROM export_model('m') ORDER BY random()) TO '{tmp_path}/m.parquet'")
    with sqlmine.connect() as con:
        assert "secret" not in repr(rows(con, f"FROM '{tmp_path}/m.parquet'"))
        con.execute(f"CALL import_model('m', '{tmp_path}/m.parquet')").fetchall()
        assert score(con, "m") == score(people, "m")
        for query in ("SELECT metrics, notes, options, trained_at FROM mining.models", "FROM training_log('m')"):
            assert rows(con, query) == rows(people, query)
        assert one(con, "SELECT count(*) FROM mining.assessed_rows") == 0
        with refused("without its holdout", "source"):
            con.execute("FROM evaluate('m')").fetchall()
        with refused("imported", "source"):
            con.execute("CALL retrain('m')")


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("SELECT * REPLACE (models_format_version + 1 AS models_format_version) FROM e", ["format 2", "upgrade"]),
        ("FROM e WHERE part <> 'network_layers'", ["damaged", "network_layers"]),
        ("FROM e LIMIT 0", ["damaged", "no rows"]),
        ("FROM e UNION ALL FROM e", ["damaged"]),
        ("SELECT * EXCLUDE (features_kind) FROM e", ["damaged", "features_kind"]),
        ("SELECT * REPLACE ('INTEGER); DROP TABLE people; --' AS heads_type) FROM e", ["damaged", "type"]),
        ("SELECT * REPLACE ('os.system' AS models_form) FROM e", ["damaged", "'os.system'"]),
        ("SELECT * REPLACE ('[' AS models_options) FROM e", ["damaged", "options"]),
    ],
)
def test_a_damaged_export_is_refused(people, source, words):
    train(people, "people", **QUICK)
    people.execute("CREATE TABLE e AS FROM export_model('m')")
    with refused(*words):
        people.execute("CALL import_model('copy', ?)", [source]).fetchall()
    assert column(people, "SELECT name FROM mining.models") == ["m"]


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        ("UPDATE mining.models SET format_version = 99", ["'m@1'", "format 99", "upgrade"]),
        ("UPDATE mining.models SET model_id = NULL", ["'m@1'", "damaged"]),
        ("UPDATE mining.models SET algorithm = 'x'", ["'m@1'", "damaged"]),
        (
            "UPDATE mining.network_weights SET weights = list_append(weights[2:], 'nan'::FLOAT)",
            ["'m@1'", "network_weights.weights"],
        ),
        ("UPDATE mining.network_inputs SET knots = list_reverse(knots)", ["network_inputs.knots"]),
        ("DROP TABLE mining.network_layers", ["damaged", "network_layers"]),
        ("ALTER TABLE mining.heads DROP COLUMN link", ["damaged", "heads"]),
    ],
)
def test_a_damaged_catalog_is_named(people, edit, words):
    train(people, "people", **QUICK)
    people.execute(edit)
    with refused(*words):
        score(people, "m")
