"""What DuckDB guesses about a CSV file, beside the file's first rows as text."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sqlmine.catalog.cursor import Cursor
from sqlmine.data import arrow, text
from sqlmine.data.sheet import Sheet
from sqlmine.functions.sources import CsvCall
from sqlmine.sql import literal, quoted

SAMPLE_ROWS, _SAMPLE_CELLS = 20_480, 20_000_000  # DuckDB looks at as many rows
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
    """Of `many` files, the first stands for all."""

    def __init__(self, cursor: Cursor, call: CsvCall, first: str, many: bool) -> None:
        self.cursor, self.call, self.many, self.given, self._first = cursor, call, many, call.options, first
        self.sniffed = self.sniff({})
        self.names = list(self.sniffed.types)
        most = min(SAMPLE_ROWS, _SAMPLE_CELLS // len(self.names))
        columns, start = self.texts(most + 1), int(self.sniffed.has_header)
        header = [column[0].as_py() for column in columns] if start and len(columns[0]) else None
        self.whole = len(columns[0]) <= most and not many  # every row is in the sheet
        self.sheet = Sheet(header, [column[start:] for column in columns], list(self.sniffed.types.values()))

    def sniff(self, options: dict[str, str]) -> Sniffed:
        call = CsvCall(self._first, self.given | options)
        return Sniffed(self.cursor.read(f"FROM {call.sql('sniff_csv')}").to_pylist()[0])

    def retyped(self, options: dict[str, str]) -> Sniffed:
        """The same lines and columns, with the types that some more options give them."""
        same = {"skip": str(self.sniffed.skipped), "header": str(self.sniffed.has_header)}
        sniffed = self.sniff(same | {"delim": literal(self.sniffed.dialect["delim"])} | options)
        sniffed.types = dict(zip(self.names, sniffed.types.values(), strict=False))
        return sniffed if len(sniffed.types) == len(self.names) else self.sniffed

    def scan(self, sniffed: Sniffed, options: dict[str, str]) -> str:
        """The call that reads the first file without guessing again."""
        fixed = {option: literal(value) for option, value in sniffed.dialect.items()}
        fixed |= {"skip": str(sniffed.skipped), "header": str(sniffed.has_header), "auto_detect": "false"}
        fixed |= {name: value for name, value in self.given.items() if name not in ("names", "types", "all_varchar")}
        return CsvCall(self._first, fixed | {"columns": struct_of(sniffed.types)} | options).sql()

    def texts(self, rows: int, **options: str) -> list[pa.Array]:
        """The first rows of each column, the header among them."""
        as_text = {"header": "false", "columns": struct_of(dict.fromkeys(self.names, "VARCHAR"))}
        # Where preserve_insertion_order is off, several threads would give any rows for the first.
        scan = self.scan(self.sniffed, as_text | {"parallel": "false"} | options)
        table = self.cursor.read(f"SELECT {', '.join(map(quoted, self.names))} FROM {scan} LIMIT {rows}")
        return [arrow.plain(column.combine_chunks()) for column in table.columns]

    def value(self, option: str) -> Any:
        """Of an option that the user gave, or else ''."""
        return self.cursor.run(f"SELECT {self.given[option]}")[0][0] if option in self.given else ""

    def numbers(self, texts: pa.Array) -> np.ndarray:
        for option, plain in (("thousands", ""), ("decimal_separator", ".")):
            texts = pc.replace_substring(texts, mark, plain) if (mark := self.value(option)) else texts
        return text.parse(texts, "number")[0]

    def without_padding(self) -> "Guess":
        """A space that follows every separator is part of it."""
        columns = self.sheet.columns[1:]
        padded = columns and all(not each.null_count and pc.all(pc.starts_with(each, " ")).as_py() for each in columns)
        if not (padded and self.whole) or "delim" in self.given:
            return self
        spaced = self.call.adding({"delim": literal(self.sniffed.dialect["delim"] + " ")})
        other = Guess(self.cursor, spaced, self._first, self.many)
        return other if other.names == self.names else self


def struct_of(types: dict[str, str]) -> str:
    return "{" + ", ".join(f"{literal(name)}: {literal(kind)}" for name, kind in types.items()) + "}"
