"""A DuckDB of a cluster worker's own, through which it reads and writes its shards."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlmine.catalog.cursor import Cursor
from sqlmine.sql import literal


@contextmanager
def private_database(zone: str, with_functions: bool = False) -> Iterator[Cursor]:
    import duckdb

    from sqlmine.hosts.python import PythonCursor, connect

    with (connect if with_functions else duckdb.connect)(config={"threads": 1}) as connection:
        connection.execute(f"SET TimeZone = {literal(zone)}; SET enable_progress_bar = false")
        yield PythonCursor(connection)
