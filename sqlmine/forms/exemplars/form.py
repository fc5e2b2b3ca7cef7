"""The exemplars form."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from sqlmine.data.inputs import Inputs, Shape
from sqlmine.data.kernels import brief_kernel
from sqlmine.data.teamwork import BATON
from sqlmine.forms.exemplars.tables import POINTS, SETTINGS
from sqlmine.forms.knn.index import Index
from sqlmine.forms.segments import Segments, read_segments
from sqlmine.forms.space import FARTHEST
from sqlmine.forms.space_tables import NOISE
from sqlmine.forms.stored import Tables, lists_of


@dataclass(frozen=True)
class Exemplars(Segments):
    """The centres only describe the clusters. They have no say in where a row goes."""

    name = "exemplars"

    points: np.ndarray  # [points, axes], best in `leaf_order`
    owners: np.ndarray  # int32: each point's cluster, from 1
    reach: float  # 0 if there is no noise

    @property
    def noisy(self) -> bool:
        return self.reach > 0

    @cached_property
    def _index(self) -> Index:
        return Index(self.points)

    def nodes(self, inputs: Inputs) -> np.ndarray:
        return self._assign(inputs, NOISE)

    def positions(self, inputs: Inputs) -> np.ndarray:
        return self._assign(inputs, self.clusters)

    def _assign(self, inputs: Inputs, noise: int) -> np.ndarray:
        clusters, limit = np.empty(inputs.rows, np.int32), self.reach * self.reach if self.noisy else np.inf
        _look_up(self.owners, limit, noise, *self._index.nearest(self.space, inputs, 1), clusters)
        return clusters

    def place(self, inputs: Inputs, baton: np.ndarray = BATON) -> tuple[np.ndarray, np.ndarray]:
        return self.measured(inputs, self.positions(inputs))

    def strangeness(self, inputs: Inputs) -> np.ndarray:
        """With noise, the distance to the nearest point over the reach, so that noise is what scores above 1."""
        if not self.noisy:
            return super().strangeness(inputs)
        return np.sqrt(self._index.nearest(self.space, inputs, 1)[1][:, 0]) / self.reach

    def keeping(self, clusters: np.ndarray) -> Self:
        renumbered = np.zeros(self.clusters + 1, np.int32)
        renumbered[clusters + 1] = 1 + np.arange(len(clusters))
        owners = renumbered[self.owners]
        return replace(super().keeping(clusters), points=self.points[owners > 0], owners=owners[owners > 0])

    def to_tables(self) -> Tables:
        return (
            super().to_tables()
            | SETTINGS.of(points=[len(self.points)], reach=[self.reach])
            | POINTS.of(point=np.arange(len(self.points)), cluster=self.owners, coordinates=lists_of(self.points))
        )

    @classmethod
    def from_tables(cls, tables: Tables, shape: Shape) -> Self:
        settings = SETTINGS.read(tables)
        reach, rows = settings.only("reach"), POINTS.read(tables).counted("point", settings.only("points"))
        settings.require(reach >= 0, "reach")
        segments = read_segments(tables, shape, least_size=0, noisy=reach > 0)
        form = cls(*segments, rows.matrix("coordinates", segments[0].axes), rows.numbers("cluster"), reach)
        rows.require(len(rows) > 0 and (np.abs(form.points) <= FARTHEST).all(), "coordinates")
        rows.require((form.owners > 0) & (form.owners < form.node_count), "cluster")
        return form


@brief_kernel
def _look_up(
    owners: np.ndarray, limit: float, noise: int, found: np.ndarray, squares: np.ndarray, clusters: np.ndarray
) -> None:
    for r in range(len(clusters)):
        clusters[r] = owners[found[r, 0]] if squares[r, 0] <= limit else noise
