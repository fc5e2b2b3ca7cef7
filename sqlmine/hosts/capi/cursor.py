"""The catalog's cursors, through the C API."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from ctypes import byref, c_void_p
from queue import Empty, LifoQueue
from typing import Any

import pyarrow as pa

from sqlmine.catalog.cursor import NEW_ROWS, QueryError
from sqlmine.hosts.capi.api import Result, api, destroy, owned, pointers, refusal, texts
from sqlmine.hosts.capi.chunks import Converter, column_types

_CONNECTIONS = 16
_PATIENCE = 15.0  # seconds
_CHUNK_ROWS = 2048


class Pool:
    """An extension can connect only while it loads, so it opens then all the connections that it will ever need."""

    def __init__(self, database: int) -> None:
        def connect() -> c_void_p:
            if api.connect(database, byref(connection := c_void_p())):
                raise refusal(None)
            return connection

        self.converter, self.closed = Converter(connect()), False
        self._idle: LifoQueue[c_void_p] = LifoQueue()
        for _ in range(_CONNECTIONS):
            self._idle.put(connect())

    def cursor(self) -> Cursor:
        with suppress(Empty):
            if not self.closed:
                return Cursor(self, self._idle.get(timeout=_PATIENCE))
        raise QueryError("no connection to the database is free")

    def take_back(self, connection: c_void_p) -> None:
        self._idle.put(connection)

    def close(self) -> None:
        """Each connection keeps the database open, with its lock and its WAL."""
        if not self.closed:
            self.closed = True
            with suppress(Empty):
                for _ in range(_CONNECTIONS):
                    api.disconnect(byref(self._idle.get(timeout=_PATIENCE)))
            self.converter.close()


class Cursor:
    def __init__(self, pool: Pool, connection: c_void_p) -> None:
        self._pool, self._converter = pool, pool.converter
        self.connection = connection

    def run(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        columns = self.read(sql, parameters).columns
        return list(zip(*(column.to_pylist(maps_as_pydicts="strict") for column in columns), strict=True))

    def read(self, sql: str, parameters: Sequence[Any] = ()) -> pa.Table:
        with self._result(sql, parameters) as result, _result_types(result) as types:
            names = [api.column_name(byref(result), column).decode() for column in range(len(types))]
            schema, batches = self._converter.schema(types, names), []
            while chunk := api.fetch_chunk(result):
                with owned(api.destroy_data_chunk, chunk):
                    batches.append(self._converter.batch(chunk, schema))
            if error := api.result_error(byref(result)):
                raise refusal(error)
            return pa.Table.from_batches(batches, schema)

    @contextmanager
    def types(self, names: list[str]) -> Iterator[list[int]]:
        """DuckDB's types, from their names in SQL."""
        nulls = ", ".join(f"NULL::{name}" for name in names)
        with self._result(f"SELECT {nulls}") as result, _result_types(result) as types:
            yield types

    def insert(self, sql: str, rows: pa.Table) -> None:
        with owned(api.appender_destroy) as appender:
            for batch in rows.to_batches(_CHUNK_ROWS):
                with self._converter.chunk(batch) as chunk, column_types(chunk) as types:
                    columns = len(types), pointers(types), NEW_ROWS.encode(), texts(rows.column_names)
                    failed = not appender and api.appender_create_query(
                        self.connection, sql.encode(), *columns, byref(appender)
                    )
                    if failed or api.append_data_chunk(appender, chunk):
                        raise refusal(api.appender_error(appender))
            if appender and api.appender_close(appender):
                raise refusal(api.appender_error(appender))

    def close(self) -> None:
        if self.connection:
            # Whoever is next must not inherit a transaction, or a USE of a database that is detached by then.
            for undo in ("ROLLBACK", "RESET search_path"):
                with suppress(QueryError), self._result(undo):
                    pass
            connection, self.connection = self.connection, c_void_p()
            self._pool.take_back(connection)

    @contextmanager
    def _result(self, sql: str, parameters: Sequence[Any] = ()) -> Iterator[Result]:
        """Runs each statement, and gives the result of the last, which also gets the parameters."""
        with ExitStack() as held:
            held.callback(api.destroy_result, byref(result := Result()))
            if parameters or ";" in sql:
                self._execute_each(sql, parameters, result, held)
            elif api.query(self.connection, sql.encode(), byref(result)):  # which binds once, not twice
                raise refusal(api.result_error(byref(result)))
            yield result

    def _execute_each(self, sql: str, parameters: Sequence[Any], result: Result, held: ExitStack) -> None:
        statements = held.enter_context(owned(api.destroy_extracted))
        if not (count := api.extract_statements(self.connection, sql.encode(), byref(statements))):
            raise refusal(api.extract_statements_error(statements))
        for number in range(count):
            api.destroy_result(byref(result))
            prepared = held.enter_context(owned(api.destroy_prepare))
            if api.prepare_extracted_statement(self.connection, statements, number, byref(prepared)):
                raise refusal(api.prepare_error(prepared))
            for place, parameter in enumerate(parameters if number == count - 1 else (), 1):
                api.bind_value(prepared, place, _value(parameter, held))
            if api.execute_prepared(prepared, byref(result)):
                raise refusal(api.result_error(byref(result)))


@contextmanager
def _result_types(result: Result) -> Iterator[list[int]]:
    types = [api.column_logical_type(byref(result), column) for column in range(api.column_count(byref(result)))]
    try:
        yield types
    finally:
        destroy(api.destroy_logical_type, *types)


def _value(parameter: Any, held: ExitStack) -> int:
    match parameter:
        case None:
            value = api.create_null_value()
        case bool():
            value = api.create_bool(parameter)
        case int():
            value = api.create_int64(parameter)
        case float():
            value = api.create_double(parameter)
        case str():
            value = api.create_varchar_length(encoded := parameter.encode(), len(encoded))
        case _:
            items = [_value(item, held) for item in parameter]
            example = _value(next((item for item in parameter if item is not None), ""), held)
            value = api.create_list_value(api.get_value_type(example), pointers(items), len(items))
    held.callback(destroy, api.destroy_value, value)
    return value
