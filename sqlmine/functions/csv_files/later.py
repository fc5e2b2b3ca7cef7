"""The rows past those that were checked. SQL watches them go by, and an unusual one has the whole source checked."""

import threading
from collections.abc import Callable
from functools import cached_property

import numpy as np
import pyarrow as pa

from sqlmine.data import text
from sqlmine.data.surplus import SUMMARY
from sqlmine.errors import SqlmineError, listed, shown
from sqlmine.functions.csv_files.doubts import Doubt
from sqlmine.functions.csv_files.guess import EVERY_ROW, Guess, Sniffed
from sqlmine.functions.session import Statement
from sqlmine.functions.sources import CsvCall
from sqlmine.sql import literal, quoted

_WATCHED = 4  # columns of numbers, and columns among which a label is looked for

InFull = Callable[[], Guess | None]  # a source with all its rows, unless it is too long


def watching(statement: Statement, guess: Guess, in_full: InFull, typed: Sniffed) -> str:
    """The test that later rows must pass. It reads only a few columns."""
    sheet, kept, kinds = guess.sheet, guess.surplus.kept, np.array(list(typed.types.values()))
    labels = np.flatnonzero(kinds[:_WATCHED] == "VARCHAR")[:1]
    numbers = np.flatnonzero(np.isin(kinds, ["BIGINT", "DOUBLE", "VARCHAR"]) & sheet.numeric)[-_WATCHED:]
    watched = np.union1d([0, *labels], numbers)
    heading = labelled = blank = "false"
    for i in labels:
        heading = f"{quoted(guess.names[i])} = {literal((sheet.header or guess.names)[i] or '')}"
        if not text.matches(sheet.columns[i].filter(kept), SUMMARY).any():
            labelled = f"regexp_matches({quoted(guess.names[i])}, {literal(SUMMARY)})"
    if not (sheet.blank[watched].all(axis=0) & kept).any():
        blank = " AND ".join(f"{quoted(guess.names[i])} IS NULL" for i in watched)
    large, judge = _large(guess, numbers), statement.handle(_Judge(guess.call, in_full, watched, labelled).keeps)
    return f"""
        CASE WHEN {heading} OR {labelled} OR {large} OR ({blank}) THEN coalesce(
            sqlmine_step({judge}, ({labelled} AND {large}) IS TRUE, {blank}), sqlmine_fail()) = 1 ELSE true END"""


def _large(guess: Guess, columns: np.ndarray) -> str:
    """SQL for whether half of a row's numbers could be sums, or are missing as they never were."""
    tests = []
    for i in columns:
        values = guess.surplus.amounts(i)[guess.surplus.kept].clip(-1e300, 1e300)
        bound = max(3 * np.nanmax(np.abs(values), initial=0), abs(np.nansum(values)) / (len(guess.ends) + 1) / 2)
        size = f"abs(TRY_CAST({quoted(guess.names[i])} AS DOUBLE))"
        tests.append(f"coalesce({size} > {bound}, {not np.isnan(values).any()})::INTEGER")
    return f"2 * ({' + '.join(tests)}) >= {len(tests)}" if tests else "false"


class _Judge:
    """Of unusual rows. A brand may be called Total, and a number may be large, so only the other rows can tell."""

    def __init__(self, call: CsvCall, in_full: InFull, watched: np.ndarray, labelled: str) -> None:
        self._call, self._in_full, self._watched, self._labelled = call, in_full, watched, labelled
        self._lock = threading.Lock()

    def keeps(self, like_totals: pa.Array, blank: pa.Array) -> pa.Array:
        with self._lock:
            fault, whole, blank_is_empty = self._verdict
        if not whole and any(like_totals.to_pylist()):
            fault = (
                f"{shown(self._call.path)} seems to have a row of totals, and is too long to check. Leave it out with "
                f"the source $$FROM {self._call.sql()} WHERE {self._labelled} IS NOT TRUE$$, or omit the WHERE."
            )
        if fault:
            raise SqlmineError(fault)
        return pa.array(1.0 - (blank.to_numpy(zero_copy_only=False) & blank_is_empty))

    @cached_property
    def _verdict(self) -> tuple[str, bool, bool]:
        """The fault, whether all rows were seen, and whether a row is empty if the watched columns are."""
        if not (full := self._in_full()):
            return "", False, False
        for kind, rows in full.surplus.rows.items():
            if kind != "empty":
                cause = f"has a {kind} row past its first rows: {listed(full.sheet.cells(rows[0]), 3)}"
                doubt = Doubt(cause, {"such rows are to be skipped": EVERY_ROW}, "they are data")
                return doubt.message(self._call.path, self._call), True, False
        return "", True, bool((full.sheet.blank[self._watched].all(axis=0) == full.sheet.empty).all())
