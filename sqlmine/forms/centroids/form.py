"""The centroids form."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sqlmine.data.inputs import Inputs, Shape
from sqlmine.data.kernels import kernel
from sqlmine.data.teamwork import BATON, await_baton, pass_baton
from sqlmine.forms.centroids.nearest import CLUSTER, TILE_ROWS, find_nearest, new_room, packed, put_level
from sqlmine.forms.segments import Ruler, Segments, measure, read_segments
from sqlmine.forms.space import Space, coordinate, level_of
from sqlmine.forms.stored import Tables


@dataclass(frozen=True)
class Centroids(Segments):
    name = "centroids"

    @cached_property
    def _packed(self) -> np.ndarray:
        return packed(self.ruler.places[:-1])

    def place(self, inputs: Inputs, baton: np.ndarray = BATON) -> tuple[np.ndarray, np.ndarray]:
        return self._place(inputs, np.empty((2, inputs.rows)), baton)

    def nodes(self, inputs: Inputs) -> np.ndarray:
        return self._place(inputs, np.empty((2, 0)), BATON)[0]

    def _place(self, inputs: Inputs, squares: np.ndarray, baton: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        nodes = np.empty(inputs.rows, np.int32)
        _place_rows(self.space, self.ruler, self._packed, *inputs, *new_room(self.space), nodes, squares, baton)
        return nodes, squares

    @classmethod
    def from_tables(cls, tables: Tables, shape: Shape) -> Self:
        return cls(*read_segments(tables, shape))


@kernel
def _place_rows(
    space: Space,
    ruler: Ruler,
    centres: np.ndarray,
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
                put_level(space, c, level_of(space.starts, c, codes[c, first + r]), tile, r)
        find_nearest(tile, centres, answer)
        found = nodes[first:]
        for r in range(rows):
            found[r] = answer[CLUSTER, r] + 1
    measure(space, ruler, numbers, codes, nodes, squares)
    await_baton(baton)
