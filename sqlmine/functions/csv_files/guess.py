"""What DuckDB guesses about a CSV file, beside the file's first rows as text."""

from copy import copy
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sqlmine.catalog.cursor import Cursor
from sqlmine.data import arrow
from sqlmine.data.sheet import Sheet
from sqlmine.data.surplus import Surplus
from sqlmine.functions.sources import CsvCall
from sqlmine.sql import literal, quoted

SAMPLE_ROWS, _SAMPLE_CELLS = 20_480, 20_000_000  # DuckDB looks at as many rows
_SAMPLE_FILES, _SNIFFED_FILES = 100, 10  # DuckDB takes its types from the first ten
EVERY_ROW = {"sample_size": "-1"}
_DIALECT = {  # each option of read_csv, and its column in sniff_csv
    "delim": "Delimiter",
    "quote": "Quote",
    "escape": "Escape",
    "new_line": "NewLineDelimiter",
    "comment": "Comment",
    "dateformat": "DateFormat",
    "timestampformat": "TimestampFormat",
}


class Sniffed:
    def __init__(self, row: dict[str, Any]) -> None:
        self.dialect = {option: row[key].replace("(empty)", "") for option, key in _DIALECT.items() if row[key]}
        self.types: dict[str, str] = {column["name"]: column["type"] for column in row["Columns"]}
        self.skipped, self.has_header = int(row["SkipRows"]), bool(row["HasHeader"])


class Guess:
    """Of `many` files, the first is sniffed for all."""

    def __init__(self, cursor: Cursor, call: CsvCall, files: list[str]) -> None:
        self.cursor, self.call, self.given, self._files, self._first = cursor, call, call.options, files, files[0]
        self.many, self.sniffs_every_row = len(files) > 1, EVERY_ROW.items() <= self.given.items()
        self.sniffed = self.sniff({})
        self.names = list(self.sniffed.types)
        self._most = min(SAMPLE_ROWS, _SAMPLE_CELLS // len(self.names))
        columns, start = self.texts(self._most + 1), int(self.sniffed.has_header)
        header = [column[0].as_py() for column in columns] if start and len(columns[0]) else None
        self.sheet = Sheet(header, [column[start:] for column in columns], list(self.sniffed.types.values()))
        self.ends = [len(columns[0]) - start] * (len(columns[0]) <= self._most)  # of the files that the sheet holds
        self.whole = bool(self.ends) and not self.many  # every row is in the sheet

    @property
    def is_empty(self) -> bool:
        """Whether the first file has not even a header."""
        return not (len(self.sheet.columns[0]) or self.sniffed.has_header or "header" in self.given)

    @cached_property
    def surplus(self) -> Surplus:
        return Surplus(self.sheet, self.ends, self.value("decimal_separator"))

    def read_on(self, to_the_end: bool) -> None:
        """Fills the sheet from the later files, or with all the rows if they fit."""
        if self.whole or not (self.ends or to_the_end):
            return
        most = _SAMPLE_CELLS // len(self.names) if to_the_end else self._most
        files = len(self._files) if to_the_end else _SAMPLE_FILES
        named = {"filename": "'sqlmine_file'", "header": str(self.sniffed.has_header)}
        scan = self._as_text(named)
        if self.many:
            as_text = {"types": struct_of(dict.fromkeys(self.names, "VARCHAR"))}
            scan = self.scan_all(self.sniffed, named | as_text, files)
        if to_the_end and self.cursor.run(f"SELECT 1 FROM {scan} LIMIT 1 OFFSET {most}"):
            return
        *columns, places = self._first_rows(scan, most, "hash(sqlmine_file)")
        self.whole = len(places) < most + to_the_end and files >= len(self._files)
        self.ends = [*(np.flatnonzero(np.diff(places)) + 1).tolist(), *[len(places)] * self.whole]
        self.sheet = Sheet(self.sheet.header, columns, list(self.retyped({}).types.values()))
        vars(self).pop("surplus", None)

    def sniff(self, options: dict[str, str]) -> Sniffed:
        call = CsvCall(self._first, self.given | options)
        return Sniffed(self.cursor.read(f"FROM {call.sql('sniff_csv')}").to_pylist()[0])

    def retyped(self, options: dict[str, str]) -> Sniffed:
        """The same lines and columns, with the types that all the files and some more options give them."""
        same = {"skip": str(self.sniffed.skipped), "header": str(self.sniffed.has_header)}
        same["delim"] = literal(self.sniffed.dialect["delim"])
        sniffed = self.sniff(same | options) if options else copy(self.sniffed)
        sniffed.types = dict(zip(self.names, sniffed.types.values(), strict=False))
        if self.many:
            count = len(self._files) if self.sniffs_every_row else max(_SNIFFED_FILES, len(self.ends) + 1)
            call = self.call.adding({"union_by_name": "true", "header": same["header"]} | options)
            described = self.cursor.run(f"DESCRIBE FROM {call.sql(files=self._files[:count])}")
            sniffed.types |= {name: kind for name, kind, *_ in described if name in sniffed.types}
        return sniffed if len(sniffed.types) == len(self.names) else self.sniffed

    def scan_all(self, sniffed: Sniffed, options: dict[str, str], most: int | None = None) -> str:
        """The call that reads many files. Their columns may come in any order, but their dates may not."""
        formats = {o: literal(f) for o, f in sniffed.dialect.items() if "format" in o and not f.startswith("%Y")}
        call = self.call.adding(formats | {"header": str(sniffed.has_header), "files_to_sniff": "1"} | options)
        return call.sql(files=self._files[:most])

    def scan(self, sniffed: Sniffed, options: dict[str, str]) -> str:
        """The call that reads the first file without guessing again."""
        fixed = {option: literal(value) for option, value in sniffed.dialect.items()}
        fixed |= {"skip": str(sniffed.skipped), "header": str(sniffed.has_header), "auto_detect": "false"}
        fixed |= {name: value for name, value in self.given.items() if name not in ("names", "types", "all_varchar")}
        return CsvCall(self._first, fixed | {"columns": struct_of(sniffed.types)} | options).sql()

    def texts(self, rows: int, **options: str) -> list[pa.Array]:
        """The first rows of each column, the header among them."""
        return self._first_rows(self._as_text({"header": "false"} | options), rows)

    def _as_text(self, options: dict[str, str]) -> str:
        return self.scan(self.sniffed, {"columns": struct_of(dict.fromkeys(self.names, "VARCHAR"))} | options)

    def _first_rows(self, scan: str, rows: int, *more: str) -> list[pa.Array]:
        # Where preserve_insertion_order is off, only numbering keeps several threads from giving any rows.
        items = ", ".join(["row_number() OVER ()", *map(quoted, self.names), *more])
        table = self.cursor.read(f"SELECT {items} FROM {scan} LIMIT {rows}")
        return [arrow.plain(column.combine_chunks()) for column in table.columns[1:]]

    def value(self, option: str) -> Any:
        """Of an option that the user gave, or else ''."""
        return self.cursor.run(f"SELECT {self.given[option]}")[0][0] if option in self.given else ""

    def without_padding(self) -> Guess:
        """A space that follows every separator is part of it."""
        columns = self.sheet.columns[1:]
        padded = columns and all(not each.null_count and pc.all(pc.starts_with(each, " ")).as_py() for each in columns)
        if not (padded and self.whole) or "delim" in self.given:
            return self
        spaced = self.call.adding({"delim": literal(self.sniffed.dialect["delim"] + " ")})
        other = Guess(self.cursor, spaced, self._files)
        return other if other.names == self.names else self


def struct_of(types: dict[str, str]) -> str:
    return "{" + ", ".join(f"{literal(name)}: {literal(kind)}" for name, kind in types.items()) + "}"
