"""The host for DuckDB's Python client.

`import sqlmine` also runs inside the `duckdb` program, so the client is imported only when it is used.
"""

import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from sqlmine.catalog.cursor import NEW_ROWS, query_error
from sqlmine.errors import SqlmineError, shown
from sqlmine.functions.macros import macro_definitions
from sqlmine.functions.session import Instance, Session, new_token
from sqlmine.functions.udfs import UDFS, Udf

if TYPE_CHECKING:
    import duckdb

# Nothing here may keep a connection alive: it would keep the file's lock and its WAL.
_sessions: weakref.WeakKeyDictionary[duckdb.DuckDBPyConnection, Session] = weakref.WeakKeyDictionary()
_instances: weakref.WeakValueDictionary[int, Instance] = weakref.WeakValueDictionary()
_instance_udfs: list[Callable[[], int]] = []  # kept for the same reason as _CALLS
_registering = threading.Lock()
# Except the one behind `duckdb.sql`, which DuckDB keeps open anyway, though it lets its Python object go.
_default: list[duckdb.DuckDBPyConnection] = []


def _call_of(udf: Udf) -> Callable[..., Any]:
    def on_batch(*columns: pa.ChunkedArray) -> pa.Table:
        # The client would wrap an array in a table itself, far more slowly.
        return pa.Table.from_arrays([udf.call(*[column.chunk(0) for column in columns])], ["result"])

    return udf.call if udf.parameters else on_batch


# DuckDB keeps no reference of its own, and calling a freed function would crash the process.
_CALLS = {udf.name: _call_of(udf) for udf in UDFS}


def connect(*arguments: Any, cluster: Any = None, **options: Any) -> duckdb.DuckDBPyConnection:
    """Open a DuckDB connection that has sqlmine's functions. Takes the arguments of `duckdb.connect`."""
    import duckdb

    connection = duckdb.connect(*arguments, **options)
    _equip(connection, cluster)
    return connection


def register(connection: duckdb.DuckDBPyConnection, cluster: Any = None) -> duckdb.DuckDBPyConnection:
    """Add sqlmine's functions to a connection or cursor, and return it. A second call can only set the cluster.

    `cluster` is a Dask client or a scheduler's address, on which `distributed := true` runs.
    """
    import duckdb

    _equip(real := _unwrapped(connection), cluster)
    if real is duckdb.default_connection():
        _default[:] = [real]
    return connection


def _equip(connection: duckdb.DuckDBPyConnection, cluster: Any) -> None:
    session = session_of(connection)
    if cluster is not None:
        from sqlmine.hosts.cluster import DaskCluster

        session.cluster = DaskCluster(cluster)


def session_of(connection: duckdb.DuckDBPyConnection) -> Session:
    """Registers the connection if need be. For Python code that reads models by itself."""
    connection = _unwrapped(connection)
    with _registering:
        if connection in _sessions:
            return _sessions[connection]
        ask = "SELECT txid_current(), current_database()"
        [(transaction, database)], [(next_transaction, _)] = (connection.execute(ask).fetchall() for _ in range(2))
        if transaction == next_transaction:
            raise SqlmineError(
                "the functions cannot be registered inside a transaction. Register before BEGIN, or COMMIT first."
            )
        weak = weakref.proxy(connection)
        session = Session(_instance_of(connection), lambda: PythonCursor(weak.cursor()), lambda: weak.interrupt())
        # Now and not at the first training: a transaction that began before the tables existed could not read them.
        session.catalog.create_tables(database)
        connection.execute(macro_definitions(str(session.token)))
        _sessions[connection] = session
    return session


def _unwrapped(wrapper: Any) -> duckdb.DuckDBPyConnection:
    """SQLAlchemy's dialects and dbt wrap the connection, and pass on `execute`, which returns the real one."""
    import duckdb

    if isinstance(wrapper, duckdb.DuckDBPyConnection):
        return wrapper
    with suppress(Exception):
        if isinstance(connection := wrapper.execute("SELECT 1"), duckdb.DuckDBPyConnection):
            return connection
    raise SqlmineError(
        f"a DuckDB connection is needed, not {shown(type(wrapper).__name__)}. With SQLAlchemy, call register in "
        "the engine's connect event."
    )


def _instance_of(connection: duckdb.DuckDBPyConnection) -> Instance:
    """UDFs belong to the database instance, so the first of its connections adds them, with one that names it."""
    import duckdb

    try:
        [(token,)] = connection.execute("SELECT sqlmine_instance()").fetchall()
    except duckdb.CatalogException:
        token = new_token()
        _instance_udfs.append(lambda: token)
        for udf in UDFS:
            connection.create_function(  # type: ignore[call-overload]
                udf.name,
                _CALLS[udf.name],
                udf.parameters,
                udf.result,
                type="native" if udf.parameters else "arrow",
                null_handling="special",
                side_effects=not udf.pure,
            )
        connection.create_function("sqlmine_instance", _instance_udfs[-1], [], "BIGINT")
    return _instances.setdefault(token, Instance())


class PythonCursor:
    def __init__(self, cursor: duckdb.DuckDBPyConnection) -> None:
        self._cursor = cursor

    def run(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        with _query_errors():
            return self._cursor.execute(sql, parameters).fetchall()

    def read(self, sql: str) -> pa.Table:
        with _query_errors():
            return self._cursor.sql(sql).to_arrow_table()

    def insert(self, sql: str, rows: pa.Table) -> None:
        with _query_errors():
            self._cursor.register(NEW_ROWS, rows.__arrow_c_stream__()).execute(sql)

    def close(self) -> None:
        self._cursor.close()


@contextmanager
def _query_errors() -> Iterator[None]:
    import duckdb

    try:
        yield
    except duckdb.Error as error:
        raise query_error(str(error)) from error
