"""Sums of the rows in each bin.

The sums are integers, so they are exact in any order: a tree does not depend on how threads share its rows, and one
child's histogram is exactly its parent's less its sibling's.

A row has two integers. The first is its mass: its weight, shifted up to make room for a count of 1. A mass of 0 marks
a passenger, which goes down the tree without shaping it. The second is its weighted target or gradient, and a bin
holds the two sums. Or else it is its class, and a bin holds the sum of masses and then one for each class.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from sqlmine.data.kernels import helper, pointer
from sqlmine.data.machine import prefetch

CELLS = 260  # for each column: 256 bins, and a gap that keeps columns from falling on the same cache sets
GROUP = 8  # columns whose histograms fit the fastest cache together
AHEAD = 32  # rows that are fetched early; the array of rows ends in a margin of so many

_BLOCK, _BAND = 4096, 32  # rows that stay in the cache while one band of columns after another passes over them
_PAIR = ir.VectorType(ir.IntType(64), 2)


class Units(NamedTuple):
    """How real numbers become those integers."""

    count_bits: int
    weight: float  # integer steps in a weight of 1
    total: float  # and in a weighted target of 1

    @classmethod
    def of(cls, rows: int, most_weight: float) -> Units:
        """For rows whose weights, and whose weighted targets without their signs, each add up to `most_weight`."""
        bits = 60 - int(most_weight).bit_length()
        return cls(rows.bit_length(), 2.0 ** (bits + 2 - rows.bit_length()), 2.0**bits)


@helper
def mass_of(weight: float, units: Units) -> int:
    return (max(1, int(weight * units.weight + 0.5)) << units.count_bits) + 1


@helper
def count_in(mass: int, units: Units) -> int:
    return mass & ((1 << units.count_bits) - 1)


@intrinsic
def _add_pair(_: Any, target: Any, first: Any, second: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        place, pair = builder.inttoptr(arguments[0], _PAIR.as_pointer()), _PAIR(None)
        for lane in range(2):
            pair = builder.insert_element(pair, arguments[1 + lane], ir.IntType(32)(lane))
        builder.store(builder.add(builder.load(place, align=8), pair), place, align=8)

    return types.void(types.intp, types.int64, types.int64), emit


@helper
def _fetch(order: Any, i: int, pairs: int, table: int, row_bytes: int, width: int) -> tuple[int, int]:
    """A row's two integers. Also asks the cache for a later row's, and for its bins."""
    ahead, pair = order[i + AHEAD], pointer(pairs + 16 * order[i], np.int64)
    prefetch(pairs + 16 * ahead)
    prefetch(table + ahead * row_bytes)
    prefetch(table + ahead * row_bytes + width - 1)
    return pair[0], pair[1]


@helper
def _add(start: int, cell: int, lanes: int, mass: int, second: int) -> None:
    if lanes == 2:
        _add_pair(start + 16 * cell, mass, second)
    else:
        sums = pointer(start + 8 * lanes * cell, np.int64)
        sums[0] += mass
        sums[1 + second] += mass


@helper
def add_rows(
    by_row: np.ndarray, low: int, high: int, rows: np.ndarray, examples: np.ndarray, cells: np.ndarray
) -> None:
    """Add rows to the histograms, [columns, CELLS, lanes], of the columns from `low` to before `high`."""
    columns, lanes, order = by_row.shape[1], cells.shape[2], pointer(rows.ctypes.data, np.int32)
    for first in range(0, len(rows), _BLOCK):
        for column in range(low, high, _BAND):
            table, width = np.intp(by_row.ctypes.data) + column, min(_BAND, high - column)
            start, whole = np.intp(cells.ctypes.data) + column * CELLS * lanes * 8, width // 8 * (lanes == 2)
            for i in range(first, min(first + _BLOCK, len(rows))):
                mass, second = _fetch(order, i, np.intp(examples.ctypes.data), table, columns, width)
                words, bins = (
                    pointer(table + order[i] * columns, np.int64),
                    pointer(table + order[i] * columns, np.uint8),
                )
                for w in range(whole):
                    word = words[w]
                    for c in range(8):
                        _add_pair(start + ((8 * w + c) * CELLS + ((word >> 8 * c) & 255)) * 16, mass, second)
                for c in range(8 * whole, width):
                    _add(start, c * CELLS + bins[c], lanes, mass, second)


@helper
def add_columns(
    by_row: np.ndarray, columns: np.ndarray, rows: np.ndarray, examples: np.ndarray, cells: np.ndarray
) -> None:
    """Add rows to the histograms of a few columns."""
    lanes, start, order = cells.shape[2], np.intp(cells.ctypes.data), pointer(rows.ctypes.data, np.int32)
    table, width = np.intp(by_row.ctypes.data), by_row.shape[1]
    for i in range(len(rows)):
        mass, second = _fetch(order, i, np.intp(examples.ctypes.data), table, width, columns[-1] + 1)
        bins = pointer(table + order[i] * width, np.uint8)
        for c in range(len(columns)):
            _add(start, c * CELLS + bins[columns[c]], lanes, mass, second)


@helper
def clear(cells: np.ndarray, size: int) -> None:
    """Empty the first bins of a column."""
    sums = pointer(cells.ctypes.data, np.int64)
    for i in range(size * cells.shape[1]):
        sums[i] = 0


@helper
def add_times(factor: int, source: np.ndarray, target: np.ndarray, size: int) -> None:
    given, sums = pointer(source.ctypes.data, np.int64), pointer(target.ctypes.data, np.int64)
    for i in range(size * target.shape[1]):
        sums[i] += factor * given[i]
