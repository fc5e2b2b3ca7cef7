"""Arithmetic on TILE_ROWS doubles at a time, in vector registers and in one fixed order."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from sqlmine.data.instructions import fused, spread
from sqlmine.data.machine import aligned_zeros

TILE_ROWS = 128  # rows that are worked on together, one in each lane of a vector
_LANES, _SUMS = 8, 4  # several sums, so that an addition need not wait for the one before
TILE_STEP = TILE_ROWS + _LANES  # from one column to the next
_VECTOR, _INDEX = ir.VectorType(ir.DoubleType(), _LANES), ir.IntType(32)


def new_tile(columns: int) -> np.ndarray:
    """[columns, TILE_ROWS and some spare] zeros. Columns start on cache lines, and do not compete for one cache set."""
    return aligned_zeros(columns * TILE_STEP, np.float64).reshape(columns, TILE_STEP)


def _places(context: Any, builder: Any, kind: Any, array: Any) -> list[Any]:
    first = builder.bitcast(context.make_array(kind)(context, builder, array).data, _VECTOR.as_pointer())
    return [builder.gep(first, [_INDEX(i)]) for i in range(TILE_ROWS // _LANES)]


def _shuffled(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INDEX, _LANES)(lanes))


@intrinsic
def dot(_: Any, left: Any, right: Any) -> Any:
    """Of two columns of a tile."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        columns = (_places(context, builder, *each) for each in zip(signature.args, arguments, strict=True))
        sums = [_VECTOR(None)] * _SUMS
        for i, places in enumerate(zip(*columns, strict=True)):
            one, other = (builder.load(place, align=8) for place in places)
            sums[i % _SUMS] = fused(builder, one, other, sums[i % _SUMS])
        total = builder.fadd(builder.fadd(sums[0], sums[1]), builder.fadd(sums[2], sums[3]))
        for distance in (4, 2, 1):
            total = builder.fadd(total, _shuffled(builder, total, [lane ^ distance for lane in range(_LANES)]))
        return builder.extract_element(total, _INDEX(0))

    return types.float64(left, right), emit


@intrinsic
def add_scaled(_: Any, target: Any, source: Any, factor: Any) -> Any:
    """target += factor * source, for two columns of a tile."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        columns = (_places(context, builder, *each) for each in zip(signature.args[:2], arguments, strict=False))
        factors = spread(builder, arguments[2], _LANES)
        for out, added in zip(*columns, strict=True):
            total = fused(builder, factors, builder.load(added, align=8), builder.load(out, align=8))
            builder.store(total, out, align=8)

    return types.void(target, source, types.float64), emit
