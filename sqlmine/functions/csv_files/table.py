"""The SQL that reads the table in a CSV file, without the rows that are no part of it."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sqlmine.data import text
from sqlmine.data.sheet import TOTAL
from sqlmine.errors import SqlmineError, listed, shown
from sqlmine.functions.csv_files.doubts import Doubt, doubts_of_columns
from sqlmine.functions.csv_files.guess import Guess, Sniffed, struct_of
from sqlmine.sql import literal, quoted

_SAFE_DIGITS = 14  # of an integer that is read as a DOUBLE
_WATCHED = 4  # columns, in which a late row of totals is looked for


class Reading(NamedTuple):
    sql: str
    notes: list[str]


def table_of(guess: Guess) -> Reading:
    """Doubt about one column is raised by the SQL that reads it, and so stops only a statement that uses it."""
    if not len(guess.sheet.columns[0]):
        return Reading(f"FROM {guess.call.sql()}", [])
    surplus = guess.sheet.surplus(guess.numbers, guess.whole)
    left_out = np.concatenate([np.empty(0, np.int64), *([] if guess.many else surplus.values())])
    nulling = _nulling(guess, left_out)
    typed = _typed(guess, nulling)
    guarded = [] if guess.whole else _short_integers(guess, typed)
    replaced = {name: _whole_number(guess, name) for name in guarded}
    for name, doubt in doubts_of_columns(guess, typed):
        replaced[name] = f"{_failing(doubt.message(name, guess.call))}::{typed.types[name]}"

    types = struct_of(typed.types | dict.fromkeys(guarded, "DOUBLE"))
    if guess.many:  # their columns may come in any order
        scan = guess.call.adding({"types": types, "files_to_sniff": "1"}).sql()
    else:
        scan = guess.scan(typed, nulling | {"columns": types})
    test = "true" if guess.whole else _test_of_later_rows(guess, typed, surplus)
    table = f"FROM {scan} WHERE {test}"
    if len(left_out):
        table = f"""
            SELECT * EXCLUDE (sqlmine_line) FROM (SELECT *, row_number() OVER () AS sqlmine_line FROM {scan})
            WHERE CASE WHEN sqlmine_line NOT IN ({", ".join(map(str, left_out + 1))}) THEN {test} END"""
    if items := ", ".join(f"{value} AS {quoted(name)}" for name, value in replaced.items()):
        table = f"SELECT * REPLACE ({items}) FROM ({table})"
    return Reading(table, _notes(guess, typed, {} if guess.many else surplus))


def _nulling(guess: Guess, rows: np.ndarray) -> dict[str, str]:
    """The option with which the words in rows that are left out do not make their columns text."""
    barred = {"\0", *(guess.sniffed.dialect[option] for option in ("delim", "quote", "escape"))} - {""}
    words = guess.sheet.words_only_in(rows) if len(rows) else []
    if not (words := [word for word in words if not any(mark in word for mark in barred)]):
        return {}
    given = guess.value("nullstr")
    return {"nullstr": f"[{', '.join(map(literal, [*([given] if isinstance(given, str) else given), *words]))}]"}


def _typed(guess: Guess, nulling: dict[str, str]) -> Sniffed:
    typed = guess.retyped(nulling) if nulling else guess.sniffed
    if guess.many:
        described = {name: kind for name, kind, *_ in guess.cursor.run(f"DESCRIBE FROM {guess.call.sql()}")}
        typed.types = {name: described.get(name, kind) for name, kind in typed.types.items()}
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
    if "types" in guess.given or guess.given.get("sample_size") == "-1":
        return []
    return [
        name
        for (name, kind), column in zip(typed.types.items(), guess.sheet.columns, strict=True)
        if kind == "BIGINT"
        and (pc.max(pc.binary_length(column)).as_py() or 0) <= _SAFE_DIGITS
        and not pc.any(pc.match_substring_regex(column, "[xXbB]")).as_py()  # as in 0x1F, which is no DOUBLE
    ]


def _whole_number(guess: Guess, name: str) -> str:
    every_row = {"sample_size": "-1"} | ({"files_to_sniff": "-1"} if guess.many else {})
    fault = Doubt("starts with small whole numbers, and has others later", {"": every_row}).message(name, guess.call)
    value = quoted(name)
    other = f"{value} <> trunc({value}) OR abs({value}) >= {2**53}"
    return f"CASE WHEN {other} THEN {_failing(fault)} ELSE {value}::BIGINT END"


def _test_of_later_rows(guess: Guess, typed: Sniffed, surplus: dict[str, np.ndarray]) -> str:
    """The test for empty rows reads every column, so it is spared where none was seen."""
    test = " OR ".join(f"{quoted(name)} IS NOT NULL" for name in guess.names) if "empty" in surplus else "true"
    kept = np.ones(len(guess.sheet.columns[0]), bool)
    for rows in surplus.values():
        kept[rows] = False
    columns = {name: column.filter(kept) for name, column in zip(guess.names, guess.sheet.columns, strict=True)}
    first, signs = guess.names[0], []  # of a row of totals: the column, its test, and the test for the other rows
    for name in [name for name in guess.names[:_WATCHED] if typed.types[name] == "VARCHAR"][:1]:
        if (labelled := text.matches(columns[name], TOTAL)).sum() <= 1:
            matching = f"regexp_matches({quoted(name)}, {literal(TOTAL)})"
            signs.append((name, matching, f"{quoted(name)} IS DISTINCT FROM 'its label'"))
            columns = {each: column.filter(~labelled) for each, column in columns.items()}
    large = _test_of_size(guess, typed, columns)
    if large and not columns[first].null_count:
        signs.append((first, f"{quoted(first)} IS NULL", f"TRY_CAST({quoted(first)} AS {typed.types[first]}) NOTNULL"))
    if not (signs and guess.sheet.has_numbers):
        return test
    cases = " ".join(
        f"WHEN ({large or 'true'}) AND {sign} THEN "
        + _failing(
            f"{shown(guess.call.path)} has a row of totals, by its {shown(name)}. Leave it out with a query as the "
            f"source: $$FROM {guess.call.sql()} WHERE {others}$$. If it is data, omit the WHERE."
        )
        for name, sign, others in signs
    )
    return f"CASE {cases} ELSE {test} END"


def _test_of_size(guess: Guess, typed: Sniffed, columns: dict[str, pa.Array]) -> str:
    """SQL for whether a row's numbers are large enough to be sums. A brand may be called Total too."""
    tests = []
    for name in [name for name, kind in typed.types.items() if kind in ("BIGINT", "DOUBLE")][-_WATCHED:]:
        sizes = np.nan_to_num(np.abs(guess.numbers(columns[name])))
        counts_up = len(sizes) > 1 and (np.diff(sizes) > 0).all()  # as row numbers do, which outgrow any bound
        if 0 < (largest := sizes.max(initial=0)) < 1e300 and not counts_up:
            tests.append(f"abs({quoted(name)}::DOUBLE) > {np.clip(sizes.sum() / 2, largest, 10 * largest)}")
    return " OR ".join(tests)


def _notes(guess: Guess, typed: Sniffed, surplus: dict[str, np.ndarray]) -> list[str]:
    notes = []
    if typed.skipped and "skip" not in guess.given:
        notes.append(f"Skipped {typed.skipped} lines above the file's header.")
    if not typed.has_header and "header" not in guess.given:
        notes.append("The file's first line is taken for values. If it is a header, give read_csv header := true.")
    if any("%y" in value for value in typed.dialect.values()):
        notes.append("The file's years have two digits, and are read as 1969 to 2068.")
    for kind, rows in surplus.items():
        example = f", such as {listed(guess.sheet.cells(rows[0]), 3)}" * (kind != "empty")
        notes.append(f"Skipped {len(rows):,} {kind} rows of the file{example}.")
    return notes


def _failing(message: str) -> str:
    return f"error({literal(str(SqlmineError(message)))})"
