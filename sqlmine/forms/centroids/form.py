"""The centroids form."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sqlmine.data.arrow import UNKNOWN
from sqlmine.data.inputs import Inputs, Shape
from sqlmine.data.kernels import kernel
from sqlmine.data.teamwork import BATON, await_baton, pass_baton
from sqlmine.forms.centroids.nearest import CLUSTER, TILE_ROWS, Packed, find_nearest, new_room
from sqlmine.forms.segments import Ruler, Segments, measure, read_segments
from sqlmine.forms.space import Space, coordinate, level_of
from sqlmine.forms.stored import Tables


@dataclass(frozen=True)
class Centroids(Segments):
    name = "centroids"

    @cached_property
    def _packed(self) -> Packed:
        return Packed.of(self.space, self.ruler.places[:-1])

    def place(self, inputs: Inputs, baton: np.ndarray = BATON) -> tuple[np.ndarray, np.ndarray]:
        return self._place(inputs, np.empty((2, inputs.rows)), baton)

    def nodes(self, inputs: Inputs) -> np.ndarray:
        return self._place(inputs, np.empty((2, 0)), BATON)[0]

    def _place(self, inputs: Inputs, squares: np.ndarray, baton: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        nodes, room = np.empty(inputs.rows, np.int32), new_room(self.space, self._packed)
        _place_rows(self.space, self.ruler, self._packed, *inputs, *room, nodes, squares, baton)
        return nodes, squares

    @classmethod
    def from_tables(cls, tables: Tables, shape: Shape) -> Self:
        return cls(*read_segments(tables, shape))


@kernel
def _place_rows(
    space: Space,
    ruler: Ruler,
    centres: Packed,
    numbers: np.ndarray,
    codes: np.ndarray,
    tile: np.ndarray,
    answer: np.ndarray,
    nodes: np.ndarray,
    squares: np.ndarray,
    baton: np.ndarray,
) -> None:
    pass_baton(baton)
    for first in range(0, len(nodes), TILE_ROWS):
        rows = min(TILE_ROWS, len(nodes) - first)
        for j in range(len(numbers)):
            values, out, origin, per_unit = numbers[j][first:], tile[j], space.origins[j], 1 / space.scales[j]
            for r in range(rows):
                out[r] = coordinate(values[r], origin, per_unit)
        for c in range(len(codes)):
            for r in range(rows):
                level = level_of(space.starts, c, codes[c, first + r])
                tile[len(numbers) + c, r] = np.nan if level == UNKNOWN else level
        find_nearest(tile, centres, answer)
        found = nodes[first:]
        for r in range(rows):
            found[r] = answer[CLUSTER, r] + 1
    measure(space, ruler, numbers, codes, nodes, squares)
    await_baton(baton)
