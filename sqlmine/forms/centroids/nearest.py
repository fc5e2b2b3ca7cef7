"""Finds the two nearest centres for a tile of rows, in float32 with a row in each lane of a vector.

Differences are squared directly. Expanding them into a matrix product would lose the digits that tell near centres
apart, and could not leave out what a row does not know.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sqlmine.data.instructions import LANES, VECTOR, fetch_line, fused, spread
from sqlmine.data.kernels import helper
from sqlmine.data.machine import LINE, aligned_zeros, has_feature, padded
from sqlmine.forms.space import Space

# Only AVX-512 has the registers for the sums of three vectors of rows.
_VECTORS = 3 if has_feature("avx512f") else 1
_TOGETHER = 4  # centres

TILE_ROWS = _VECTORS * LANES
CLUSTER, NEAREST, SECOND = range(3)  # the answer for each row: a cluster and two squared distances


def new_room(space: Space) -> tuple[np.ndarray, np.ndarray]:
    """A tile, and a place for the answer."""
    room = aligned_zeros((space.axes + 3) * TILE_ROWS).reshape(-1, TILE_ROWS)
    return room[:-3], room[-3:]


def packed(places: np.ndarray) -> np.ndarray:
    """Centres as `find_nearest` reads them. Those that fill up the last group are infinitely far away."""
    centres = np.full((padded(len(places), _TOGETHER), places.shape[1]), np.inf, np.float32)
    centres[: len(places)] = places
    return centres


@helper
def put_level(space: Space, category: int, level: int, tile: np.ndarray, row: int) -> None:
    """Write a row's coordinates on the axes of one category. A negative level is unknown."""
    axes = tile[len(space.origins) :]
    for other in range(space.starts[category], space.starts[category + 1]):
        axes[other, row] = np.nan if level < 0 else 0.0
    if level >= 0:
        axes[level, row] = space.heights[level]


@helper
def find_nearest(tile: np.ndarray, centres: np.ndarray, answer: np.ndarray) -> None:
    """Of equally near centres, the first wins."""
    _search(tile.ctypes.data, centres.ctypes.data, len(centres) // _TOGETHER, centres.shape[1], answer.ctypes.data)


@intrinsic
def _search(_: Any, tile: Any, centres: Any, groups: Any, axes: Any, out: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        tile, centres, groups, axes, out = arguments
        index, centres = axes.type, builder.inttoptr(centres, ir.FloatType().as_pointer())
        lines = builder.mul(axes, index(_VECTORS))

        def variables(value: float) -> list[Any]:
            return [cgutils.alloca_once_value(builder, VECTOR([value] * LANES)) for _ in range(_VECTORS)]

        def vectors_at(address: Any, row: Any) -> list[Any]:
            start, first = builder.inttoptr(address, VECTOR.as_pointer()), builder.mul(row, index(_VECTORS))
            return [builder.gep(start, [builder.add(first, index(v))]) for v in range(_VECTORS)]

        def keep_where(condition: Any, value: Any, variable: Any) -> None:
            builder.store(builder.select(condition, value, builder.load(variable)), variable)

        answer = variables(0.0), variables(np.inf), variables(np.inf)
        with cgutils.for_range(builder, groups) as group:
            clusters = [builder.add(builder.mul(group.index, index(_TOGETHER)), index(c)) for c in range(_TOGETHER)]
            sums = [variables(0.0) for _ in clusters]
            with cgutils.for_range(builder, axes) as axis:
                values = [builder.load(place, align=4) for place in vectors_at(tile, axis.index)]
                ahead = builder.add(builder.mul(group.index, axes), axis.index)  # fetch the next tile, a line at a time
                line = builder.add(lines, builder.select(builder.icmp_signed("<", ahead, lines), ahead, index(0)))
                fetch_line(builder, builder.add(tile, builder.mul(line, index(LINE))), nearness=2)
                known = [builder.fcmp_ordered("==", value, value) for value in values]
                for cluster, totals in zip(clusters, sums, strict=True):
                    place = builder.gep(centres, [builder.add(builder.mul(cluster, axes), axis.index)])
                    centre = spread(builder, builder.load(place))
                    for value, counts, total in zip(values, known, totals, strict=True):
                        gap = builder.fsub(value, centre)
                        keep_where(counts, fused(builder, gap, gap, builder.load(total)), total)
            for cluster, totals in zip(clusters, sums, strict=True):
                number = spread(builder, builder.sitofp(cluster, ir.FloatType()))
                for total, best, nearest, second in zip(map(builder.load, totals), *answer, strict=True):
                    nearer = builder.fcmp_ordered("<", total, builder.load(nearest))
                    loser = builder.select(nearer, builder.load(nearest), total)
                    keep_where(builder.fcmp_ordered("<", loser, builder.load(second)), loser, second)
                    keep_where(nearer, total, nearest)
                    keep_where(nearer, number, best)
        for row, found in enumerate(answer):
            for variable, place in zip(found, vectors_at(out, index(row)), strict=True):
                builder.store(builder.load(variable), place, align=4)

    return types.void(*[types.intp] * 5), emit
