"""Reads a source's times and numbers, which may come as text."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sqlmine.data import notation, text
from sqlmine.data.arrow import decoded, spelled
from sqlmine.data.columns import Column
from sqlmine.data.series.times import Notation, Timeline, are_serial_days, notation_of
from sqlmine.errors import SqlmineError, shown
from sqlmine.sql import quoted

_NEVER = 2**62  # DuckDB's infinite timestamps lie beyond this
_FROM_TEXT = {"BIGINT": pa.int64(), "DATE": pa.date32(), "TIMESTAMP": pa.timestamp("us")}
UNREADABLE = "holds values that are neither whole numbers nor ISO dates"


class TimeSurvey(NamedTuple):
    """What some rows' times are like."""

    lacking: int
    types: set[pa.DataType]  # text may be read differently from block to block
    notations: set[Notation]  # likewise integers

    @classmethod
    def of(cls, column: Column, new: bool, rows: pa.StructArray, _: int) -> TimeSurvey:
        times = parsed_times(rows.field("instant"), column)
        if not len(times := times if (known := _known(times)).all() else times.filter(known)):
            return cls(len(rows), set(), set())
        if new and times.type == pa.int64() and are_serial_days(column.name, integers(times)):
            raise SqlmineError(
                f"{shown(column.name)} holds {times[0]} and the like, which is how spreadsheets number days. "
                f"Replace the column in the source by DATE '1899-12-30' + {quoted(column.name)}::INTEGER."
            )
        notations = {notation_of(integers(times))} if times.type == pa.int64() else set()
        return cls(len(rows) - len(times), {times.type}, notations)

    def merged(self, other: TimeSurvey) -> TimeSurvey:
        return TimeSurvey(self.lacking + other.lacking, self.types | other.types, self.notations | other.notations)

    @property
    def type(self) -> pa.DataType:
        return max(self.types, key=lambda kind: kind.bit_width)

    def timeline(self, column: Column) -> Timeline:
        name, sql_type, kind = column
        if kind == "text":
            sql_type = next(each for each, arrow_type in _FROM_TEXT.items() if arrow_type == self.type)
        written: Notation = "date" if sql_type == "DATE" else "timestamp"
        if self.type == pa.int64():
            written = min(self.notations) if len(self.notations) == 1 else "integer"
        return Timeline(name, sql_type, written, getattr(self.type, "tz", None) or "")


def has_time(column: Column, rows: pa.StructArray, _: int) -> np.ndarray:
    return _known(parsed_times(rows.field("instant"), column))


def _known(times: pa.Array) -> np.ndarray:
    if times.type in (pa.int64(), pa.date32()):
        return times.is_valid().to_numpy(zero_copy_only=False)
    return np.abs(times.cast(pa.int64()).fill_null(_NEVER).to_numpy()) < _NEVER


def not_a_time(column: Column, fault: str) -> SqlmineError:
    return SqlmineError(f"{shown(column.name)} {fault}, and time must be a DATE, a TIMESTAMP or an integer. Cast it.")


def parsed_times(texts: pa.Array, column: Column) -> pa.Array:
    if (texts := decoded(texts)).type != pa.string():
        return texts
    spellings, positions = spelled(texts)
    words = text.lowered(spellings)
    times = pc.replace_substring_regex(text.trimmed(spellings), r"^(-?\d+)\.0*$", r"\1")
    times = pc.if_else(text.means_unknown(words), None, times)
    for arrow_type in _FROM_TEXT.values():
        try:
            return times.cast(arrow_type).take(positions)
        except pa.ArrowInvalid:
            continue
    if (dates := notation.is_local(words, "timestamp") | text.matches(words, notation.MONTH)).any():
        raise notation.unreadable(column.name, spellings, dates, "timestamp")
    notation.refuse_local(column.name, spellings, "number")
    whole, dated = text.matches(times, r"^-?\d+$"), ~np.isnan(text.parse(times, "timestamp")[0])
    if len(odd := times.filter(~whole & ~dated).drop_null()):
        raise not_a_time(column, f"holds {shown(odd[0])}")
    both = [times[int(rows.argmax())] for rows in (whole, dated) if rows.any()]
    raise not_a_time(column, f"holds both {' and '.join(map(shown, both))}" if len(both) > 1 else UNREADABLE)


def integers(times: pa.Array) -> np.ndarray:
    return (times.cast(pa.timestamp("us")) if times.type == pa.date32() else times).cast(pa.int64()).to_numpy()


def floats(values: pa.Array, column: Column | None) -> np.ndarray:
    if column and column.kind == "text":
        numbers, stray = text.parse(values, "number")
        if stray.any():
            notation.refuse_local(column.name, spelled(values)[0], "number")
            raise SqlmineError(
                f"{shown(column.name)} holds {shown(values[int(stray.argmax())])}, which is no number. Correct it."
            )
        return numbers
    numbers = values.to_numpy(zero_copy_only=False)
    return np.where(infinite, np.nan, numbers) if (infinite := np.isinf(numbers)).any() else numbers
