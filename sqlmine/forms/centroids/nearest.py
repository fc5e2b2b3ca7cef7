"""Finds the two nearest centres for a tile of rows, in float32 with a row in each lane of a vector.

Differences are squared directly. Expanding them into a matrix product would lose the digits that tell near centres
apart, and could not leave out what a row does not know.
"""

from typing import Any, NamedTuple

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


class Packed(NamedTuple):
    """Centres as `find_nearest` reads them, in float32. Those that fill up the last group are infinitely far away."""

    numbers: np.ndarray  # [centres, numbers]
    levels: np.ndarray  # [levels + 1, centres]: `Space.level_squares`, and nothing for unknown

    @classmethod
    def of(cls, space: Space, places: np.ndarray) -> Packed:
        k, count = len(places), padded(len(places), _TOGETHER)
        numbers, levels = (
            np.full(shape, np.inf, np.float32) for shape in ((count, space.numbers), (len(space.heights) + 1, count))
        )
        numbers[:k], levels[:-1, :k], levels[-1, :k] = places[:, : space.numbers], space.level_squares(places).T, 0
        return cls(numbers, levels)


def new_room(space: Space, centres: Packed) -> tuple[np.ndarray, np.ndarray]:
    """A tile for `Space.located` rows, and a place for the answer, after which come the categories' squares."""
    width, groups = space.numbers + space.categories, len(centres.numbers) if space.categories else _TOGETHER
    room = aligned_zeros((width + 3 + groups) * TILE_ROWS).reshape(-1, TILE_ROWS)
    return room[:width], room[width:]


@helper
def find_nearest(tile: np.ndarray, centres: Packed, answer: np.ndarray) -> None:
    """Of equally near centres, the first wins. A category costs one look-up, however many values it has."""
    (count, numbers), table, squares = centres.numbers.shape, centres.levels, answer[3:]
    has_categories, unknown = len(tile) > numbers, np.float32(len(table) - 1)
    for k in range(0, count * has_categories, _TOGETHER):
        for r in range(TILE_ROWS):
            a = b = c = d = np.float32(0)
            for j in range(numbers, len(tile)):
                own = table[np.uint32(tile[j, r] if tile[j, r] < unknown else unknown), k:]
                a, b, c, d = a + own[0], b + own[1], c + own[2], d + own[3]
            squares[k, r], squares[k + 1, r], squares[k + 2, r], squares[k + 3, r] = a, b, c, d
    places, step = centres.numbers.ctypes.data, _TOGETHER * has_categories
    _search(tile.ctypes.data, places, count // _TOGETHER, numbers, squares.ctypes.data, step, answer.ctypes.data)


@intrinsic
def _search(_: Any, tile: Any, centres: Any, groups: Any, axes: Any, starts: Any, step: Any, out: Any) -> Any:
    """Each group's sums begin from rows of `starts`, `step` further on than those of the group before."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        tile, centres, groups, axes, starts, step, out = arguments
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
            rows = (builder.add(builder.mul(group.index, step), index(c)) for c in range(_TOGETHER))
            firsts = ([builder.load(place, align=4) for place in vectors_at(starts, row)] for row in rows)
            sums = [[cgutils.alloca_once_value(builder, value) for value in values] for values in firsts]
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

    return types.void(*[types.intp] * 7), emit
