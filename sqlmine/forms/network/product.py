"""The matrix product behind every layer.

BLAS is no use here: its thread count is a setting of the whole process, and its rounding depends on where a row
falls in a batch. Each sum below runs in one fixed order, in vector registers.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sqlmine.data.instructions import FLOAT, INDEX, LANES, Writer, instruction, spread
from sqlmine.data.kernels import helper
from sqlmine.data.machine import has_feature

ROW_MULTIPLE = 8  # row counts are padded to a multiple of this, and widths to one of LANES
_WIDE = has_feature("avx512f")  # only it has the registers for a tile of 8 x 32 sums
_TILE_ROWS = 8 if _WIDE else 4


def _tile(vectors: int, adds: bool = False) -> Any:
    """An instruction that computes _TILE_ROWS x (`vectors` * LANES) entries of a product.

    Each row's sums begin as the row at `start`, or if it `adds`, as its own row of the matrix there.
    """

    def write(w: Writer, *arguments: Any) -> None:
        (left, row_step, depth_step, depth, right, width, start, out), b = arguments, w.builder

        def offsets(row: Any) -> list[Any]:
            return [b.add(b.mul(row, width), INDEX(v * LANES)) for v in range(vectors)]

        def loaded(address: Any, row: Any) -> list[Any]:
            return [w.load(address, offset) for offset in offsets(row)]

        firsts = (
            [loaded(start, INDEX(r)) for r in range(_TILE_ROWS)] if adds else [loaded(start, INDEX(0))] * _TILE_ROWS
        )
        sums = [[cgutils.alloca_once_value(b, vector) for vector in first] for first in firsts]
        with cgutils.for_range(b, depth) as loop:
            factors = loaded(right, loop.index)
            for r, row in enumerate(sums):
                value = spread(b, w.load(left, b.add(b.mul(row_step, INDEX(r)), b.mul(depth_step, loop.index)), FLOAT))
                for total, factor in zip(row, factors, strict=True):
                    w.accumulate(total, value, factor)
        for r, row in enumerate(sums):
            for total, offset in zip(row, offsets(INDEX(r)), strict=True):
                w.store(b.load(total), out, offset)

    @intrinsic
    def tile(
        _: Any, left: Any, row_step: Any, depth_step: Any, depth: Any, right: Any, width: Any, start: Any, out: Any
    ) -> Any:
        return instruction(write, *[types.intp] * 8)

    return tile


_single_tile, _double_tile = _tile(1), _tile(2)
_single_sum, _double_sum = _tile(1, adds=True), _tile(2, adds=True)


@intrinsic
def _add_vector(_: Any, target: Any, source: Any) -> Any:
    def write(w: Writer, target: Any, source: Any) -> None:
        w.store(w.builder.fadd(w.load(target, 0), w.load(source, 0)), target, 0)

    return instruction(write, types.intp, types.intp)


@helper
def add_row(target: int, source: int, width: int) -> None:
    """Add the `width` floats at one address to those at another."""
    for lane in range(0, 4 * width, 4 * LANES):
        _add_vector(target + lane, source + lane)


@helper
def multiply(
    left: int, rows: int, row_step: int, depth_step: int, depth: int, right: int, width: int, start: int, out: int
) -> None:
    """out[r, c] = start[c] + the sum over d of left[r * row_step + d * depth_step] * right[d, c], given addresses.

    `right` and `out` have `width` columns. Rows up to the next multiple of ROW_MULTIPLE are read and written too.
    """
    column = 0
    while column < width:
        double = _WIDE and width - column >= 2 * LANES
        for row in range(0, rows, _TILE_ROWS):
            a, b, c = left + 4 * row * row_step, right + 4 * column, out + 4 * (row * width + column)
            if double:
                _double_tile(a, row_step, depth_step, depth, b, width, start + 4 * column, c)
            else:
                _single_tile(a, row_step, depth_step, depth, b, width, start + 4 * column, c)
        column += 2 * LANES if double else LANES


@helper
def add_product(
    left: int, rows: int, row_step: int, depth_step: int, depth: int, right: int, width: int, out: int
) -> None:
    """Like `multiply`, but added to what `out` holds."""
    doubled = width // (2 * LANES) * 2 * LANES if _WIDE else 0
    for row in range(0, rows, _TILE_ROWS):
        a, c = left + 4 * row * row_step, out + 4 * row * width
        for at in range(0, 4 * doubled, 8 * LANES):
            _double_sum(a, row_step, depth_step, depth, right + at, width, c + at, c + at)
        for at in range(4 * doubled, 4 * width, 4 * LANES):
            _single_sum(a, row_step, depth_step, depth, right + at, width, c + at, c + at)
