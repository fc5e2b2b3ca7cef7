"""What the passes over the rows have in common."""

from collections.abc import Callable
from functools import reduce
from typing import Protocol

import numpy as np

from sqlmine.data.dataset import Cases, Dataset, Piece, weights_of
from sqlmine.data.inputs import Inputs

_PIECE_ROWS, _PIECE_CELLS = 8192, 1 << 20
_GLIMPSE, _ROWS_EACH = 1000, 4
_FEWEST = 5  # rows of a class


class Reducible(Protocol):
    def __len__(self) -> int: ...

    def reduce[Result](self, work: Callable[[Cases], Result], merge: Callable[[Result, Result], Result]) -> Result: ...

    def reduce_in_place[Result](
        self, work: Callable[[Piece], Result], merge: Callable[[Result, Result], Result]
    ) -> Result: ...


class Sample:
    """About `limit` rows, read once for many passes."""

    def __init__(self, data: Dataset, limit: int) -> None:
        cases, self._executor = _about(data, limit), data.executor
        self._rows, arrays = cases.inputs.rows, (*cases.inputs, cases.target, weights_of(cases))
        count = max(-(-self._rows // _PIECE_ROWS), -(-cases.inputs.numbers.size // _PIECE_CELLS))
        parts = (np.array_split(array, count, axis=-1) for array in arrays)
        pieces = (map(np.ascontiguousarray, piece) for piece in zip(*parts, strict=True))
        self._pieces = [
            Cases(Inputs(numbers, codes), target, weights if data.weighted else None)
            for numbers, codes, target, weights in pieces
        ]

    def __len__(self) -> int:
        return self._rows

    def reduce[Result](self, work: Callable[[Cases], Result], merge: Callable[[Result, Result], Result]) -> Result:
        return reduce(merge, self._executor.each(work, self._pieces))

    def reduce_in_place[Result](
        self, work: Callable[[Piece], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        return self.reduce(lambda cases: work(Piece.of(cases)), merge)


def _about(data: Dataset, limit: int) -> Cases:
    """The summary's sample is already read, and will do if it has the size and every class."""
    usable = data.summary.sample.rows == limit and not data.weighted
    if usable and (not data.classes or np.bincount(data.sample_target, minlength=data.classes).min() >= _FEWEST):
        return Cases(data.summary.sample, data.sample_target, None)
    return data.sample(limit)


def glimpse(data: Dataset, columns: int = 0, labelled: bool = True) -> Cases:
    """A few rows that are at hand, without their weights: enough to show how so many columns depend on each other."""
    rows = np.arange(0, data.summary.sample.rows, 1 + data.summary.sample.rows // max(_GLIMPSE, _ROWS_EACH * columns))
    return Cases(data.summary.sample.take(rows), data.sample_target[rows] if labelled else np.empty(0), None)


def added[Sums: tuple[np.ndarray, ...]](totals: Sums, more: Sums) -> Sums:
    for total, part in zip(totals, more, strict=True):
        total += part
    return totals
