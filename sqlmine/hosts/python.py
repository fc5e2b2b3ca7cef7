"""The host for DuckDB's Python client."""

import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import duckdb
import pyarrow as pa

from sqlmine.catalog.cursor import NEW_ROWS, query_error
from sqlmine.errors import SqlmineError
from sqlmine.functions.macros import macro_definitions
from sqlmine.functions.session import Instance, Session, new_token
from sqlmine.functions.udfs import UDFS

# Nothing here may keep a connection alive: it would keep the file's lock and its WAL.
_sessions: weakref.WeakKeyDictionary[duckdb.DuckDBPyConnection, Session] = weakref.WeakKeyDictionary()
_instances: weakref.WeakValueDictionary[int, Instance] = weakref.WeakValueDictionary()
_instance_udfs: list[Callable[[], int]] = []  # DuckDB keeps no reference to them
_registering = threading.Lock()


def connect(*arguments: Any, **options: Any) -> duckdb.DuckDBPyConnection:
    """Open a DuckDB connection that has sqlmine's functions. Takes the arguments of `duckdb.connect`."""
    return register(duckdb.connect(*arguments, **options))


def register(connection: duckdb.DuckDBPyConnection) -> duckdb.DuckDBPyConnection:
    """Add sqlmine's functions to a connection or cursor, and return it. A second call does nothing."""
    with _registering:
        if connection in _sessions:
            return connection
        ask = "SELECT txid_current(), current_database()"
        [(transaction, database)], [(next_transaction, _)] = (connection.execute(ask).fetchall() for _ in range(2))
        if transaction == next_transaction:
            raise SqlmineError(
                "the functions cannot be registered inside a transaction. Register before BEGIN, or COMMIT first."
            )
        weak = weakref.proxy(connection)
        session = Session(_instance_of(connection), lambda: _Cursor(weak.cursor()), lambda: weak.interrupt())
        # Now and not at the first training: a transaction that began before the tables existed could not read them.
        session.catalog.create_tables(database)
        connection.execute(macro_definitions(session.token))
        _sessions[connection] = session
    return connection


def _instance_of(connection: duckdb.DuckDBPyConnection) -> Instance:
    """UDFs belong to the database instance, so the first of its connections adds them, with one that names it."""
    try:
        [(token,)] = connection.execute("SELECT sqlmine_instance()").fetchall()
    except duckdb.CatalogException:
        token = new_token()
        _instance_udfs.append(lambda: token)
        for udf in UDFS:
            connection.create_function(  # type: ignore[call-overload]
                udf.name,
                udf.call,
                udf.parameters,
                udf.result,
                type="native" if udf.parameters else "arrow",
                null_handling="special",
                side_effects=not udf.pure,
            )
        connection.create_function("sqlmine_instance", _instance_udfs[-1], [], "BIGINT")
    return _instances.setdefault(token, Instance())


class _Cursor:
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
    try:
        yield
    except duckdb.Error as error:
        kind = type(query_error(str(error)))
        raise type(kind.__name__, (kind, type(error)), {})(str(error)) from error  # catalog.names catches DuckDB's
