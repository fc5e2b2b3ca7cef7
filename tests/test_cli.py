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
