"""A CSV file as a source. DuckDB reads it, and what DuckDB guessed about it is checked against its first rows.

Where the guess is open to doubt, the message gives the source that settles it. Doubt about one column is raised by
the SQL that reads the column, so it stops only a statement that uses it.
"""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sqlmine.catalog.cursor import Cursor, QueryError
from sqlmine.catalog.transactions import BEGIN_READING
from sqlmine.data import arrow, notation, text
from sqlmine.data.sheet import TOTAL, Sheet
from sqlmine.errors import SqlmineError, listed, shown
from sqlmine.functions.session import SESSIONS, Statement
from sqlmine.functions.sources import CsvCall, csv_call, reader
from sqlmine.sql import literal, quoted

_SAMPLE_ROWS, _SAMPLE_CELLS = 20_480, 20_000_000  # DuckDB looks at as many rows
_MOST_BLANK_LINES = 10
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_DIALECT = {
    "delim": "Delimiter",
    "quote": "Quote",
    "escape": "Escape",
    "new_line": "NewLineDelimiter",
    "comment": "Comment",
    "dateformat": "DateFormat",
    "timestampformat": "TimestampFormat",
}

_Choices = dict[str, dict[str, str]]  # for each condition, the options that settle a doubt
_UTF16: _Choices = {"it is a spreadsheet's Unicode text": {"encoding": "'utf-16'"}}
_UNREADABLE: dict[str, tuple[str, _Choices]] = {  # by the words of DuckDB's own message
    "Invalid unicode": (
        "is not in UTF-8. Save it so, or name its encoding; most need DuckDB's encodings extension",
        {"it is in Latin-1": {"encoding": "'latin-1'"}, **_UTF16},
    ),
    "Error when sniffing": (
        "cannot be split into rows and columns",
        {
            **_UTF16,
            "its lines end in different ways, or it has stray quotes": {"strict_mode": "false"},
            "some lines are short": {"null_padding": "true"},
        },
    ),
}


class _Reading(NamedTuple):
    sql: str
    notes: list[str]


def rows(statement: Statement, source: str) -> str:
    """Planner."""
    return _reading(statement, source).sql


def notes_on(statement: Statement, source: object) -> list[str]:
    """What a source's file holds that is left out."""
    return list(_reading(statement, str(source)).notes) if csv_call(source) else []


def _reading(statement: Statement, source: str) -> _Reading:
    def examine() -> _Reading:
        unchecked, call = _Reading(f"FROM {reader(source)}", []), csv_call(source)
        if call is None or _is_stream(call.path):
            return unchecked
        try:
            with closing(SESSIONS[statement.session_token].open_cursor()) as cursor:
                cursor.run(BEGIN_READING)
                files = cursor.run(f"FROM glob({literal(call.path)}) LIMIT 2")
                return _File(cursor, call, files[0][0], len(files) > 1).reading() if files else unchecked
        except QueryError as error:  # the statement itself will meet any other fault, and name it
            for sign, (cause, choices) in _UNREADABLE.items():
                if sign in str(error):
                    raise SqlmineError(f"{shown(call.path)} {cause}. {_ways(call, choices)}") from error
            return unchecked

    return statement.remembered(("csv", source), examine)


def _is_stream(path: str) -> bool:
    """A pipe can be read only once."""
    try:
        return Path(path).is_fifo() or Path(path).is_char_device()
    except (OSError, ValueError):
        return False


def _ways(call: CsvCall, choices: _Choices) -> str:
    """For each condition, the source to use."""
    return " ".join(
        f"{f'If {condition}, use' if condition else 'Use'} the source $${call.adding(options).sql()}$$."
        for condition, options in choices.items()
    )


class _File:
    """Of `many` files, the first stands for all."""

    def __init__(self, cursor: Cursor, call: CsvCall, path: str, many: bool) -> None:
        self._cursor, self._call, self._many, self._given = cursor, call, many, call.options
        self._first = call._replace(path=path)
        self._guess = self._sniff({})
        self._names = [column["name"] for column in self._guess["Columns"]]
        most = min(_SAMPLE_ROWS, _SAMPLE_CELLS // len(self._names))
        columns, skipped = self._texts(most + 1), int(self._guess["HasHeader"])
        header = [column[0].as_py() for column in columns] if skipped and len(columns[0]) else None
        self._whole = len(columns[0]) <= most and not many
        self._sheet = Sheet(header, [column[skipped:] for column in columns], list(self._types().values()))

    def reading(self) -> _Reading:
        if not len(self._sheet.columns[0]):
            if not (self._guess["HasHeader"] or self._many or "header" in self._given):
                raise SqlmineError(f"{shown(self._call.path)} is empty. Check what wrote it.")
            return _Reading(f"FROM {self._call.sql()}", [])
        if self._whole and "delim" not in self._given and self._has_space_after_separators():
            spaced = self._call.adding({"delim": literal(self._guess["Delimiter"] + " ")})
            if (file := _File(self._cursor, spaced, self._first.path, False))._names == self._names:
                return file.reading()
        for cause, choices in (*self._doubts_of_dialect(), *self._doubts_of_header()):
            raise SqlmineError(f"{shown(self._call.path)} {cause}. {_ways(self._call, choices)}")
        surplus = self._sheet.surplus(self._numbers, self._whole)
        left_out = np.concatenate([np.empty(0, np.int64), *surplus.values()])
        retyping = {} if self._many else self._nulling(left_out)
        self._guess = self._sniff(retyping) if retyping else self._guess
        types = self._types() | self._types_without_thousands(retyping)
        if self._many:
            described = self._cursor.run(f"DESCRIBE FROM {self._call.sql()}")
            types = {name: kind for name, kind, *_ in described if name in types}
        guarded = [] if self._whole else self._short_integers(types)
        replaced = {name: self._whole_number(name) for name in guarded}
        for column, cause, choices in self._doubts_of_columns(types):
            name = self._names[column]
            replaced[name] = f"{_failing(f'{shown(name)} {cause}. {_ways(self._call, choices)}')}::{types[name]}"
        scan = self._scan(types | dict.fromkeys(guarded, "DOUBLE"), retyping)
        items = ", ".join(f"{value} AS {quoted(name)}" for name, value in replaced.items())
        replacing = f" REPLACE ({items})" if items else ""
        return _Reading(f"SELECT *{replacing} FROM ({self._table_in(scan, surplus, types)})", self._notes(surplus))

    def _sniff(self, options: dict[str, str]) -> dict[str, Any]:
        return self._cursor.read(f"FROM {self._first.adding(options).sql('sniff_csv')}").to_pylist()[0]

    def _types(self, guess: dict[str, Any] | None = None) -> dict[str, str]:
        return dict(zip(self._names, (column["type"] for column in (guess or self._guess)["Columns"]), strict=True))

    def _settled(self, types: dict[str, str], options: dict[str, str]) -> str:
        """The call that reads the file as it was guessed to be, without guessing again."""
        guess = self._guess
        fixed = {option: literal(guess[key].replace("(empty)", "")) for option, key in _DIALECT.items() if guess[key]}
        fixed |= {"skip": str(guess["SkipRows"]), "header": str(bool(guess["HasHeader"])).lower()}
        fixed |= {name: value for name, value in self._given.items() if name not in ("names", "types", "all_varchar")}
        return CsvCall(self._first.path, fixed | options | {"auto_detect": "false", "columns": _struct(types)}).sql()

    def _scan(self, types: dict[str, str], options: dict[str, str]) -> str:
        if self._many:  # their columns may come in any order
            return self._call.adding({"types": _struct(types), "files_to_sniff": "1"}).sql()
        return self._settled(types, options)

    def _texts(self, rows: int, **options: str) -> list[pa.Array]:
        """The first rows of each column, the header among them."""
        scan = self._settled(dict.fromkeys(self._names, "VARCHAR"), {"header": "false", **options})
        table = self._cursor.read(f"SELECT {', '.join(map(quoted, self._names))} FROM {scan} LIMIT {rows}")
        return [arrow.plain(column.combine_chunks()) for column in table.columns]

    def _value(self, option: str, default: Any) -> Any:
        return self._cursor.run(f"SELECT {self._given[option]}")[0][0] if option in self._given else default

    def _numbers(self, texts: pa.Array) -> np.ndarray:
        for option, plain in (("thousands", ""), ("decimal_separator", ".")):
            texts = pc.replace_substring(texts, mark, plain) if (mark := self._value(option, "")) else texts
        return text.parse(texts, "number")[0]

    def _has_space_after_separators(self) -> bool:
        columns = self._sheet.columns[1:]
        return bool(columns) and all(not c.null_count and pc.all(pc.starts_with(c, " ")).as_py() for c in columns)

    def _doubts_of_dialect(self) -> Iterator[tuple[str, _Choices]]:
        guess, first = self._guess, "".join(self._sheet.cells(0))
        header, lost = "".join(self._names), 0 if guess["HasHeader"] or "skip" in self._given else guess["SkipRows"]
        if len(self._names) == 1:
            if "null_padding" not in self._given and len(self._sniff({"null_padding": "true"})["Columns"]) > 1:
                lines = self._sheet.columns[0]
                if any(mark in header or text.matches(lines, f"[{mark}]").mean() > 0.5 for mark in _SEPARATORS):
                    yield (
                        "is read as one column, since its lines differ in their number of fields",
                        {"": {"null_padding": "true"}, "it is one column": {"null_padding": "false"}},
                    )
        elif guess["Delimiter"] == "," and "delim" not in self._given:
            for mark in ";\t":
                if mark in first and (mark in header or lost):
                    yield (
                        f"is split at its commas, but has {_SEPARATORS[mark]} too",
                        {f"{_SEPARATORS[each]} part its columns": {"delim": literal(each)} for each in (mark, ",")},
                    )
        if lost:
            commas = {"it is one column with decimal commas": {"delim": "';'"}} if len(self._names) == 2 else {}
            yield (
                f"would lose its first {lost} lines, which have fewer fields than the others",
                commas
                | {
                    "the first is the header": {"skip": "0", "header": "true", "null_padding": "true"},
                    "they are a title": {"skip": str(lost)},
                },
            )
        if guess["Comment"] == "#" and "comment" not in self._given:
            starts, *_, ends = self._texts(_SAMPLE_ROWS, comment="''", null_padding="true", strict_mode="false") * 2
            if len(hidden := starts.filter(text.matches(starts, "^#") & ~text.is_among(ends, [None]))):
                yield (
                    f"has a row that starts with {shown(hidden[0])}, and would be skipped as a comment",
                    {
                        "it is data": {"comment": "''"},
                        "it is a comment": {"comment": "'#'"},
                    },
                )

    def _doubts_of_header(self) -> Iterator[tuple[str, _Choices]]:
        if heading := self._sheet.heading():
            line, choices = self._line_of(heading.row), {}
            if heading.may_name:
                choices["that is its header" * heading.may_describe] = {"skip": str(line), "header": "true"}
            if heading.may_describe:
                names = f"[{', '.join(map(literal, self._names))}]"
                choices["those are units"] = {"skip": str(line + 1), "header": "false", "names": names}
            words, top = listed(heading.cells, 3), listed(self._names, 3)
            yield f"is read with the header {top}, but line {line + 1} holds {words} where values should be", choices
        elif "header" not in self._given and self._sheet.has_values_for_header():
            yield (
                f"starts with {listed(self._names, 3)}, which look like values and not like a header",
                {
                    "it has no header": {"header": "false"},
                    "they are its header": {"header": "true"},
                },
            )

    def _line_of(self, row: int) -> int:
        """How many lines stand above a row. Blank ones count, though they make no rows."""
        least = self._guess["SkipRows"] + self._guess["HasHeader"] + row
        wanted = [column[row].as_py() for column in self._sheet.columns]
        lines = [
            line
            for line in range(least, least + _MOST_BLANK_LINES)
            if [column[:1].to_pylist() for column in self._texts(1, skip=str(line))] == [[cell] for cell in wanted]
        ]
        return max(lines, default=least)

    def _doubts_of_columns(self, types: dict[str, str]) -> Iterator[tuple[int, str, _Choices]]:
        columns = self._sheet.columns
        for i, (word, other) in self._sheet.null_word_among_labels().items() if "nullstr" not in self._given else ():
            yield (
                i,
                f"holds {shown(word)}, which means unknown in {shown(self._names[other])}",
                {
                    "it does here too": {"nullstr": literal(word)},
                    "it is a real value": {"nullstr": "''"},
                },
            )
        mark = self._value("decimal_separator", None)
        for i in self._sheet.pointed_thousands(mark == "," or self._guess["Delimiter"] == ";") if mark != "." else ():
            values = pc.unique(columns[i])
            others = values.filter(~notation.is_quantity(text.lowered(values)))
            continental = {"decimal_separator": "','", "thousands": "'.'"}
            if "thousands" not in self._given or (mark and types[self._names[i]] == "VARCHAR"):
                yield (
                    i,
                    f"holds numbers written like {shown(values.filter(text.matches(values, '[.]'))[0])}",
                    {
                        "the point parts thousands": continental | notation.null_option(others),
                        "it is a decimal point": {"decimal_separator": "'.'"},
                    },
                )
        for kind, option in (("DATE", "dateformat"), ("TIMESTAMP", "timestampformat")):
            guessed = self._guess[_DIALECT[option]] or "%Y"
            dated = [i for i, name in enumerate(self._names) if types.get(name) == kind]
            if option not in self._given and not guessed.startswith("%Y") and dated:
                dates = text.lowered(pa.concat_arrays([pc.unique(columns[i]) for i in dated]))
                if len(formats := notation.date_formats(dates)) > 1:
                    choices = {f"the {part} comes first": notation.format_option(f) for f, part in formats.items()}
                    for i in dated:
                        yield i, f"holds dates written like {shown(columns[i].drop_null()[0])}", choices

    def _nulling(self, rows: np.ndarray) -> dict[str, str]:
        """The option with which the words of rows that are left out do not make their columns text."""
        marks = {self._guess["Delimiter"], self._guess["Quote"], self._guess["Escape"]}  # which nullstr cannot hold
        words = [w for w in self._sheet.words_only_in(rows) if not marks & {*w}] if len(rows) else []
        given = self._value("nullstr", "")
        every = [*([given] if isinstance(given, str) else given), *words]
        return {"nullstr": f"[{', '.join(map(literal, every))}]"} if words else {}

    def _types_without_thousands(self, options: dict[str, str]) -> dict[str, str]:
        """DuckDB drops the separator wherever it stands, and so would take 31.01.2024 or 1,2 for a number."""
        if not (mark := self._value("thousands", "")) or "types" in self._given:
            return {}
        misplaced = rf"\Q{mark}\E(\d{{0,2}}(\D*$)|\d{{4}})"
        pairs = zip(self._types().items(), self._sheet.columns, strict=True)
        names = [
            n for (n, kind), column in pairs if kind in ("BIGINT", "DOUBLE") and text.matches(column, misplaced).any()
        ]
        if not names:
            return {}
        guess = self._sniff(options | {"thousands": "''"})
        self._guess |= {key: guess[key] for key in ("DateFormat", "TimestampFormat")}
        return {name: self._types(guess)[name] for name in names}

    def _short_integers(self, types: dict[str, str]) -> list[str]:
        """DuckDB rounds a fraction that comes after the rows it looked at. These are read as DOUBLE, to notice one."""
        if {"types", "sample_size"} & {*self._given}:
            return []
        pairs = zip(self._names, self._sheet.columns, strict=True)
        return [
            name
            for name, column in pairs
            if types.get(name) == "BIGINT"
            and (pc.max(pc.binary_length(column)).as_py() or 0) < 15
            and not text.matches(column[:16], "[xXbB]").any()
        ]

    def _whole_number(self, name: str) -> str:
        ways = _ways(self._call, {"": {"sample_size": "-1", **({"files_to_sniff": "-1"} if self._many else {})}})
        fault = _failing(f"{shown(name)} starts with small whole numbers, and has others later. {ways}")
        value = quoted(name)
        return f"CASE WHEN {value} <> trunc({value}) OR abs({value}) >= {2**53} THEN {fault} ELSE {value}::BIGINT END"

    def _table_in(self, scan: str, surplus: dict[str, np.ndarray], types: dict[str, str]) -> str:
        """Rows that were not looked at are tested as they come."""
        tests, first = ["true"], self._names[0]
        if not self._whole and "empty" in surplus:
            tests.append(f"({' OR '.join(f'{quoted(name)} IS NOT NULL' for name in self._names)})")
        labels = self._sheet.columns[0]
        if not self._whole and types[first] == "VARCHAR" and text.matches(text.lowered(labels), TOTAL).sum() < 2:
            total = f"strlen({quoted(first)}) < 16 AND regexp_matches({quoted(first)}, {literal('(?i)' + TOTAL)})"
            fault = _failing(
                f"{shown(self._call.path)} has a row of totals, by its {shown(first)}. Leave it out with a query as "
                f"the source: $$FROM {self._call.sql()} WHERE {quoted(first)} IS DISTINCT FROM 'its label'$$."
            )
            tests.append(f"CASE WHEN {total} THEN {fault} ELSE true END")
        if self._many or not surplus:
            return f"FROM {scan} WHERE {' AND '.join(tests)}"
        numbers = ", ".join(map(str, np.concatenate(list(surplus.values())) + 1))
        names = ", ".join(map(quoted, [*self._names, "sqlmine_line"]))
        return f"""
            SELECT * EXCLUDE (sqlmine_line) FROM (FROM {scan} WITH ORDINALITY AS sqlmine_file({names}))
            WHERE CASE WHEN sqlmine_line NOT IN ({numbers}) THEN {" AND ".join(tests)} END"""

    def _notes(self, surplus: dict[str, np.ndarray]) -> list[str]:
        notes, guess = [], self._guess
        if guess["SkipRows"] and "skip" not in self._given:
            notes.append(f"Skipped {guess['SkipRows']} lines above the file's header.")
        if not guess["HasHeader"] and "header" not in self._given:
            notes.append("The file's first line is taken for values. If it is a header, give read_csv header := true.")
        if "%y" in f"{guess['DateFormat']}{guess['TimestampFormat']}":
            notes.append("The file's years have two digits, and are read as 1969 to 2068.")
        for kind, rows in surplus.items() if not self._many else ():
            example = f", such as {listed(self._sheet.cells(rows[0]), 3)}" * (kind != "empty")
            notes.append(f"Skipped {len(rows):,} {kind} rows of the file{example}.")
        return notes


def _struct(types: dict[str, str]) -> str:
    return "{" + ", ".join(f"{literal(name)}: {literal(kind)}" for name, kind in types.items()) + "}"


def _failing(message: str) -> str:
    return f"error({literal(str(SqlmineError(message)))})"
