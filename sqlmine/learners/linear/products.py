"""Sums over all the columns of a tile at once, in vector registers and in one fixed order.

Columns are taken several at a time, so a tile and a matrix of sums each need SPARE more than are in use.
"""

from itertools import product
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sqlmine.data.instructions import INDEX, Writer, fetch_line, instruction, spread
from sqlmine.data.kernels import helper
from sqlmine.forms.linear.vectors import TILE_ROWS, TILE_STEP

SPARE = 3

_HEIGHT, _LANES = 3, 4  # twelve sums and what they multiply fill the vector registers
_PANEL, _STRIPE = 2 * _HEIGHT, 4 * _LANES  # columns that stay in the nearest cache while they are used
_STACK = 8  # vectors of one column that are summed side by side
_DOUBLE = ir.DoubleType()
_VECTOR = ir.VectorType(_DOUBLE, _LANES)


@helper
def weigh_columns(out: np.ndarray, tile: np.ndarray, columns: int, factors: np.ndarray) -> None:
    for column in range(columns):
        scaled, values = out[column], tile[column]
        for r in range(TILE_ROWS):
            scaled[r] = factors[r] * values[r]


@helper
def mix_columns(tile: np.ndarray, recipes: np.ndarray, mixed: np.ndarray) -> None:
    """Replace each of the `mixed` columns in turn by its row of a lower triangle times the columns."""
    for r in range(0, TILE_ROWS, _STACK * _LANES):
        for column in mixed:
            _combine(_address(tile, column, r), _address(tile, 0, r), _address(recipes, column, 0), column + 1)


@helper
def add_products(sums: np.ndarray, left: np.ndarray, right: np.ndarray, coming: np.ndarray, first: int) -> None:
    """Add the dot product of each left column with each right one to an upper triangle.

    Meanwhile memory would be idle, so it fetches the tile of rows from `first` at each address in `coming`.
    """
    columns, fetched = len(sums) - SPARE, 0
    for panel in range(0, columns, _PANEL):
        for step in range(0, columns - panel, _LANES):
            for top in range(panel, min(panel + _PANEL, columns - step), _HEIGHT):
                ahead = coming[fetched] + 8 * first if fetched < len(coming) else _address(left, top, 0)
                out, fetched = _address(sums, top, top + step), fetched + 1
                _add_dots(out, sums.strides[0], _address(left, top, 0), _address(right, top + step, 0), ahead)


@helper
def add_rows(sums: np.ndarray, places: np.ndarray, tile: np.ndarray) -> None:
    """Add each row of a tile to the row of `sums` that `places` names for it."""
    columns, step = sums.shape[1] - SPARE, sums.strides[0]
    for stripe in range(0, columns, _STRIPE):
        for r in range(0, TILE_ROWS, _LANES):
            a, b = np.int64(places[r]) * step, np.int64(places[r + 1]) * step
            c, d = np.int64(places[r + 2]) * step, np.int64(places[r + 3]) * step
            for column in range(stripe, min(stripe + _STRIPE, columns), _LANES):
                out = _address(sums, 0, column)
                _add_turned(_address(tile, column, r), out + a, out + b, out + c, out + d)


@helper
def _address(matrix: np.ndarray, row: int, column: int) -> np.int64:
    return np.int64(matrix.ctypes.data) + row * matrix.strides[0] + 8 * column


def _place(builder: Any, address: Any, vector: Any = 0, column: int = 0) -> Any:
    """So many vectors down from an address in a tile, and so many columns on."""
    start = builder.gep(builder.inttoptr(address, _DOUBLE.as_pointer()), [INDEX(column * TILE_STEP)])
    vectors = builder.bitcast(start, _VECTOR.as_pointer())
    return builder.gep(vectors, [INDEX(vector) if isinstance(vector, int) else vector])


def _load(builder: Any, address: Any, vector: Any = 0, column: int = 0) -> Any:
    return builder.load(_place(builder, address, vector, column), align=8)


def _add_at(builder: Any, address: Any, vector: Any) -> None:
    builder.store(builder.fadd(_load(builder, address), vector), _place(builder, address), align=8)


def _turned(builder: Any, vectors: list[Any]) -> list[Any]:
    """The transpose of four vectors."""

    def picked(one: Any, other: Any, *lanes: int) -> Any:
        return builder.shuffle_vector(one, other, ir.VectorType(ir.IntType(32), _LANES)(lanes))

    upper, lower = ([picked(*pair, k, k + 4, k + 2, k + 6) for k in (0, 1)] for pair in (vectors[:2], vectors[2:]))
    return [picked(upper[k], lower[k], half, half + 1, half + 4, half + 5) for half in (0, 2) for k in (0, 1)]


@intrinsic
def _combine(_: Any, out: Any, tile: Any, factors: Any, count: Any) -> Any:
    """The sum of so many columns times their factors, for _STACK vectors of rows."""

    def write(writer: Writer, out: Any, tile: Any, factors: Any, count: Any) -> None:
        builder = writer.builder
        totals = [cgutils.alloca_once_value(builder, _VECTOR(None)) for _ in range(_STACK)]
        with cgutils.for_range(builder, count) as loop:
            factor = builder.load(builder.gep(builder.inttoptr(factors, _DOUBLE.as_pointer()), [loop.index]))
            column = builder.add(tile, builder.mul(loop.index, INDEX(8 * TILE_STEP)))
            for i, total in enumerate(totals):
                writer.accumulate(total, spread(builder, factor, _LANES), _load(builder, column, i))
        for i, total in enumerate(totals):
            builder.store(builder.load(total), _place(builder, out, i), align=8)

    return instruction(write, *[types.int64] * 4)


@intrinsic
def _add_turned(_: Any, tile: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """Add four rows of four columns at an address each."""

    def write(writer: Writer, tile: Any, *addresses: Any) -> None:
        columns = [_load(writer.builder, tile, column=j) for j in range(_LANES)]
        for address, row in zip(addresses, _turned(writer.builder, columns), strict=True):
            _add_at(writer.builder, address, row)

    return instruction(write, *[types.int64] * 5)


@intrinsic
def _add_dots(_: Any, sums: Any, step: Any, lefts: Any, rights: Any, ahead: Any) -> Any:
    """Of each of _HEIGHT columns with each of _LANES, while one column's worth of memory is fetched."""

    def write(writer: Writer, sums: Any, step: Any, lefts: Any, rights: Any, ahead: Any) -> None:
        builder = writer.builder
        totals = [[cgutils.alloca_once_value(builder, _VECTOR(None)) for _ in range(_LANES)] for _ in range(_HEIGHT)]
        with cgutils.for_range(builder, INDEX(TILE_ROWS // _LANES)) as loop:
            fetch_line(builder, builder.add(ahead, builder.mul(loop.index, INDEX(8 * _LANES))), nearness=2)
            left = [_load(builder, lefts, loop.index, i) for i in range(_HEIGHT)]
            right = [_load(builder, rights, loop.index, j) for j in range(_LANES)]
            for j, i in product(range(_LANES), range(_HEIGHT)):
                writer.accumulate(totals[i][j], left[i], right[j])
        for i, row in enumerate(totals):
            a, b, c, d = _turned(builder, list(map(builder.load, row)))
            address = builder.add(sums, builder.mul(step, INDEX(i)))
            _add_at(builder, address, builder.fadd(builder.fadd(a, b), builder.fadd(c, d)))

    return instruction(write, *[types.int64] * 5)
