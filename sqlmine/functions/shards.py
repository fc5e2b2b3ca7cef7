"""Cuts Parquet files into shards, which anyone who can open the files can read for themselves.

The caller's own statement lists the files, so its access settings decide what is read.
"""

import glob
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import pyarrow as pa

from sqlmine.catalog.cursor import QueryError
from sqlmine.data.columns import Columns
from sqlmine.errors import SqlmineError, shown
from sqlmine.functions.jobs import Bind, Feed
from sqlmine.sql import literal, quoted

_SHARD_CELLS, _FEWEST_SHARDS = 1 << 24, 16


class Slice(NamedTuple):
    path: str
    first: int
    rows: int
    whole: bool

    def sql(self, columns: Columns) -> str:
        """In the types that the files have together."""
        items = ", ".join(f"{quoted(column.name)}::{column.type} AS {quoted(column.name)}" for column in columns)
        file = f"{literal(glob.escape(self.path))}, hive_types_autocast = false"
        if self.whole:
            return f"SELECT {items} FROM read_parquet({file})"
        inside = f"file_row_number >= {self.first} AND file_row_number < {self.first + self.rows}"
        return f"SELECT {items} FROM read_parquet({file}, file_row_number = true) WHERE {inside}"


class Shard(NamedTuple):
    first: int  # its first row's number in the source
    slices: list[Slice]

    @property
    def rows(self) -> int:
        return sum(each.rows for each in self.slices)

    def sql(self, columns: Columns) -> str:
        return " UNION ALL ".join(each.sql(columns) for each in self.slices)

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except QueryError as error:
            message = str(error).split("\nLINE")[0].strip()
            own = message.partition("sqlmine: ")[2]
            raise SqlmineError(
                own or f"the shard that starts in {shown(self.slices[0].path)} failed. {message}"
            ) from None

    def require(self, rows: int) -> None:
        if rows != self.rows:
            raise SqlmineError(f"{shown(self.slices[0].path)} or a later file has changed meanwhile. Run it again.")


class Listing:
    """Learns a source's columns, its first row and its files, and reads no more."""

    columns: Columns
    zone = "UTC"

    def __init__(self, source: str) -> None:
        self._source, self.files = source, list[tuple[str, int]]()
        self.first_row: pa.StructArray | None = None

    @property
    def rows(self) -> int:
        return sum(rows for _, rows in self.files)

    def feed(self, row: str, bind: Bind) -> Feed:
        def bound(read: Columns, whole: Columns) -> dict[str, str]:
            self.columns = whole
            return bind(read, whole)

        numbered = f"SELECT *, row_number() OVER () AS place FROM parquet_file_metadata({literal(self._source)})"
        files = f"(SELECT to_json(list({{path: file_name, rows: num_rows}} ORDER BY place)) FROM ({numbered}))"
        first_row = f"FROM read_parquet({literal(self._source)}) LIMIT 1"
        return Feed(first_row, row, bound, self._take, facts=(files, "current_setting('TimeZone')"))

    def shards(self, size: int) -> list[Shard]:
        """Of `size` rows each, whichever files hold them."""
        shards, start = [Shard(first, []) for first in range(0, self.rows, size)], 0
        for path, rows in self.files:
            for shard in shards[start // size : -(-(start + rows) // size)] if rows else []:
                first, end = max(0, shard.first - start), min(rows, shard.first + size - start)
                shard.slices.append(Slice(path, first, end - first, end - first == rows))
            start += rows
        return shards

    def _take(self, _: int, batch: pa.StructArray, files: pa.Array, zone: pa.Array) -> None:
        self.first_row, self.zone = batch, zone[0].as_py()
        self.files = [(absolute(file["path"]), file["rows"]) for file in json.loads(files[0].as_py())]


def is_url(path: str) -> bool:
    return bool(re.match(r"\w{2,}://", path))


def absolute(path: str) -> str:
    """Workers have other current folders."""
    return path if is_url(path) else os.path.abspath(os.path.expanduser(path))


def shard_rows(rows: int, cells: int, multiple: int) -> int:
    """For rows of so many cells. It depends on the source alone, so the cluster's size changes no result."""
    return max(1, min(-(-rows // (_FEWEST_SHARDS * multiple)), _SHARD_CELLS // cells // multiple)) * multiple
