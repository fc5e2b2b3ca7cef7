"""Many dot products of a tile's columns at once. Each column that is loaded serves several of them."""

from itertools import product
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sqlmine.data.kernels import helper
from sqlmine.forms.linear.vectors import TILE_ROWS

HEIGHT, _WIDTH, _LANES = 3, 4, 4  # twelve sums and what they multiply fill the vector registers
_VECTOR, _INDEX = ir.VectorType(ir.DoubleType(), _LANES), ir.IntType(32)


@helper
def add_products(sums: np.ndarray, tile: np.ndarray, factors: np.ndarray, scaled: np.ndarray) -> None:
    """Add the sums of factor * column * column to an upper triangle. `scaled` is room for HEIGHT columns."""
    last = len(sums) - 1
    for top in range(0, len(sums), HEIGHT):
        for i in range(HEIGHT):
            out, column = scaled[i], tile[min(top + i, last)]
            for r in range(TILE_ROWS):
                out[r] = factors[r] * column[r]
        for at in range(top, len(sums), _WIDTH):
            right = tile[at], tile[min(at + 1, last)], tile[min(at + 2, last)], tile[min(at + 3, last)]
            found = _dots((scaled[0], scaled[1], scaled[2]), right)
            for i in range(min(HEIGHT, len(sums) - top)):
                for j in range(min(_WIDTH, len(sums) - at)):
                    sums[top + i, at + j] += found[i * _WIDTH + j]


@intrinsic
def _dots(_: Any, lefts: Any, rights: Any) -> Any:
    """Of each of HEIGHT columns with each of _WIDTH."""
    result = types.UniTuple(types.float64, HEIGHT * _WIDTH)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def starts(kind: Any, columns: Any) -> list[Any]:
            arrays = (
                context.make_array(kind.dtype)(context, builder, c) for c in cgutils.unpack_tuple(builder, columns)
            )
            return [builder.bitcast(array.data, _VECTOR.as_pointer()) for array in arrays]

        def added_pairs(one: Any, other: Any) -> Any:
            mask = ir.VectorType(_INDEX, _LANES)
            halves = (builder.shuffle_vector(one, other, mask([k, k + 2, k + 4, k + 6])) for k in (0, 1))
            return builder.fadd(*halves)

        sides = list(map(starts, signature.args, arguments))
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        multiply_add = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{_LANES}f64")
        places = [cgutils.alloca_once_value(builder, _VECTOR(None)) for _ in range(result.count)]
        with cgutils.for_range(builder, _INDEX(TILE_ROWS // _LANES)) as loop:
            left, right = ([builder.load(builder.gep(s, [loop.index]), align=8) for s in side] for side in sides)
            for j, i in product(range(_WIDTH), range(HEIGHT)):
                place = places[i * _WIDTH + j]
                builder.store(builder.call(multiply_add, [left[i], right[j], builder.load(place)]), place)
        totals = []
        for first in range(0, result.count, _LANES):
            a, b, c, d = map(builder.load, places[first : first + _LANES])
            four = added_pairs(added_pairs(a, b), added_pairs(c, d))
            totals += [builder.extract_element(four, _INDEX(lane)) for lane in range(_LANES)]
        return context.make_tuple(builder, result, totals)

    return result(lefts, rights), emit
