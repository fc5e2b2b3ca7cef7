"""DuckDB's access settings bind every function, and locking them stops none."""

import os
import shutil
from pathlib import Path

import duckdb
import pytest
from support import PEOPLE, one, refused, rows

import sqlmine
from sqlmine.functions.registry import FUNCTIONS
from sqlmine.learners import ALGORITHMS

SETUP = f"""
    CREATE TABLE people AS {PEOPLE};
    COPY people TO 'secret/rows.parquet'; COPY people TO 'secret/rows.csv'; COPY people TO 'open/rows.parquet';
    CALL train_tree('m', 'secret/rows.parquet', target := 'buys', max_depth := 2);
    CALL train_trend('s', 'secret/rows.csv', time := 'id', value := 'spend');
    CALL create_structure('base', 'secret/rows.csv'); CREATE VIEW seen AS FROM 'secret/rows.csv';
    COPY (FROM export_model('m')) TO 'secret/m.parquet'; COPY (FROM export_model('m')) TO 'open/m.parquet';
    EXPORT DATABASE 'secret/dump'"""
LOCK = "SET allowed_directories = ['open']; SET enable_external_access = false; SET lock_configuration = true;"
SERIES = "time := 'id', value := 'spend'"
OF_TASK = {
    "classification": "target := 'buys'",
    "regression": "target := 'spend', features := ['age']",
    "association": "basket := 'id', item := 'band'",
    "forecasting": SERIES,
}
# Each function's other arguments, around its source.
CALLS = {
    **{
        f"train_{name}": f"'n', {{}}, {OF_TASK.get(each.tasks[0], 'seed := 1')}" + ", shape := [2]" * bool(each.reads)
        for name, each in ALGORITHMS.items()
    },
    **dict.fromkeys(["predict", "evaluate", "confusion_matrix", "roc_curve", "lift_chart", "retrain"], "'m', {}"),
    **dict.fromkeys(["compare_models", "cross_validate", "check_data"], "'m', {}"),
    **dict.fromkeys(["series_tests", "series_acf", "series_decompose"], f"{{}}, {SERIES}"),
    **dict.fromkeys(["create_structure", "import_model"], "'n', {}"),
    "train_auto": "'n', {}, target := 'buys'",
    "tune": "'m', {}, grid := {{max_depth: [1]}}",
    "profit_chart": "'m', {}, population := 9, fixed_cost := 0, cost := 1, revenue := 2",
    "model_cases": "'m', {}, 1",
    "forecast": "'s', 2, source := {}",
    "backtest": "'s', {}, 2",
    "predict_files": "'m', {}, 'open/out'",
}
FORBIDDEN = [
    *(f"{name}({arguments.format(repr('secret/rows.parquet'))})" for name, arguments in CALLS.items()),
    *(
        f"train_tree('n', $${source}$$, target := 'buys', per := 'band')"
        for source in ["secret/*.csv", "read_csv('secret/rows.csv')", "FROM 'secret/rows.csv'", "seen", "base"]
    ),
    "predict('m', 'open/../secret/rows.csv')",
    "predict('m', 'open/link/rows.csv')",
    "retrain('m')",
    "cross_validate('m')",
    "import_model('n', 'secret/m.parquet')",
    "import_database('secret/dump')",
    "import_database('secret/dump/schema.sql')",
    *(f"predict_files('m', 'open/rows.parquet', '{to}')" for to in ["new", "new.parquet", "open/link/new"]),
]
ALLOWED = """
    SELECT version FROM train_tree('n', 'open/rows.parquet', target := 'buys');
    SELECT version FROM import_model('n', 'open/m.parquet'); SELECT version FROM publish_model('n');
    SELECT rows FROM predict_files('n', 'open/rows.parquet', 'open/out'); SELECT count(*) FROM drop_model('n');"""


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("access")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        os.mkdir("secret")
        os.mkdir("open")
        os.symlink("../secret", "open/link")
        with sqlmine.connect("shop.duckdb") as con:
            con.execute(SETUP)
    return folder


@pytest.fixture(autouse=True)
def folder(prepared, tmp_path, monkeypatch):
    """A copy of the files, of which none may change but the database and those in `open`."""

    def others():
        found = (path for path in Path().rglob("*") if path.parts[0] not in ("open", "shop.duckdb"))
        return {path: path.stat().st_mtime_ns for path in found}

    monkeypatch.chdir(shutil.copytree(prepared, tmp_path / "work", symlinks=True))
    before = others()
    yield
    assert others() == before


def test_every_function_that_takes_a_source_is_tried():
    taking = {each.name for each in FUNCTIONS if "source" in (*each.parameters, *(o.name for o in each.options))}
    assert taking - set(CALLS) == {"model_sql"}  # which only writes the name into its answer


def test_no_function_gets_past_the_settings_and_none_needs_to():
    with sqlmine.connect("shop.duckdb") as con:
        con.execute(LOCK)
        for call in FORBIDDEN:
            with pytest.raises(duckdb.Error, match="Permission Error"):
                rows(con, f"FROM {call}")
                pytest.fail(call)
        with sqlmine.register(con.cursor()) as cursor:
            assert [one(cursor, sql) for sql in ALLOWED.split(";")[:-1]] == [1, 2, 2, 600, 2]
        assert "secret/rows.csv" in one(con, "FROM model_sql('m', 'secret/rows.csv')")


def test_a_connection_that_is_locked_from_the_start_reports_without_the_files():
    with sqlmine.connect("shop.duckdb", config={"enable_external_access": False, "lock_configuration": True}) as con:
        assert "income" in sqlmine.report(con, "m")
        with pytest.raises((duckdb.Error, sqlmine.SqlmineError), match="Permission Error"):
            sqlmine.report(con, "m", source="secret/rows.csv")
        with refused("Permission Error"):
            con.execute("CALL import_database('secret/dump')")


def test_the_same_holds_in_the_shell(in_shell):
    calls = [call for call in FORBIDDEN if call.startswith("train_tree") or not call.startswith("train_")]
    done = in_shell("shop.duckdb", "\n".join([LOCK, *(f"FROM {call};" for call in calls), ALLOWED]))
    assert done.stderr.count("Permission Error") == len(calls), done.stderr
    assert done.stdout.split() == ["1", "2", "2", "600", "2"]
