"""The little that the catalog needs of a connection to DuckDB. Each host provides it."""

import re
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import pyarrow as pa

NEW_ROWS = "sqlmine_rows"


class QueryError(Exception):
    """DuckDB refused a statement."""


class MissingError(QueryError):
    """A schema, table or function is not there."""


class MismatchError(QueryError):
    """A table's columns or values are not what the statement takes them for."""


def query_error(message: str) -> QueryError:
    """DuckDB's messages begin with their kind, which is all that its C API tells of some errors."""
    found = re.match(r'(?:\{"exception_type":")?(Catalog|Binder|Conversion)\b', message)  # see errors_as_json
    return (QueryError if not found else MissingError if found[1] == "Catalog" else MismatchError)(message)


class Cursor(Protocol):
    """A connection of its own to the caller's database. Its methods raise QueryError."""

    def run(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        """The rows of the last statement, as tuples. Parameters are text, numbers, flags, None, or lists of them."""

    def read(self, sql: str) -> pa.Table:
        """The rows of a SELECT."""

    def insert(self, sql: str, rows: pa.Table) -> None:
        """Run an INSERT that reads `rows` under the name NEW_ROWS."""

    def close(self) -> None:
        """Rolls back what was not committed. A second call does nothing."""


OpenCursor = Callable[[], Cursor]
