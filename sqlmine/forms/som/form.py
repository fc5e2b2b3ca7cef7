"""The self-organising map form."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from sqlmine.data.inputs import Inputs, Shape
from sqlmine.forms.base import Embedding
from sqlmine.forms.centroids.form import Centroids
from sqlmine.forms.content import Terms, content_of
from sqlmine.forms.segments import read_segments
from sqlmine.forms.som.tables import MAPS
from sqlmine.forms.stored import Tables


def grid_of(height: int, width: int) -> np.ndarray:
    """[2, units]: each unit's row and column, from 1."""
    return np.indices((height, width), np.float64).reshape(2, -1) + 1


@dataclass(frozen=True)
class Som(Centroids, Embedding):
    """Unlike clusters, units keep their order and may have no rows."""

    name = "som"

    height: int
    width: int

    @cached_property
    def _grid(self) -> np.ndarray:
        return grid_of(self.height, self.width)

    @property
    def dimensions(self) -> int:
        return 2

    def transform(self, inputs: Inputs) -> np.ndarray:
        return self._grid[:, self.nodes(inputs) - 1]

    def u_matrix(self) -> np.ndarray:
        """[height, width]: each unit's mean distance to those beside, above and below it."""
        places = self.ruler.places[:-1].reshape(self.height, self.width, -1)
        sums = np.zeros((2, self.height, self.width))
        for own, (total, count) in ((places, sums), (places.swapaxes(0, 1), sums.swapaxes(1, 2))):
            gaps = np.linalg.norm(np.diff(own, axis=0), axis=2)
            for side in (slice(1, None), slice(None, -1)):
                total[side] += gaps
                count[side] += 1
        return sums[0] / np.maximum(sums[1], 1)

    def content(self, terms: Terms) -> pa.Table:
        """A unit is described as a cluster is, with its place on the grid. Its score is its height in the U-matrix."""
        root, *units = super().content(terms).to_pylist()
        for unit, row, column, height in zip(units, *self._grid, self.u_matrix().ravel(), strict=True):
            traits = "".join(unit["caption"].partition(":")[1:]) if unit["support"] else ""
            figures = unit["distribution"] if unit["support"] else []
            unit |= {"node_type": "unit", "caption": f"Unit {unit['node']} (row {row:g}, column {column:g}){traits}"}
            unit |= {"distribution": {"(row)": row, "(column)": column} | dict(figures), "score": height}
        return content_of([root, *units])

    def to_tables(self) -> Tables:
        return super().to_tables() | MAPS.of(height=[self.height], width=[self.width])

    @classmethod
    def from_tables(cls, tables: Tables, shape: Shape) -> Self:
        stored = MAPS.read(tables)
        form = cls(*read_segments(tables, shape, least_size=0), stored.only("height"), stored.only("width"))
        stored.require(form.height > 0 and form.height * form.width == form.clusters, "height")
        return form
