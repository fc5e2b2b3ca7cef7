"""The catalog's own transactions. They run on a cursor, beside the statement that needs them."""

import threading
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import closing, contextmanager
from typing import Any

import pyarrow as pa

from sqlmine.catalog.cursor import NEW_ROWS, Cursor, MismatchError, MissingError, OpenCursor, QueryError
from sqlmine.catalog.schema import ALL_TABLES, definition, rows_of
from sqlmine.errors import DamagedError, SqlmineError, shown
from sqlmine.forms.stored import Table
from sqlmine.sql import literal, quoted

WRITE_DEADLINE = 15.0  # seconds
_WAITS = 10
BEGIN_READING = "BEGIN TRANSACTION READ ONLY"  # only this kind can start while a FORCE CHECKPOINT waits


class Transaction:
    """One snapshot of one database's `mining` tables."""

    def __init__(self, cursor: Cursor, database: str) -> None:
        self.database, self._cursor = database, cursor

    def on(self, database: str) -> Transaction:
        return Transaction(self._cursor, database)

    def run(self, sql: str, *parameters: Any) -> list[Any]:
        return self._cursor.run(sql, parameters)

    def read(self, table: Table, model_id: str) -> pa.Table:
        if table.optional and any(missing.name == table.name for missing in self.missing_tables()):
            return table.schema.empty_table()
        try:
            return conformed(self._cursor.read(rows_of(self.database, table, model_id)), table)
        except (MissingError, MismatchError) as error:
            raise DamagedError(f"mining.{table.name} cannot be read ({str(error).splitlines()[0]})") from error

    def append(self, table: str, rows: pa.Table, model_id: str) -> None:
        target = quoted(self.database, "mining", table)
        owned = f"SELECT *, {literal(model_id)}::UUID AS model_id FROM {NEW_ROWS}"
        self._cursor.insert(f"INSERT INTO {target} BY NAME {owned}", rows)

    def missing_tables(self) -> list[Table]:
        here = f"database_name = {literal(self.database)} AND schema_name ILIKE 'mining'"  # a parameter loads pandas
        present = {name for (name,) in self.run(f"SELECT lower(table_name) FROM duckdb_tables() WHERE {here}")}
        return [table for table in ALL_TABLES if table.name not in present]


def conformed(rows: pa.Table, table: Table) -> pa.Table:
    """Undo whatever DuckDB's Arrow settings did to the types."""

    def conform(array: pa.Array, wanted: pa.DataType) -> pa.Array:
        if isinstance(array, pa.ExtensionArray):
            array = array.storage
        if pa.types.is_list(wanted) and array.type != wanted:  # a plain cast of a list view loses its last row
            ends = array.value_lengths().fill_null(0).to_numpy().cumsum()
            items = conform(array.flatten(), wanted.value_type)
            return pa.ListArray.from_arrays(
                pa.concat_arrays([pa.array([0]), pa.array(ends, pa.int64())]), items, mask=array.is_null()
            )
        return array.cast(wanted)

    return pa.table([conform(rows[name].combine_chunks(), kind) for name, kind in table.columns.items()], table.schema)


@contextmanager
def reading(open_cursor: OpenCursor, database: str = "") -> Iterator[Transaction]:
    with closing(open_cursor()) as cursor:
        cursor.run(BEGIN_READING)
        yield Transaction(cursor, database)


@contextmanager
def writing(open_cursor: OpenCursor, database: str, lock: threading.Lock) -> Iterator[Transaction]:
    """Commits if the block ends well. `lock` makes writers take turns, so that no two pick the same version."""
    with lock:
        try:
            with closing(_begun(open_cursor(), database)) as cursor:
                transaction = Transaction(cursor, database)
                if missing := transaction.missing_tables():
                    schema = f"CREATE SCHEMA IF NOT EXISTS {quoted(database, 'mining')}"
                    transaction.run("; ".join([schema, *(definition(database, table) for table in missing)]))
                yield transaction
                cursor.run("COMMIT")
        except QueryError as error:
            raise SqlmineError(f"the mining tables of {shown(database)} could not be changed: {error}") from error


def _begun(cursor: Cursor, database: str) -> Cursor:
    """Start a transaction, or give up: a FORCE CHECKPOINT blocks new ones while it waits for the caller's to end."""
    begun: Future[object] = Future()

    def begin() -> None:
        try:
            begun.set_result(cursor.run(f"USE {quoted(database)}; BEGIN; SELECT txid_current()"))
        except QueryError as error:
            cursor.close()
            begun.set_exception(error)

    threading.Thread(target=begin, daemon=True).start()
    # In several waits, of which a suspended process loses only one.
    if not any(wait([begun], WRITE_DEADLINE / _WAITS).done for _ in range(_WAITS)):
        begun.add_done_callback(lambda _: cursor.close())
        raise SqlmineError(
            f"the database {shown(database)} allowed no new transaction for {WRITE_DEADLINE:g} seconds, so nothing "
            "was changed. Another connection's FORCE CHECKPOINT may be waiting: let it finish, then try again."
        )
    begun.result()
    return cursor
