import gc

import duckdb
import pytest
from hypothesis import HealthCheck, settings
from support import PEOPLE, rows

import sqlmine
from sqlmine.catalog.cache import ModelCache
from sqlmine.hosts.python import session_of

gc.set_threshold(100_000, 20, 50)  # by default, compiling spends much of its time in the collector
settings.register_profile(
    "quick", max_examples=25, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")

# All that a test could leave on a connection outside its database.
STATE = """
    SELECT name, value FROM duckdb_settings() WHERE name NOT IN ('search_path', 'schema')
    UNION ALL SELECT database_name, NULL FROM duckdb_databases()
    UNION ALL SELECT table_name, NULL FROM duckdb_tables() WHERE temporary
    UNION ALL SELECT view_name, NULL FROM duckdb_views() WHERE temporary AND NOT internal
    UNION ALL SELECT name, NULL FROM duckdb_variables()
    UNION ALL SELECT name, NULL FROM duckdb_prepared_statements()
    ORDER BY ALL"""
EMPTYING = """
    BEGIN; ROLLBACK; ATTACH ':memory:' AS spare; USE spare; DETACH memory;
    ATTACH ':memory:' AS memory; USE memory; DETACH spare"""


@pytest.fixture(scope="module")
def idle():
    """Registering takes longer than most tests, so a file's tests share a connection while it stays as it was."""
    connections = []
    yield connections
    for connection, _ in connections:
        connection.close()


@pytest.fixture
def con(idle):
    """A connection to a new database."""
    connection, state = idle.pop() if idle else (new := sqlmine.connect(), rows(new, STATE))
    yield connection
    try:
        if rows(connection.execute(EMPTYING), STATE) == state:
            session = session_of(connection)
            session.catalog.create_tables("memory")
            session.instance.models = ModelCache()
            return idle.append((connection, state))
    except duckdb.Error:
        pass
    return connection.close()


@pytest.fixture
def people(con):
    """A connection with the table `people`."""
    return con.execute(f"CREATE TABLE people AS {PEOPLE}")
