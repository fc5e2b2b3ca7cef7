"""The `sqlmine` command."""

import csv
import io
import json
import subprocess
import sys

import pytest
from support import PEOPLE, ROOT, column, one

import sqlmine
from sqlmine.cli import main
from sqlmine.cli.demo import WALKTHROUGHS
from sqlmine.cli.script import run_script

VALUES = """SELECT 1.50 AS "价格", 'a,"b" NaN' AS text, NULL AS nothing, [1, 2] AS list,
                   'nan'::DOUBLE AS nan, DATE '2024-01-31' AS day"""


def test_a_script_runs_each_statement_once(tmp_path, capsys):
    script, database = tmp_path / "script.sql", str(tmp_path / "shop.duckdb")
    script.write_text(
        f"""\ufeff-- a comment; with a semicolon
        CREATE TABLE people AS {PEOPLE};
        CALL train_nn('模型;', 'people', target := 'buys', epochs := 1);
        FROM train_nn('模型;', 'people', target := 'buys', epochs := 1);
        PIVOT people ON region USING count(*) GROUP BY buys;
        FROM evaluate('模型;')""",
        "utf-8",
    )
    for style in ("table", "csv", "json"):
        assert main(["run", database + style, str(script), "--format", style]) == 0
        output = capsys.readouterr().out
        assert "average_precision" in output and "North" in output
        with sqlmine.connect(database + style) as con:
            assert column(con, "SELECT version FROM mining.models ORDER BY 1") == [1, 2]


def test_csv_and_json(capsys):
    main(["run", ":memory:", "--csv", "-c", VALUES])
    assert list(csv.reader(io.StringIO(capsys.readouterr().out))) == [
        ["价格", "text", "nothing", "list", "nan", "day"],
        ["1.50", 'a,"b" NaN', "", "[1, 2]", "nan", "2024-01-31"],
    ]
    main(["run", ":memory:", "--json", "-c", VALUES])
    row = {"价格": 1.5, "text": 'a,"b" NaN', "nothing": None, "list": [1, 2], "nan": None, "day": "2024-01-31"}
    assert json.loads(capsys.readouterr().out) == [row]
    main(["run", ":memory:", "--json", "-c", "SELECT 1 WHERE false"])
    assert json.loads(capsys.readouterr().out) == []


@pytest.mark.parametrize(("style", "expected"), [("csv", "é\n;\nn\n2\n"), ("json", '[{"é":";"}]\n[{"n":2}]\n')])
def test_a_script_may_end_with_comments(con, capsys, style, expected):
    run_script(con, "/* é */ SELECT ';' AS é;; SELECT 2 AS n /* two */; -- done;\n\n/* SELECT 3; */\n", style)
    assert capsys.readouterr().out == expected


def test_a_table_shows_every_column_and_its_whole_text(capsys):
    main(["run", ":memory:", "-c", f"CREATE TABLE people AS {PEOPLE}; CALL train_nn('m', 'people', target := 'buys')"])
    output = capsys.readouterr().out
    assert all(word in output for word in ("training_rows", "log_loss", "Left out as row numbers"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-c", "SELECT 1; SELECT predict('nope', {a: 1}); CREATE TABLE late (a INT)"], "sqlmine: there is no model"),
        (["-c", "SELEC 1"], "Parser Error"),
        (["missing.sql"], "missing.sql"),
    ],
)
def test_an_error_stops_the_script(tmp_path, capsys, arguments, message):
    assert main(["run", str(tmp_path / "shop.duckdb"), *arguments]) == 1
    assert message in capsys.readouterr().err
    with sqlmine.connect(tmp_path / "shop.duckdb") as con:
        assert one(con, "SELECT count(*) FROM duckdb_tables() WHERE table_name = 'late'") == 0


@pytest.mark.parametrize(("style", "expected"), [("json", '[{"Count":2}]\n'), ("csv", "Count\n2\n")])
def test_a_change_prints_nothing(capsys, style, expected):
    script = """CREATE TABLE t AS SELECT 1 AS a; CREATE VIEW v AS FROM t; DROP VIEW v; BEGIN; INSERT INTO t VALUES (2);
                COMMIT; CHECKPOINT; ATTACH ':memory:' AS other; PREPARE p AS SELECT count(*) AS Count FROM t;
                EXECUTE p; DEALLOCATE p; SET threads = 1; PRAGMA disable_profiling;
                COPY FROM DATABASE memory TO other"""
    assert main(["run", ":memory:", "--format", style, "-c", script]) == 0
    assert capsys.readouterr().out == expected


def test_a_plan_is_printed_as_lines(capsys):
    main(["run", ":memory:", "-c", "EXPLAIN SELECT 1"])
    output = capsys.readouterr().out
    assert "Projection" in output and "\\n" not in output and "explain_key" not in output


@pytest.mark.parametrize(
    ("script", "start", "end"),
    [
        ("\nSELECT\xa0'é';;\n-- 注释;\nSELECT nope\nFROM range(1); SELECT 2", "Binder Error", "line 4: SELECT nope"),
        ("FROM connection", "Catalog Error: Table with name connection", ""),
        ("SET max_execution_time = 1; SELECT max(hash(range)) FROM range(1000000000)", "INTERRUPT Error: Query", ""),
        (
            "CALL train_linear('m', 'SELECT i % 5 AS x, i AS y FROM range(9) t(i)', target := 'y');\n"
            "SELECT predict('m', {x: 'one'})",
            "sqlmine: 'x' holds 'one'",
            "line 2: SELECT predict('m', {x: 'one'})",
        ),
    ],
)
def test_an_error_says_what_and_where(capsys, script, start, end):
    assert main(["run", ":memory:", "-c", script]) == 1
    message = capsys.readouterr().err.strip()
    assert message.startswith(start) and message.endswith(end)


def test_a_database_in_the_place_of_the_script_is_named(tmp_path, capsys):
    sqlmine.connect(tmp_path / "shop.duckdb").close()
    assert main(["run", str(tmp_path / "script.sql"), str(tmp_path / "shop.duckdb")]) == 1
    assert "database first" in capsys.readouterr().err and not (tmp_path / "script.sql").exists()


def test_standard_input():
    command = [sys.executable, "-m", "sqlmine", "run", ":memory:", "-", "--csv"]
    assert subprocess.run(command, input="SELECT 7 AS n", capture_output=True, text=True).stdout == "n\n7\n"


def test_the_demo_builds_the_shop_and_never_touches_a_file_that_exists(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert sorted((ROOT / "sql").glob("*.sql")) == WALKTHROUGHS
    monkeypatch.setattr("sqlmine.cli.demo.WALKTHROUGHS", WALKTHROUGHS[:2])  # the shell's tests run the whole tour
    assert main(["demo"]) == 0
    output = capsys.readouterr().out
    assert all(walkthrough.name in output for walkthrough in WALKTHROUGHS[:2])
    with sqlmine.connect("sqlmine_demo.duckdb") as con:
        tables = {"customers", "prospects", "order_lines", "daily_sales", "payments"}
        assert set(column(con, "SELECT table_name FROM duckdb_tables() WHERE schema_name = 'main'")) >= tables
        assert one(con, "SELECT metrics['auc'] FROM mining.models WHERE name = 'buyers'") > 0.85
    before = (tmp_path / "sqlmine_demo.duckdb").read_bytes()
    assert main(["demo"]) == 0
    assert (tmp_path / "sqlmine_demo.duckdb").read_bytes() == before
    assert [path.name for path in tmp_path.iterdir()] == ["sqlmine_demo.duckdb"]


def test_a_join_over_another_is_explained_and_the_advice_works(capsys):
    script = """CREATE TABLE t AS SELECT i AS x, 2.5 * i AS y FROM range(9) r(i);
                CALL train_linear('m', 't', target := 'y', features := ['x']); CREATE VIEW v AS FROM predict('m', 't');
                WITH earlier AS (FROM v) SELECT source_prediction FROM predict('m', 'earlier');
                FROM predict('m', 'v')"""
    assert main(["run", ":memory:", "-c", script]) == 1
    printed = capsys.readouterr()
    assert "source_prediction" in printed.out and "WITH earlier AS" in printed.err


@pytest.mark.skipif(sys.platform == "win32", reason="it has no /dev/stdin")
def test_a_query_reads_all_of_a_pipe():
    query = "SELECT sum(b) AS total FROM read_csv('/dev/stdin');"
    command = [sys.executable, "-m", "sqlmine", "run", ":memory:", "--csv", "-c", query]
    assert subprocess.run(command, input="a,b\n1,2\n3,4\n", capture_output=True, text=True).stdout == "total\n6\n"


def test_another_device_is_no_pipe(capsys):
    assert main(["run", ":memory:", "--csv", "-c", "SELECT '/dev/sda' AS disk, 1 AS disk"]) == 0
    assert capsys.readouterr().out == "disk,disk\n/dev/sda,1\n"
