"""The SQL that reads the table in a CSV file, without the rows that are no part of it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from sqlmine.data import text
from sqlmine.errors import SqlmineError, listed
from sqlmine.functions.csv_files.doubts import Doubt, doubts_of_columns
from sqlmine.functions.csv_files.guess import EVERY_ROW, SAMPLE_ROWS, Guess, Sniffed, struct_of
from sqlmine.sql import literal, quoted

_SAFE_DIGITS = 14  # of an integer that is read as a DOUBLE
_PLAIN = {"BIGINT": r"^-?(0|[1-9]\d{0,13})$", "DOUBLE": r"^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$"}


class Reading(NamedTuple):
    sql: str
    notes: list[str]


def table_of(guess: Guess, watching: Callable[[Sniffed], str]) -> Reading:
    """`watching` gives the test for the rows that the sheet lacks.

    Doubt about one column is raised by the SQL that reads it, and so stops only a statement that uses it.
    """
    if not len(guess.sheet.columns[0]):
        return Reading(f"FROM {guess.call.sql()}", [])
    nulling = _nulling(guess)
    typed = _typed(guess, nulling)
    guarded = _short_integers(guess, typed)
    replaced = _freed_numbers(guess, typed) | {name: _whole_number(guess, name) for name in guarded}
    for name, doubt in doubts_of_columns(guess, typed):
        replaced[name] = f"{_failing(doubt.message(name, guess.call))}::{typed.types[name]}"

    types = struct_of(typed.types | dict.fromkeys(guarded, "DOUBLE"))
    scan = (
        guess.scan_all(typed, nulling | {"types": types})
        if guess.many
        else guess.scan(typed, nulling | {"columns": types})
    )
    test = "true" if guess.whole else watching(typed)
    if (
        not guess.whole and "empty" in guess.surplus.rows
    ):  # this reads every column, so it is spared where none was seen
        test = f"CASE WHEN {' OR '.join(f'{quoted(name)} IS NOT NULL' for name in guess.names)} THEN {test} END"
    table = f"FROM {scan} WHERE {test}"
    if len(lines := np.flatnonzero(~guess.surplus.kept) + 1):
        table = f"""
            SELECT * EXCLUDE (sqlmine_line) FROM (SELECT *, row_number() OVER () AS sqlmine_line FROM {scan})
            WHERE CASE WHEN sqlmine_line NOT IN ({", ".join(map(str, lines))}) THEN {test} END"""
    if items := ", ".join(f"{value} AS {quoted(name)}" for name, value in replaced.items()):
        table = f"SELECT * REPLACE ({items}) FROM ({table})"
    return Reading(table, _notes(guess, typed))


def _nulling(guess: Guess) -> dict[str, str]:
    """The option with which the words in rows that are left out do not make their columns text."""
    barred = {"\0", *(guess.sniffed.dialect[option] for option in ("delim", "quote", "escape"))} - {""}
    names = (guess.sheet.header or []) if guess.many else []  # by which DuckDB matches the files' columns
    words = guess.sheet.words_only_in(~guess.surplus.kept) if guess.surplus.rows else []
    if not (words := [word for word in words if word not in names and not any(mark in word for mark in barred)]):
        return {}
    given = guess.value("nullstr")
    return {"nullstr": f"[{', '.join(map(literal, [*([given] if isinstance(given, str) else given), *words]))}]"}


def _freed_numbers(guess: Guess, typed: Sniffed) -> dict[str, str]:
    """Casts for the columns to which a row that is left out still gives another type, as a mean among integers does."""
    if not guess.whole or guess.given.keys() & {"types", "all_varchar", "thousands", "decimal_separator"}:
        return {}
    casts, kept = {}, guess.surplus.kept
    for i in np.flatnonzero(guess.sheet.numeric & ~guess.sheet.blank[:, ~kept].all(axis=1)):
        name, values = guess.names[i], pc.ascii_trim_whitespace(guess.sheet.columns[i].filter(kept).drop_null())
        fitting = [kind for kind, pattern in _PLAIN.items() if text.matches(values, pattern).all()]
        if fitting and typed.types[name] in ("VARCHAR", "DOUBLE"):
            casts[name] = f"{quoted(name)}::{fitting[0]}"
    return casts


def _typed(guess: Guess, nulling: dict[str, str]) -> Sniffed:
    typed = guess.retyped(nulling) if nulling or guess.many else guess.sniffed
    if (mark := guess.value("thousands")) and "types" not in guess.given:
        # DuckDB drops the separator wherever it stands, and so would take 31.01.2024 or 1,2 for a number.
        misplaced = rf"\Q{mark}\E(\d{{0,2}}\D*$|\d{{4}})"
        columns = zip(typed.types.items(), guess.sheet.columns, strict=True)
        if names := [
            n for (n, kind), c in columns if kind in ("BIGINT", "DOUBLE") and text.matches(c, misplaced).any()
        ]:
            plain = guess.retyped(nulling | {"thousands": "''"})
            typed.dialect, typed.types = plain.dialect, typed.types | {name: plain.types[name] for name in names}
    return typed


def _short_integers(guess: Guess, typed: Sniffed) -> list[str]:
    """DuckDB rounds a fraction that comes after the rows it looked at. These are read as DOUBLE, to notice one."""
    if "types" in guess.given or guess.sniffs_every_row or (guess.whole and len(guess.sheet.empty) < SAMPLE_ROWS):
        return []
    return [
        name
        for (name, kind), column in zip(typed.types.items(), guess.sheet.columns, strict=True)
        if kind == "BIGINT"
        and (pc.max(pc.binary_length(column)).as_py() or 0) <= _SAFE_DIGITS
        and not pc.any(pc.match_substring_regex(column, "[xXbB]")).as_py()  # as in 0x1F, which is no DOUBLE
    ]


def _whole_number(guess: Guess, name: str) -> str:
    fault = Doubt("starts with small whole numbers, and has others later", {"": EVERY_ROW}).message(name, guess.call)
    value = quoted(name)
    other = f"{value} <> trunc({value}) OR abs({value}) >= {2**53}"
    return f"CASE WHEN {other} THEN {_failing(fault)} ELSE {value}::BIGINT END"


def _notes(guess: Guess, typed: Sniffed) -> list[str]:
    notes = []
    if typed.skipped and "skip" not in guess.given:
        notes.append(f"Skipped {typed.skipped} lines above the file's header.")
    if not typed.has_header and "header" not in guess.given:
        notes.append("The file's first line is taken for values. If it is a header, give read_csv header := true.")
    if any("%y" in value for value in typed.dialect.values()):
        notes.append("The file's years have two digits, and are read as 1969 to 2068.")
    for kind, rows in guess.surplus.rows.items():
        example = f", such as {listed(guess.sheet.cells(rows[0]), 3)}" * (kind != "empty")
        notes.append(f"Skipped {len(rows):,} {kind} rows of the file{example}.")
    return notes


def _failing(message: str) -> str:
    return f"error({literal(str(SqlmineError(message)))})"
