"""Values that are typed or spelled otherwise than in training."""

import pytest
from support import column, one, refused, rows, said, train

from sqlmine.cli import main


def grouped(con, first, second):
    """y is 10 x in the first group, and -10 x in the second."""
    source = f"SELECT if(i % 2 = 0, {first}, {second}) AS g, i AS x, i * (10.0 - i % 2 * 20) AS y FROM range(12) t(i)"
    train(con, source, algorithm="linear", target="y", features=["x"], per="g")


DAYS = "DATE '2024-01-01'", "DATE '2024-01-02'"
NOONS = "TIMESTAMPTZ '2024-01-01 12:00+00'", "TIMESTAMPTZ '2024-01-01 13:00+00'"


@pytest.mark.parametrize(
    ("groups", "same", "other"),
    [
        (
            DAYS,
            ["TIMESTAMP '2024-01-01'", "TIMESTAMPTZ '2024-01-01 23:30'", "' 2024-01-01T08:00'"],
            "DATE '2024-01-03'",
        ),
        (("TIMESTAMP '2024-01-01'", "TIMESTAMP '2024-01-01 09:00'"), [DAYS[0]], "TIMESTAMP '2024-01-01 08:00'"),
        (("'2024-01-01'", "'never'"), [DAYS[0], "TIMESTAMP '2024-01-01'"], DAYS[1]),
        (NOONS, ["'2024-01-01 13:00+01'", f"{NOONS[0]}::TIMESTAMP"], "'2024-01-01 12:00+05'"),
        (("0.0::DOUBLE", "1.5"), ["-(0.0::DOUBLE)", "0", "'0.00'", "false"], "1"),
        (("if(i % 4 = 0, 1, -1) * 0.0::DOUBLE", "1.5"), ["0", "-(0.0::DOUBLE)"], "1"),
        (("1", "2"), ["1.0::DOUBLE", "1.00", "' 01 '", "'1e0'"], "1.5"),
        (("0.00001", "2"), ["0.00001::DOUBLE"], "0"),
        (("0.1::FLOAT", "2::FLOAT"), ["0.1::FLOAT::DOUBLE", "0.1"], "0.11"),
        (("'1'", "'other'"), ["1", "1.0::DOUBLE"], "2"),
        (("'North'", "'South'"), ["' NORTH '"], "'Nord'"),
        ((str(2**60), str(2**60 + 1)), [f"'{2**60}'"], str(2**60 + 2)),
    ],
)
def test_a_group_is_found_by_its_value(con, groups, same, other):
    grouped(con, *groups)
    calls = ", ".join(f"predict('m', {{g: {value}, x: 1}})" for value in [*same, other])
    assert list(rows(con, f"SELECT {calls}")[0]) == [pytest.approx(10)] * len(same) + [None]
    assert one(con, "SELECT count(*) FROM coefficients('m') WHERE term = 'x'") == 2


def test_a_group_in_a_local_notation_is_refused(con):
    grouped(con, *DAYS)
    with refused("'g'", "'01/02/2024'", "dateformat"):
        rows(con, "FROM predict('m', $$SELECT '01/02/2024' AS g, 1 AS x$$)")


def test_a_series_is_found_by_its_value(con):
    con.execute(
        "CREATE TABLE t AS SELECT DATE '2024-01-01' + (i % 2)::INT AS g, i // 2 AS t, i AS v FROM range(20) t(i)"
    )
    train(con, "t", algorithm="trend", time="t", value="v", per="g")
    later = "SELECT * REPLACE (g + INTERVAL 9 HOUR AS g) FROM t"
    assert rows(con, "FROM forecast('m', 1, source := ?)", later) == rows(con, "FROM forecast('m', 1)")
    assert column(con, "SELECT v FROM model_cases('m', ?, 2)", later) == list(range(1, 20, 2))
    with refused("per names 'g'"):
        rows(con, "FROM model_cases('m', 'SELECT t, v FROM t', 2)")


@pytest.mark.parametrize(
    "values",
    [
        ["SW1A 1AA", "EC1A 1BB", "M1 1AE"],
        ["A/5 21171", "PC 17599", "113803", "C85", "C123"],
        ["1", "2", "3", "5+"],
        ["1", "2", "1,2", "2,3", "1,2,3"],
        ["1", "1-", "2", "2-"],
        ["36 months", "60 months"],
        ["12A", "12B", "14C"],
        ["10.100.200.5", "10.100.200.6"],
        ["2024-01", "2024-02"],
    ],
)
def test_labels_that_look_like_numbers(con, values):
    source = f"SELECT {values}[1 + i % {len(values)}] AS c, i % {len(values)} % 2 * 1.5 AS y FROM range(40) t(i)"
    assert train(con, source, algorithm="linear", target="y")["metrics"]["r2"] == pytest.approx(1)


def test_one_bad_value_among_few_numbers(con):
    source = "SELECT if(i = 0, '{}', (i % 3)::VARCHAR) AS x, i % 3 * 1.5 AS y FROM range(40) t(i)"
    assert said(train(con, source.format("#DIV/0!"), algorithm="linear", target="y"), "'x'", "read as numbers.")
    assert said(
        train(con, source.format("about 3"), algorithm="linear", target="y"), "not read as numbers", "'about 3'"
    )


def test_a_feature_that_met_words_still_refuses_a_local_number(con):
    source = "SELECT if(i = 0, 'TBD', (i * 3)::VARCHAR) AS x, i * 1.5 AS y FROM range(40) t(i)"
    train(con, source, algorithm="linear", target="y")
    assert one(con, "SELECT predict('m', {x: 'soon'}) = predict('m', {x: NULL})")
    with refused("'x'", "'12,5'", "decimal_separator"):
        rows(con, "FROM predict('m', $$SELECT '12,5' AS x$$)")
    assert "refuses" in one(con, "SELECT note FROM check_data('m', $$SELECT '12,5' AS x$$)")


def test_targets_and_weights_in_a_local_notation(con):
    source = "SELECT i % 7 AS x, i % 3 || ',5' AS local, i * 1.5 AS y FROM range(20) t(i)"
    for options in ({"target": "local"}, {"target": "y", "weight": "local"}):
        with refused("'local'", "'0,5'", "decimal_separator := ','"):
            train(con, source, algorithm="tree", **options)
    assert train(con, source, algorithm="tree", target="local", task="classification")["task"] == "classification"


def test_an_empty_row_makes_no_identifier_a_feature(people):
    row = train(people, "FROM people UNION ALL BY NAME SELECT NULL AS id", algorithm="linear", target="spend")
    assert said(row, "row numbers", "'id'")


def test_a_key_holds_out_the_same_rows_however_it_is_spelled(people):
    keys = ["id", "id::DOUBLE", "' ' || id"]
    sources = [f"SELECT {key} AS id, age, spend FROM people" for key in keys]
    assert len({train(people, s, algorithm="linear", target="spend", key="id")["metrics"]["mae"] for s in sources}) == 1


def test_values_that_only_look_alike_are_named(con):
    source = "SELECT ['Zo\u00eb', 'Zoe\u0308', 'Max'][1 + i % 3] AS c, i * 1.5 AS y FROM range(20) t(i)"
    assert said(train(con, source, algorithm="linear", target="y"), r"'Zo\xeb'", r"'Zoe\u0308'", "kept apart")


def test_a_column_dropped_from_under_a_structure(people):
    people.execute("CALL create_structure('s', 'people', key := 'id')")
    train(people, "s", algorithm="linear", target="spend")
    people.execute("ALTER TABLE people DROP COLUMN region")
    for call in ("retrain('m')", "structure_cases('s')", "predict('m', 's')"):
        with refused("structure 's'", "'region'", "'people'"):
            rows(people, f"FROM {call}")


def test_run_explains_a_mistyped_option(capsys):
    call = "CALL train_nn('m', $$FROM f(tagret := 1)$$, hidden := [struct_pack(a := 1).a], Targt := 'y')"
    assert main(["run", ":memory:", "-c", call])
    assert "train_nn has no option 'Targt'. Did you mean 'target'?" in capsys.readouterr().err
