"""The recipes of docs/integrations.md, in the real tools."""

import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest
from support import ROOT, one, rows, run_python

import sqlmine
from sqlmine.hosts.python import session_of

PAGE = (ROOT / "docs" / "integrations.md").read_text("utf-8")
PROJECT = {
    "dbt_project.yml": "{name: shop, profile: shop}",
    "models/sources.yml": "sources: [{name: shop, schema: main, tables: [{name: customers}, {name: prospects}]}]",
    "models/live.sql": "-- depends_on: {{ ref('buyers') }}\nSELECT prospect_id, predict('buyers', p) FROM prospects p",
    "models/spend.sql": """{{ config(materialized='incremental') }}
        SELECT version FROM train_nn('spend', 'customers', target := 'yearly_spend', epochs := 1)""",
    "models/in_python.py": """
def model(dbt, session):
    dbt.ref("buyers")
    return session.sql("SELECT prospect_id, probability FROM predict('buyers', 'prospects')")""",
}


def blocks(languages):
    return re.findall(rf"^```(?:{languages})\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)


@pytest.fixture(autouse=True)
def shop(tmp_path, templates, monkeypatch):
    """A home with the demo shop, in which the tools report nothing to their makers."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
    for name in ("DBT_SEND_ANONYMOUS_USAGE_STATS", "PLOOMBER_STATS_ENABLED"):
        monkeypatch.setenv(name, "false")
    for name in ("DO_NOT_TRACK", "PLOOMBER_VERSION_CHECK_DISABLED"):
        monkeypatch.setenv(name, "1")
    shutil.copy(templates / "shop.duckdb", tmp_path)
    return tmp_path


def test_dbt_trains_once_a_run_then_scores_and_tests(shop):
    pytest.importorskip("dbt.adapters.duckdb")
    for name, text in (PROJECT | {text.split()[1]: text for text in blocks("yaml|jinja")}).items():
        (shop / name).parent.mkdir(exist_ok=True)
        (shop / name).write_text(text)
    output = run_python("from dbt.cli.main import dbtRunner\nfor step in ('run', 'build'): dbtRunner().invoke([step])")
    assert re.findall(r"PASS=(\d+) WARN=0 ERROR=0", output) == ["5", "6"], output
    assert not list(shop.glob("*.wal"))
    with sqlmine.connect("shop.duckdb") as con:
        assert rows(con, "SELECT name, max(version) FROM mining.models GROUP BY 1 ORDER BY 1") == [
            ("buyers", 2),
            ("spend", 2),
        ]
        assert one(con, "SELECT version FROM buyers") == 2
        expected = rows(con, "SELECT prospect_id, probability FROM predict('buyers', 'prospects')")
        assert rows(con, "FROM leads") == rows(con, "FROM in_python") == expected
        assert len(rows(con, "FROM live")) == len(expected) == 1000


def test_dbts_plugin_passes_its_cluster_on():
    plugin = pytest.importorskip("sqlmine.dbt").Plugin("sqlmine", {"cluster": "nonsense://"})
    with duckdb.connect("shop.duckdb") as con:
        plugin.configure_cursor(con)
        assert session_of(con).cluster._given == "nonsense://"


def test_sqlalchemy_registers_each_pooled_connection(shop):
    sqlalchemy = pytest.importorskip("sqlalchemy")
    pytest.importorskip("duckdb_engine")
    [recipe] = blocks("python")
    exec(recipe, names := {})
    assert names["price"] == pytest.approx(300, rel=0.05)

    engine, row = names["engine"], sqlalchemy.func.struct_pack(sqlalchemy.text("area := 100"))
    connections = [engine.connect() for _ in range(3)]
    with ThreadPoolExecutor(3) as pool:
        query = sqlalchemy.select(sqlalchemy.func.predict("prices", row))
        assert set(pool.map(lambda connection: connection.scalar(query), connections)) == {names["price"]}
    connections[0].exec_driver_sql("CALL retrain('prices')")
    for connection in connections:
        connection.close()  # which rolls back
    with engine.connect() as connection:
        assert connection.scalar(sqlalchemy.text("SELECT max(version) FROM mining.models")) == 2
    with pytest.raises(sqlmine.SqlmineError, match="connect event"):
        sqlmine.register(engine)
    engine.dispose()
    assert not list(shop.glob("*.wal"))


def test_a_notebook_trains_from_a_frame_and_from_sql_cells_and_can_be_interrupted():
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    pytest.importorskip("sql", reason="JupySQL is not installed")
    interrupted = """
import os, signal, threading
con = sqlmine.connect()
threading.Timer(3, os.kill, [os.getpid(), signal.SIGINT]).start()  # which is what the button does
try:
    con.sql("CALL train_nn('m', 'young', target := 'age', epochs := 1000000, early_stopping := false)")
except BaseException:
    print("stopped with", con.execute("SELECT count(*) FROM mining.models").fetchall(), "and", len(scored))"""
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, [*blocks("ipython"), interrupted])))
    nbclient.NotebookClient(notebook, timeout=600).execute()
    *_, trained, evaluated, stopped = (str(cell.outputs) for cell in notebook.cells)
    assert "classification" in trained and "average_precision" in evaluated
    assert "Training m" in stopped and "stopped with [(0,)] and 1000" in stopped
    with duckdb.connect("shop.duckdb") as con:
        assert rows(con, "SELECT name, version FROM mining.models ORDER BY 1") == [("buyers", 1), ("young", 1)]
