"""The options that algorithms share."""

import numpy as np
import pyarrow as pa
import pytest
from support import column, one, records, refused, rows, said, train

WEIGHTS = """SELECT weights FROM mining.network_weights JOIN mining.models USING (model_id)
             WHERE name = ? ORDER BY layer, input"""


def features(con, name="m"):
    query = "SELECT f.name FROM mining.features f JOIN mining.models m USING (model_id) WHERE m.name = ? AND active"
    return column(con, query + " ORDER BY feature", name)


def held_out(con, name="m"):
    """The positions in the source, from 1."""
    query = "SELECT source_row FROM mining.assessed_rows JOIN mining.models USING (model_id) WHERE name = ? AND active"
    return sorted(column(con, query, name))


@pytest.mark.parametrize(
    ("target", "task", "kind"),
    [
        ("i % 20", "classification", "BIGINT"),
        ("(i % 3)::UTINYINT", "classification", "UTINYINT"),
        ("i % 2 + 170141183460469231731687303715884105000", "classification", "HUGEINT"),
        ("i % 2 = 0", "classification", "BOOLEAN"),
        ("(i % 30)::VARCHAR", "classification", "VARCHAR"),
        ("['a', 'it''s'][1 + i % 2]::ENUM('it''s', 'a', 'z')", "classification", "ENUM('it''s', 'a', 'z')"),
        ("i % 21", "regression", "DOUBLE"),
        ("(i % 2)::DOUBLE", "regression", "DOUBLE"),
        ("(i % 2)::DECIMAL(4, 1)", "regression", "DOUBLE"),
        ("(i / 8)::VARCHAR", "regression", "DOUBLE"),
    ],
)
def test_the_target_decides_the_task_and_the_type_of_a_prediction(con, target, task, kind):
    con.execute(f"CREATE TABLE t AS SELECT i % 60 AS x, {target} AS y FROM range(120) t(i)")
    row = train(con, "t", target="y", epochs=1)
    assert row["task"] == task and said(row, task)
    assert one(con, "SELECT DISTINCT typeof(predict('m', t)) FROM t") == kind
    assert one(con, "SELECT DISTINCT typeof(prediction) FROM predict('m', 't')") == kind
    assert task == "regression" or one(con, "SELECT bool_and(predict('m', t) IN (SELECT y FROM t)) FROM t")


@pytest.mark.parametrize(
    "target", ["(i % 2 / 4)::DECIMAL(4, 2)", "i % 2 * 1e-7::DOUBLE", "DATE '2024-01-01' + i::INT % 2"]
)
def test_task_makes_classes_of_any_value(con, target):
    con.execute(f"CREATE TABLE t AS SELECT i % 2 AS x, {target} AS y FROM range(20) t(i)")
    train(con, "t", target="y", task="Classification")
    assert one(con, "SELECT bool_and(predict('m', t) = y AND predict_probability('m', t, y) > 0.9) FROM t")


def test_task_makes_numbers_of_few_integers(people):
    assert train(people, "SELECT age, age // 20 AS y FROM people", target="y", task="regression")["metrics"]["r2"] > 0.9
    with refused("'band'", "not a number"):
        train(people, "people", target="band", task="regression")


def test_rows_without_a_target_are_skipped_and_counted(people):
    source = "SELECT age, CASE WHEN id <= 7 THEN NULL WHEN id <= 12 THEN ' ' ELSE band END AS y FROM people"
    row = train(people, source, target="y", holdout=0, epochs=1)
    assert row["training_rows"] == 588 and said(row, "Skipped 12 rows", "'y'")
    with refused("'y'", "every row"):
        train(people, "SELECT age, NULL::DOUBLE AS y FROM people", target="y")


@pytest.mark.parametrize(
    ("target", "task", "outcome"),
    [
        ("if(i % 9 = 0, 'NA', (i % 2)::VARCHAR)", None, "classification"),
        ("if(i % 9 = 0, '-', (i % 80)::VARCHAR)", None, "regression"),
        ("if(i % 9 = 0, 'nan'::DOUBLE, i % 2)", "classification", "classification"),
    ],
)
def test_unknown_spellings_in_a_numeric_target_are_skipped(con, target, task, outcome):
    source = f"SELECT i % 80 AS x, {target} AS y FROM range(180) t(i)"
    row = train(con, source, target="y", task=task, epochs=1)
    assert (row["task"], row["training_rows"]) == (outcome, 160) and said(row, "Skipped 20 rows")
    assert one(con, "SELECT count(*) FROM mining.classes") == 2 * (outcome == "classification")
    assert column(con, "SELECT DISTINCT rows FROM evaluate('m', ?)", source) == [160]


def test_doubts_about_a_model_are_noted(con):
    noise = "SELECT hash(i) % 100 AS x, hash(i, 1) % 1000 / 7 AS y, false AS test, i < 2 AS rare FROM range(1000) t(i)"
    assert said(train(con, noise, target="y", features="x"), "little better")
    assert said(train(con, noise, target="y", features="x", holdout="test", epochs=1), "holdout has no rows")
    row = train(con, noise, target="rare", features="x", epochs=1)
    assert said(row, "too few rows") and "recall" not in row["metrics"]


def test_a_count_of_days_is_no_row_number(con):
    train(con, "SELECT i + 1 AS day, i % 7 AS x, i * 2.5 AS y FROM range(100) t(i)", target="y", epochs=1)
    assert features(con) == ["day", "x"]


def test_quantities_taken_for_classes_are_noted(people):
    row = train(people, "people", algorithm="lda", target="age", features="income")
    assert said(row, "Each of the 30 values of 'age' is a class", "train_linear")


@pytest.mark.parametrize("unit", [1e250, 1e-250])
def test_metrics_follow_the_targets_unit(people, unit):
    source = "SELECT age, spend * {} AS y FROM people"
    plain, scaled = (train(people, source.format(each), algorithm="linear", target="y") for each in (1, unit))
    assert scaled["metrics"]["rmse"] / unit == pytest.approx(plain["metrics"]["rmse"])
    assert scaled["metrics"]["r2"] == pytest.approx(plain["metrics"]["r2"])


def test_a_target_whose_sum_overflows_is_refused(people):
    with refused("the sum of the target 'y' is too large"):
        train(people, "SELECT age, spend * 1e305 AS y FROM people", algorithm="linear", target="y")


def test_too_many_classes(con):
    with refused("50,000 different values", "1,000"):
        train(con, "SELECT i % 9 AS x, 'c' || i AS y FROM range(50000) t(i)", target="y")


def test_identifiers_and_constants_are_left_out_with_notes(people):
    source = """SELECT *, id - 1 AS n, id * 7 + 1000 AS "CustomerKey", (id * 3)::VARCHAR AS order_id,
                       md5(id::VARCHAR) AS token, id * 5 AS amount_paid, id % 50 AS store_id,
                       id::VARCHAR::BLOB AS photo, 1 AS unit FROM people"""
    row = train(people, source, target="spend", exclude=["BUYS", "band"], epochs=1)
    assert features(people) == ["age", "income", "region", "amount_paid", "store_id"]
    assert said(row, "row numbers", "'id'", "'n'") and said(row, "identifiers", "'CustomerKey'", "'order_id'")
    assert said(row, "near-unique", "'token'") and said(row, "constant", "'unit'") and said(row, "types", "'photo'")


def test_an_identifier_is_used_if_named_or_if_nothing_else_is_left(con):
    source = "SELECT i AS x, 1 AS unit, 2 * i + 0.5 AS y FROM range(100) t(i)"
    assert train(con, source, target="y")["metrics"]["r2"] > 0.99
    train(con, f"SELECT *, x % 2 AS odd FROM ({source})", target="y", features=["odd", "X"], epochs=1)
    assert features(con) == ["odd", "x"]


def test_a_feature_that_gives_the_target_away_is_noted(people):
    row = train(people, "SELECT *, buys::INTEGER * 10 + id % 3 AS refund FROM people", target="buys", epochs=1)
    assert said(row, "given away", "'refund'") and not said(row, "given away", "'age'")
    assert not said(
        train(people, "SELECT income, region, buys FROM people ORDER BY buys", target="buys", epochs=1), "given"
    )


@pytest.mark.parametrize(
    ("count", "holdout", "held"),
    [(499, None, 0), (500, None, 100), (300_000, None, 50_000), (100, 0.25, 25), (900, 0, 0)],
)
def test_the_size_of_the_holdout(con, count, holdout, held):
    row = train(con, f"SELECT i % 13 AS x, i % 2 AS y FROM range({count}) t(i)", target="y", holdout=holdout, epochs=1)
    assert (row["training_rows"], row["holdout_rows"]) == (count - held, held)
    assert rows(con, "SELECT DISTINCT data, rows FROM evaluate('m')") == [
        ("holdout", held) if held else ("training", count)
    ]


def test_the_holdout_is_stratified_and_seeded(con):
    source = "SELECT i % 13 AS x, if(i < 10, 'rare', if(i = 10, 'lone', 'usual')) AS y FROM range(1000) t(i)"
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        train(con, source, name, target="y", seed=seed, epochs=1)
        counts = rows(con, f"SELECT actual, sum(count) FROM confusion_matrix('{name}') GROUP BY 1 ORDER BY 1")
        assert counts == [("lone", 0), ("rare", 2), ("usual", 198)]
    assert held_out(con, "a") == held_out(con, "b") != held_out(con, "c")


@pytest.mark.parametrize("target", ["buys", "spend"])
def test_a_key_decides_the_holdout_whatever_the_order(people, target):
    train(people, "people", "forward", target=target, key="id", epochs=1)
    train(people, "FROM people ORDER BY id DESC", "backward", target=target, key="ID", epochs=1)
    assert held_out(people, "forward") == sorted(601 - row for row in held_out(people, "backward"))
    assert len(held_out(people, "forward")) == 120


def test_rows_with_one_key_stay_together(people):
    train(
        people,
        "SELECT 'household ' || (id - 1) // 3 AS home, age, buys FROM people",
        target="buys",
        key="home",
        epochs=1,
    )
    assert features(people) == ["age"]
    homes = [(row - 1) // 3 for row in held_out(people)]
    assert len(homes) == 120 and all(homes.count(home) == 3 for home in homes)


def test_nothing_learns_from_the_holdout(people):
    people.execute("CREATE TABLE split AS SELECT age, income, region, 1 AS unit, spend, id % 4 = 0 AS test FROM people")
    train(people, "split", "before", target="spend", holdout="test")
    people.execute("UPDATE split SET age = NULL, income = 1e12, region = 'Mars', unit = 2, spend = -spend WHERE test")
    row = train(people, "split", "after", target="spend", holdout="TEST")
    assert row["holdout_rows"] == 150 and features(people, "after") == ["age", "income", "region"]
    assert rows(people, WEIGHTS, "after") == rows(people, WEIGHTS, "before")


@pytest.mark.parametrize(
    ("target", "positive"),
    [
        ("i % 4 > 0", "true"),
        ("(i % 4 > 0)::INTEGER", "1"),
        ("if(i % 4 > 0, 'stay', 'go')", "go"),
        ("if(i % 4 > 0, 7, 9)", "9"),
    ],
)
def test_the_default_positive_class(con, target, positive):
    con.execute(f"CREATE TABLE t AS SELECT i % 8 AS x, {target} AS y FROM range(80) t(i)")
    assert said(train(con, "t", target="y", epochs=9), f"positive class is '{positive}'")
    assert one(con, "SELECT bool_and(probability = predict_probability('m', p, ?)) FROM predict('m', 't') p", positive)


def test_positive_and_threshold(people):
    train(people, "people", target="buys", features=["income"], positive=False, threshold=0.6, epochs=20)
    assert one(people, "SELECT bool_and(prediction = (probability < 0.6)) FROM predict('m', 'people')")
    assert one(
        people, "SELECT bool_and(probability = predict_probability('m', p, false)) FROM predict('m', 'people') p"
    )
    assert one(people, "SELECT count(DISTINCT prediction) FROM predict('m', 'people')") == 2


def test_weights_move_the_probabilities(con):
    con.execute("CREATE TABLE t AS SELECT i % 2 AS x, i // 2 % 4 = 0 AS y, if(y, 9, 1) AS w FROM range(160) t(i)")
    for options, expected in [
        ({"exclude": ["w"]}, 0.25),
        ({"weight": "w"}, 0.75),
        ({"weight": "w", "class_weight": "balanced"}, 0.5),
    ]:
        train(con, "t", target="y", **options)
        assert one(con, "SELECT predict_probability('m', {x: 1}, true)") == pytest.approx(expected, abs=0.03)


def test_a_row_of_weight_zero_is_as_if_absent(people):
    train(people, "SELECT age, spend FROM people WHERE id > 50", "absent", target="spend", epochs=3)
    row = train(people, "SELECT age, spend, (id > 50)::INTEGER AS w FROM people", target="spend", weight="w", epochs=3)
    assert said(row, "Skipped 50 rows", "'w'") and rows(people, WEIGHTS, "m") == rows(people, WEIGHTS, "absent")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"target": None}, ["needs the column to predict"]),
        ({"target": "spent"}, ["'spent'", "Did you mean 'spend'?"]),
        ({"features": ["age", "incme"]}, ["features", "Did you mean 'income'?"]),
        ({"exclude": ["zzz"]}, ["exclude", "'zzz'", "Choose from 'id'"]),
        ({"features": ["age", "spend"]}, ["target 'spend' cannot be one of the features"]),
        ({"features": []}, ["no column is left"]),
        ({"activation": "rleu"}, ["activation", "Did you mean 'relu'?"]),
        ({"optimizer": "newton"}, ["optimizer", "'adam', 'sgd', 'lm'"]),
        ({"hidden": [8, 0]}, ["hidden", "[8, 0]", "from 1"]),
        ({"hidden": [16384] * 3}, ["hidden", "limit"]),
        ({"epochs": 2.5}, ["epochs", "whole number"]),
        ({"learning_rate": -1}, ["learning_rate", "above 0"]),
        ({"dropout": 1}, ["dropout", "below 1"]),
        ({"early_stopping": "maybe"}, ["early_stopping", "true or false"]),
        ({"holdout": 20}, ["holdout", "below 1"]),
        ({"holdout": "age"}, ["holdout column 'age'", "true or false"]),
        ({"weight": "region"}, ["'region'", "not a number"]),
        ({"threshold": 0.3}, ["threshold does not apply", "'spend'"]),
        ({"loss": "cross_entropy"}, ["cross_entropy", "regression"]),
        ({"target": "band", "positive": "low"}, ["positive does not apply", "3 classes"]),
        ({"target": "buys", "positive": "perhaps"}, ["'perhaps'", "'false', 'true'"]),
        ({"optimizer": "sgd", "learning_rate": 1e6}, ["diverged", "learning_rate"]),
    ],
)
def test_a_bad_option_is_named_and_changes_nothing(people, options, words):
    with refused(*words):
        train(people, "people", **{"target": "spend"} | options)
    assert one(people, "SELECT count(*) FROM mining.models") == 0


def test_bad_weights_are_counted(people):
    with refused("'w'", "NULL or negative in 2 rows"):
        train(
            people,
            "SELECT *, CASE id WHEN 1 THEN -1 WHEN 2 THEN NULL ELSE 1 END AS w FROM people",
            target="buys",
            weight="w",
        )


def test_mining_functions_lists_every_macro_and_option(con):
    listed = records(con, "FROM mining_functions()")
    macros = rows(con, "SELECT function_name, parameters FROM duckdb_functions() WHERE database_name = 'temp'")
    macros = [(name, parameters) for name, parameters in macros if not name.startswith("sqlmine_")]
    assert sorted(row["function"] for row in listed if row["option"] is None) == sorted(name for name, _ in macros)
    options = {row["option"]: row["default"] for row in listed if row["function"] == "train_nn" and row["option"]}
    assert ["name", "source", *options] == dict(macros)["train_nn"]
    assert (options["optimizer"], options["seed"]) == ("'adam'", "0")
    assert all(row["help"] for row in listed)


def test_the_holdout_is_not_tied_to_a_table_drawn_with_the_same_seed(con):
    x = np.random.default_rng(0).random(2000)
    con.register("drawn", pa.table({"x": x, "y": x > 0.1}))
    assert train(con, "drawn", algorithm="tree", target="y")["metrics"]["accuracy"] > 0.99
