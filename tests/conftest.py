import gc
import os
import subprocess
import sys
from collections import defaultdict
from itertools import count

import duckdb
import pytest
from hypothesis import HealthCheck, settings
from support import PEOPLE, require_shell, rows

import sqlmine
from sqlmine.catalog.cache import ModelCache
from sqlmine.cli.demo import BUILD
from sqlmine.hosts.python import session_of
from sqlmine.sql import literal, quoted

gc.set_threshold(100_000, 20, 50)  # by default, compiling spends much of its time in the collector
settings.register_profile(
    "quick", max_examples=25, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")

# All that a test could leave on a connection outside its database, with the statement that undoes it.
STATE = """
    SELECT 'RESET', name, value FROM duckdb_settings() WHERE name NOT IN ('search_path', 'schema')
    UNION ALL SELECT 'DETACH', database_name, NULL FROM duckdb_databases()
    UNION ALL SELECT 'DROP TABLE', table_name, NULL FROM duckdb_tables() WHERE temporary
    UNION ALL SELECT 'DROP VIEW', view_name, NULL FROM duckdb_views() WHERE temporary AND NOT internal
    UNION ALL SELECT 'RESET VARIABLE', name, NULL FROM duckdb_variables()
    UNION ALL SELECT 'DEALLOCATE', name, NULL FROM duckdb_prepared_statements()"""
EMPTYING = """
    BEGIN; ROLLBACK; ATTACH ':memory:' AS spare; USE spare; DETACH memory;
    ATTACH ':memory:' AS memory; USE memory; DETACH spare"""


@pytest.fixture(scope="session")
def templates(tmp_path_factory):
    """Copying a database takes a fraction of the time that making its tables does."""
    folder = tmp_path_factory.mktemp("templates")
    sqlmine.connect(folder / "blank.duckdb").close()
    with duckdb.connect(folder / "shop.duckdb") as connection:
        connection.execute(BUILD.read_text("utf-8"))
    return folder


def copying(template, part=""):
    attach = f"ATTACH {literal(str(template))} AS template (READ_ONLY)"
    return f"{attach}; COPY FROM DATABASE template TO memory {part}; DETACH template"


@pytest.fixture(scope="module")
def idle():
    """Registering takes longer than most tests, so a file's tests share a connection while it can be restored."""
    connections = []
    yield connections
    for connection, _ in connections:
        connection.close()


def restored(connection, state):
    if changes := set(rows(connection.execute(EMPTYING), STATE)) - state:
        connection.execute("; ".join(f"{undo} {quoted(name)}" for undo, name, _ in changes))
    return not changes or set(rows(connection, STATE)) == state


@pytest.fixture
def con(idle, templates):
    """A connection to a new database."""
    connection, state = idle.pop() if idle else (new := sqlmine.connect(), set(rows(new, STATE)))
    yield connection
    try:
        if restored(connection, state):
            connection.execute(copying(templates / "blank.duckdb", "(SCHEMA)"))
            session_of(connection).instance.models = ModelCache()
            return idle.append((connection, state))
    except duckdb.Error:
        pass
    return connection.close()


@pytest.fixture
def people(con):
    """A connection with the table `people`."""
    return con.execute(f"CREATE TABLE people AS {PEOPLE}")


@pytest.fixture
def demo_shop(con, templates):
    """A connection with the tables that demo_db/build.sql makes."""
    return con.execute(copying(templates / "shop.duckdb"))


@pytest.fixture
def in_shell(tmp_path_factory):
    """Runs a script in `sqlmine shell`."""
    require_shell()
    command = [sys.executable, "-m", "sqlmine", "shell", "-no-init", "-list", "-noheader"]
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path_factory.getbasetemp()), "DUCKDB_AGENT_MODE": "0"}
    return lambda database, script: subprocess.run(
        [*command, database], input=script, capture_output=True, text=True, env=environment, timeout=300
    )


def pytest_addoption(parser):
    parser.addoption("--soak", action="store_true", help="run every case, and kills, threads and leaks at full size")


def pytest_collection_modifyitems(config, items):
    """The suite must be quick. With --soak, nothing is left out."""
    turns = defaultdict(count)

    def wanted(item):
        thinned = item.get_closest_marker("one_in")
        return not item.get_closest_marker("soak") and not (thinned and next(turns[item.function]) % thinned.args[0])

    if not config.getoption("--soak"):
        items[:] = filter(wanted, items)


@pytest.fixture
def soak(request):
    return request.config.getoption("--soak")
