"""The matrix product behind every layer.

BLAS is no use here: its thread count is a setting of the whole process, and its rounding depends on where a row
falls in a batch. Each sum below runs in one fixed order, in vector registers.
"""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sqlmine.data.kernels import helper

LANES = 16  # widths are padded to a multiple of this
ROW_MULTIPLE = 8  # and so are row counts, of this

# Only AVX-512 has the registers for a tile of 8 x 32 sums.
_WIDE = bool(binding.get_host_cpu_features().get("avx512f"))
_TILE_ROWS = 8 if _WIDE else 4
VECTOR = ir.VectorType(ir.FloatType(), LANES)


def padded(count: int, multiple: int = LANES) -> int:
    return -(-count // multiple) * multiple


def aligned_zeros(count: int) -> np.ndarray:
    """float32 zeros that start on a cache line, so that no vector straddles two."""
    memory = np.zeros(count + LANES, np.float32)
    return memory[-memory.ctypes.data % 64 // 4 :][:count]


def _place(builder: Any, address: Any, offset: Any, item: Any) -> Any:
    """A pointer to the float or vector that starts `offset` floats past an address."""
    floats = builder.inttoptr(address, ir.FloatType().as_pointer())
    return builder.bitcast(builder.gep(floats, [offset]), item.as_pointer())


def spread(builder: Any, value: Any) -> Any:
    """A float in every lane."""
    lane = builder.insert_element(VECTOR(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(lane, lane, ir.VectorType(ir.IntType(32), LANES)(None))


def _tile(vectors: int, adds: bool = False) -> Any:
    """An instruction that computes _TILE_ROWS x (`vectors` * LANES) entries of a product.

    Each row's sums begin as the row at `start`, or if it `adds`, as its own row of the matrix there.
    """

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        left, row_step, depth_step, depth, right, width, start, out = arguments
        index = depth.type
        fused = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(VECTOR, [VECTOR] * 3), f"llvm.fmuladd.v{LANES}f32"
        )

        def vectors_at(address: Any, offset: Any) -> list[Any]:
            return [_place(builder, address, builder.add(offset, index(v * LANES)), VECTOR) for v in range(vectors)]

        def loaded(address: Any, row: Any) -> list[Any]:
            return [builder.load(place, align=4) for place in vectors_at(address, builder.mul(row, width))]

        firsts = (
            [loaded(start, index(r)) for r in range(_TILE_ROWS)] if adds else [loaded(start, index(0))] * _TILE_ROWS
        )
        sums = [[cgutils.alloca_once_value(builder, vector) for vector in first] for first in firsts]
        with cgutils.for_range(builder, depth) as loop:
            factors = loaded(right, loop.index)
            for r, row in enumerate(sums):
                offset = builder.add(builder.mul(row_step, index(r)), builder.mul(depth_step, loop.index))
                value = spread(builder, builder.load(_place(builder, left, offset, ir.FloatType())))
                for total, factor in zip(row, factors, strict=True):
                    builder.store(builder.call(fused, [value, factor, builder.load(total)]), total)
        for r, row in enumerate(sums):
            for total, place in zip(row, vectors_at(out, builder.mul(width, index(r))), strict=True):
                builder.store(builder.load(total), place, align=4)

    @intrinsic
    def tile(
        _: Any, left: Any, row_step: Any, depth_step: Any, depth: Any, right: Any, width: Any, start: Any, out: Any
    ) -> Any:
        return types.void(*[types.intp] * 8), emit

    return tile


_single_tile, _double_tile = _tile(1), _tile(2)
_single_sum, _double_sum = _tile(1, adds=True), _tile(2, adds=True)


@intrinsic
def _add_vector(_: Any, target: Any, source: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        target, source = (builder.inttoptr(address, VECTOR.as_pointer()) for address in arguments)
        builder.store(builder.fadd(builder.load(target, align=4), builder.load(source, align=4)), target, align=4)

    return types.void(types.intp, types.intp), emit


@intrinsic
def prefetch(_: Any, address: Any) -> Any:
    """Start loading the cache line at an address."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        flag, place = ir.IntType(32), builder.inttoptr(arguments[0], ir.IntType(8).as_pointer())
        kind = ir.FunctionType(ir.VoidType(), [place.type, flag, flag, flag])
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), [place, flag(0), flag(3), flag(1)]
        )

    return types.void(types.intp), emit


@helper
def address(array: np.ndarray, offset: int) -> int:
    return np.intp(array.ctypes.data) + 4 * offset  # type: ignore[return-value]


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
