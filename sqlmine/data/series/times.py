"""From a time column's values to ticks, and back to text that casts to its type."""

import re
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sqlmine.data.series.clocks import DAY, first_days, months_of
from sqlmine.errors import SqlmineError, shown

Notation = Literal["integer", "yyyymm", "yyyymmdd", "date", "timestamp"]

_TEXT = pa.large_string()  # a forecast's times may pass 2 GB
_YEARS = 1800, 2200  # within which an integer may be a month or a day
_LAST_TICK = 253_402_300_800 * 10**6  # the year 10000
_SERIAL_EPOCH, _FEWEST_MONTHS = -25_569, 4  # 1899-12-30, in days from 1970
_DATE_NAME, _RECENT = re.compile(r"(?i)(\b|_)(date|datum)(\b|_)|日期"), (30_000, 60_000)  # 1982 to 2064
_BITS = {"TINYINT": 7, "UTINYINT": 8, "SMALLINT": 15, "USMALLINT": 16, "INTEGER": 31, "UINTEGER": 32}


class Timeline(NamedTuple):
    """A time column."""

    name: str
    type: str
    notation: Notation
    zone: str  # empty unless the type has one

    def ticks(self, numbers: np.ndarray) -> np.ndarray:
        if self.notation not in ("yyyymm", "yyyymmdd"):
            return numbers
        ticks = _from_digits(numbers, self.notation)
        if len(odd := numbers[_digits(ticks, self.notation) != numbers]):
            raise SqlmineError(f"{shown(self.name)} holds {odd[0]}, which is no {self.notation.upper()}. Correct it.")
        return ticks

    def require_room(self, latest: int) -> None:
        """For a time that is a plain integer."""
        if latest >= 2 ** (bits := _BITS.get(self.type, 63)):
            wider = ", or train with it cast to BIGINT" * (bits < 63)
            raise SqlmineError(
                f"{shown(self.name)} would reach {latest}, and cannot pass {2**bits - 1}. Use a shorter horizon{wider}."
            )

    def texts(self, ticks: np.ndarray, local: np.ndarray) -> pa.Array:
        if self.notation == "integer":
            return pa.array(ticks).cast(_TEXT)
        if (np.abs(ticks) >= _LAST_TICK).any():
            raise SqlmineError(f"{shown(self.name)} would pass the year 9999. Use a shorter horizon.")
        if (ticks[1:] > ticks[:-1]).all():
            texts = self._written(ticks)
        else:  # several series mostly share their times
            distinct = pa.array(ticks).dictionary_encode()
            texts = self._written(distinct.dictionary.to_numpy()).take(distinct.indices)
        if not self.zone:
            return texts
        zones = pc.if_else(local, f" {self.zone}", "+00").cast(_TEXT)
        return pc.binary_join_element_wise(texts, zones, pa.scalar("", _TEXT))

    def _written(self, ticks: np.ndarray) -> pa.Array:
        if self.notation == "timestamp":
            return pa.array(ticks, pa.timestamp("us")).cast(_TEXT)
        days = (ticks // DAY).astype("M8[D]") if self.notation == "date" else _digits(ticks, self.notation)
        return pa.array(days).cast(_TEXT)


def notation_of(numbers: np.ndarray) -> Notation:
    """Integers are months or days if every one of them can be."""
    notation: Notation = "yyyymm" if numbers.max() < 10**6 else "yyyymmdd"
    year = 100 if notation == "yyyymm" else 10_000
    if numbers.min() // year < _YEARS[0] or numbers.max() // year > _YEARS[1]:
        return "integer"
    return notation if np.array_equal(_digits(_from_digits(numbers, notation), notation), numbers) else "integer"


def are_serial_days(name: str, numbers: np.ndarray) -> bool:
    """Whether integers are a spreadsheet's days: called dates and of our time, or all the first or last of a month."""
    if _DATE_NAME.search(name) and numbers.min() >= _RECENT[0] and numbers.max() <= _RECENT[1]:
        return True

    def bound_months(serials: np.ndarray) -> bool:
        days = serials.clip(-(10**6), 10**6) + _SERIAL_EPOCH
        return any(
            ((days + shift).astype("M8[D]").astype("M8[M]").astype("M8[D]").view(np.int64) == days + shift).all()
            for shift in (0, 1)
        )

    return bound_months(numbers[:16]) and bound_months(numbers) and len(np.unique(numbers)) >= _FEWEST_MONTHS


def _from_digits(numbers: np.ndarray, notation: str) -> np.ndarray:
    months, days = (numbers, 1) if notation == "yyyymm" else np.divmod(numbers, 100)
    return (first_days((months // 100 - 1970) * 12 + months % 100 - 1) + days - 1) * DAY


def _digits(ticks: np.ndarray, notation: str) -> np.ndarray:
    months = months_of(ticks)
    digits = (months // 12 + 1970) * 100 + months % 12 + 1
    return digits if notation == "yyyymm" else digits * 100 + ticks // DAY - first_days(months) + 1
