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
from numba.core import cgutils
from numba.extending import intrinsic

from sqlmine.data.kernels import helper, pointer

CELLS = 260  # for each column: 256 bins, and a gap that keeps columns from falling on the same cache sets
GROUP = 8  # columns whose histograms fit the fastest cache together

_BLOCK = 2048  # rows that stay in the cache while one group of columns after another passes over them
_AHEAD = 16  # rows
_PAIR = ir.VectorType(ir.IntType(64), 2)


class Units(NamedTuple):
    """How real numbers become those integers."""

    count_bits: int
    weight: float  # integer steps in a weight of 1
    total: float  # and in a weighted target of 1

    @classmethod
    def of(cls, rows: int, most_weight: float) -> "Units":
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


@intrinsic
def _prefetch(_: Any, address: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        byte_pointer, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [byte_pointer, word, word, word])
        prefetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(prefetch, [builder.inttoptr(arguments[0], byte_pointer), word(0), word(3), word(1)])

    return types.void(types.intp), emit


@helper
def _add_class(cell: int, mass: int, code: int) -> None:
    sums = pointer(cell, np.int64)
    sums[0] += mass
    sums[1 + code] += mass


@helper
def add_rows(by_row: np.ndarray, rows: np.ndarray, examples: np.ndarray, cells: np.ndarray) -> None:
    """Add rows to the histograms of all columns, [columns, CELLS, lanes]."""
    columns, lanes = by_row.shape[1], cells.shape[2]
    pairs, table, order = (
        np.intp(examples.ctypes.data),
        np.intp(by_row.ctypes.data),
        pointer(rows.ctypes.data, np.int32),
    )
    for first in range(0, len(rows), _BLOCK):
        for column in range(0, columns, GROUP):
            start, width = np.intp(cells.ctypes.data) + column * CELLS * lanes * 8, min(GROUP, columns - column)
            for i in range(first, min(first + _BLOCK, len(rows))):
                ahead = order[i + _AHEAD]  # the array of rows ends in a margin
                _prefetch(table + ahead * columns + column + GROUP - 1)
                _prefetch(pairs + 16 * ahead)
                bins, pair = (
                    pointer(table + order[i] * columns + column, np.uint8),
                    pointer(pairs + 16 * order[i], np.int64),
                )
                mass, second = pair[0], pair[1]
                if lanes > 2:
                    for c in range(width):
                        _add_class(start + (c * CELLS + bins[c]) * lanes * 8, mass, second)
                elif width == GROUP:
                    for c in range(GROUP):
                        _add_pair(start + (c * CELLS + bins[c]) * 16, mass, second)
                else:
                    for c in range(width):
                        _add_pair(start + (c * CELLS + bins[c]) * 16, mass, second)


@helper
def add_columns(
    by_column: np.ndarray, columns: np.ndarray, rows: np.ndarray, examples: np.ndarray, cells: np.ndarray
) -> None:
    """Add rows to the histograms of a few columns."""
    lanes, start, pairs = cells.shape[2], np.intp(cells.ctypes.data), np.intp(examples.ctypes.data)
    table, order = pointer(by_column.ctypes.data, np.uint8), pointer(rows.ctypes.data, np.int32)
    for i in range(len(rows)):
        _prefetch(pairs + 16 * order[i + _AHEAD])
        row = order[i]
        pair = pointer(pairs + 16 * row, np.int64)
        mass, second = pair[0], pair[1]
        for c in range(len(columns)):
            cell = c * CELLS + table[columns[c] * by_column.shape[1] + row]
            if lanes > 2:
                _add_class(start + cell * lanes * 8, mass, second)
            else:
                _add_pair(start + cell * 16, mass, second)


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
