"""What the passes over the rows have in common."""

from collections.abc import Callable
from functools import reduce
from typing import Protocol, TypeVar

import numpy as np

from sqlmine.data.dataset import Cases, Dataset, weights_of
from sqlmine.data.inputs import Inputs

Result = TypeVar("Result")
Sums = TypeVar("Sums", bound=tuple[np.ndarray, ...])

_PIECE_ROWS, _PIECE_CELLS = 8192, 1 << 20


class Reducible(Protocol):
    def __len__(self) -> int: ...

    def reduce(self, work: Callable[[Cases], Result], merge: Callable[[Result, Result], Result]) -> Result: ...


class Sample:
    """About `limit` rows, read once for many passes."""

    def __init__(self, data: Dataset, limit: int) -> None:
        cases, self._executor = data.sample(limit), data.executor
        self._rows, arrays = cases.inputs.rows, (*cases.inputs, cases.target, weights_of(cases))
        count = max(-(-self._rows // _PIECE_ROWS), -(-cases.inputs.numbers.size // _PIECE_CELLS))
        parts = (np.array_split(array, count, axis=-1) for array in arrays)
        pieces = (map(np.ascontiguousarray, piece) for piece in zip(*parts, strict=True))
        self._pieces = [Cases(Inputs(numbers, codes), target, weights) for numbers, codes, target, weights in pieces]

    def __len__(self) -> int:
        return self._rows

    def reduce(self, work: Callable[[Cases], Result], merge: Callable[[Result, Result], Result]) -> Result:
        return reduce(merge, self._executor.each(work, self._pieces))


def added(totals: Sums, more: Sums) -> Sums:
    for total, part in zip(totals, more, strict=True):
        total += part
    return totals
