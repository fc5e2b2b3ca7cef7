"""Cuts Parquet files into shards, which anyone who can open the files can read for themselves.

The caller's own statement lists the files, so its access settings decide what is read.
"""

import glob
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from sqlmine.catalog.cursor import Cursor, QueryError
from sqlmine.data.columns import Columns, folded
from sqlmine.errors import SqlmineError, shown
from sqlmine.functions.jobs import Bind, Feed
from sqlmine.sql import literal, quoted

_SHARD_CELLS, _FEWEST_SHARDS = 1 << 24, 16
_ROW_NUMBER = "file_row_number"
_PARTITION = re.compile(r"(?:^|[/\\])([^/\\=?\n]+)=[^/\\=?\n]*(?=[/\\])")  # a folder, as DuckDB reads it


class File(NamedTuple):
    path: str
    rows: int
    size: int  # in bytes, by which a change shows
    folders: str  # options that say which columns its folders give, since that depends on all the source's files
    numbered: bool  # whether it has a column with the name of DuckDB's own row numbers


class Slice(NamedTuple):
    file: File
    first: int
    rows: int

    def sql(self, columns: Columns) -> str:
        """In the types that the files have together. The alias names the file if it lacks a column."""
        file = self.file
        items = ", ".join(f"{quoted(file.path, name)}::{kind} AS {quoted(name)}" for name, kind, _ in columns)
        options, condition = file.folders, ""
        inside = f"BETWEEN {self.first} AND {self.first + self.rows - 1}"
        if self.rows < file.rows and file.numbered:
            condition = f"QUALIFY row_number() OVER () - 1 {inside}"
        elif self.rows < file.rows:
            options, condition = f"{options}, {_ROW_NUMBER} = true", f"WHERE {_ROW_NUMBER} {inside}"
        return f"SELECT {items} FROM read_parquet({file_literal(file.path)}, {options}) {quoted(file.path)} {condition}"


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
                own or f"the shard that starts in {shown(self.slices[0].file.path)} failed. {message}"
            ) from None

    def require(self, cursor: Cursor, rows: int) -> None:
        """That the rows which were read are those that were listed."""
        files = [each.file for each in self.slices]
        paths = ", ".join(file_literal(file.path) for file in files)
        sizes = cursor.run(f"SELECT file_size_bytes FROM parquet_file_metadata([{paths}])")
        if rows != self.rows or sorted(sizes) != sorted((file.size,) for file in files):
            raise SqlmineError(
                f"{shown(os.path.basename(files[0].path))} or a later file has changed meanwhile. Run it again."
            )


class Listing:
    """Learns a source's columns, its first row and its files, and reads no more."""

    columns: Columns
    zone = "UTC"

    def __init__(self, source: str) -> None:
        self._source, self.files = source, list[File]()
        self.first_row: pa.StructArray | None = None

    @property
    def rows(self) -> int:
        return sum(file.rows for file in self.files)

    def feed(self, row: str, bind: Bind) -> Feed:
        def bound(read: Columns, whole: Columns) -> dict[str, str]:
            self.columns = whole
            return bind(read, whole)

        numbered = f"SELECT *, row_number() OVER () AS place FROM parquet_file_metadata({literal(self._source)})"
        facts = "{'path': file_name, 'rows': num_rows, 'size': file_size_bytes}"
        files = f"(SELECT to_json(list({facts} ORDER BY place ASC)) FROM ({numbered}))"
        first_row = f"FROM read_parquet({literal(self._source)}) LIMIT 1"
        return Feed(first_row, row, bound, self._take, facts=(files, "current_setting('TimeZone')"))

    def shards(self, size: int) -> list[Shard]:
        """Of `size` rows each, whichever files hold them."""
        shards, start = [Shard(first, []) for first in range(0, self.rows, size)], 0
        for file in self.files:
            for shard in shards[start // size : -(-(start + file.rows) // size)] if file.rows else []:
                first, end = max(0, shard.first - start), min(file.rows, shard.first + size - start)
                shard.slices.append(Slice(file, first, end - first))
            start += file.rows
        return shards

    def _take(self, _: int, batch: pa.StructArray, files: pa.Array, zone: pa.Array) -> None:
        self.first_row, self.zone = batch, zone[0].as_py()
        found, names = json.loads(files[0].as_py()), {folded(column.name) for column in self.columns}
        paths = [file["path"] for file in found]
        folders, numbered = _folder_options(paths, self.columns), _ROW_NUMBER in names
        self.files = [File(absolute(f["path"]), f["rows"], f["size"], folders, numbered) for f in found]


def _folder_options(paths: list[str], columns: Columns) -> str:
    """DuckDB takes columns from folders such as year=2024, if all the paths as it was given them have the same."""
    keys = _PARTITION.findall(paths[0])
    if not keys or any(set(_PARTITION.findall(path)) != set(keys) for path in paths):
        return "hive_partitioning = false"
    for key in _PARTITION.findall(absolute(paths[0]))[: -len(keys)]:
        if columns.find(key):
            raise SqlmineError(
                f"the current folder's path would hide the column {shown(key)}. Give the source as an absolute path."
            )
    types = ", ".join(f"{literal(key)}: {literal(c.type)}" for key in dict.fromkeys(keys) if (c := columns.find(key)))
    return "hive_partitioning = true, hive_types_autocast = false" + f", hive_types = {{{types}}}" * bool(types)


def file_literal(path: str) -> str:
    """SQL for this one file, whatever its name."""
    return literal(glob.escape(path))


def is_url(path: str) -> bool:
    return bool(re.match(r"\w{2,}://", path))


def absolute(path: str) -> str:
    """Workers have other current folders. A `..` stays, since after a link it leads elsewhere than it seems to."""
    return path if is_url(path) else str(Path(os.path.expanduser(path)).absolute())


def shard_rows(rows: int, cells: int, multiple: int) -> int:
    """For rows of so many cells. It depends on the source alone, so the cluster's size changes no result."""
    return max(1, min(-(-rows // (_FEWEST_SHARDS * multiple)), _SHARD_CELLS // cells // multiple)) * multiple
