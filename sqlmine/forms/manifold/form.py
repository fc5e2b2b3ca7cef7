"""The manifold form."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from sqlmine.data.inputs import Inputs, Shape
from sqlmine.data.machine import padded
from sqlmine.forms.axes import Sparse, placed
from sqlmine.forms.knn.index import Index
from sqlmine.forms.linear.vectors import TILE_ROWS
from sqlmine.forms.manifold.placing import blend_neighbours, path_lengths, weigh_paths
from sqlmine.forms.manifold.tables import MAX_NEIGHBOURS, MAX_POINTS, METHODS, POINTS, SETTINGS
from sqlmine.forms.reducer import Components, Reducer
from sqlmine.forms.space import FARTHEST, Space
from sqlmine.forms.stored import Tables, lists_of


@dataclass(frozen=True)
class Manifold(Reducer):
    name = "manifold"

    method: str
    space: Space
    points: np.ndarray  # [points, axes], best in `leaf_order`
    neighbours: int
    weights: np.ndarray  # [points, components]
    biases: np.ndarray
    links: Sparse  # [points, points]: each link's length, both ways; lle has none

    @cached_property
    def _index(self) -> Index:
        return Index(self.points)

    @cached_property
    def _paths(self) -> tuple[np.ndarray, np.ndarray]:
        """Their lengths, which would take far more room to store than the links, and the weights: both in tiles."""
        weights = np.zeros((self.dimensions, padded(len(self.points), TILE_ROWS)))
        weights[:, : len(self.points)] = self.weights.T
        return path_lengths(self.links, np.arange(len(self.points)), weights.shape[1]), weights

    def transform(self, inputs: Inputs) -> np.ndarray:
        found, squares = self._index.nearest(self.space, inputs, self.neighbours)
        coordinates = np.repeat(self.biases[:, None], inputs.rows, axis=1)
        if self.method == "isomap":
            weigh_paths(*self._paths, found, squares, np.empty(self._paths[1].shape[1]), coordinates)
        else:
            room = np.empty((self.neighbours, self.space.axes)), np.empty((self.neighbours + 1, self.neighbours))
            blend_neighbours(self.points, self.weights, placed(self.space, inputs), found, *room, coordinates)
        return coordinates

    def to_tables(self) -> Tables:
        size, (links, lengths) = len(self.points), self.links.lists()
        matrices = {"coordinates": lists_of(self.points), "weights": lists_of(self.weights)}
        return (
            self.space.to_tables()
            | self.components.to_tables()
            | SETTINGS.of(method=[self.method], neighbours=[self.neighbours], points=[size], biases=[self.biases])
            | POINTS.of(point=np.arange(size), **matrices, links=links, lengths=lengths)
        )

    @classmethod
    def from_tables(cls, tables: Tables, shape: Shape) -> Self:
        components, space = Components.from_tables(tables, shape), Space.from_tables(tables, shape)
        settings, count = SETTINGS.read(tables), len(components.scores)
        rows = POINTS.read(tables).counted("point", settings.only("points", range(1, MAX_POINTS + 1)))
        form = cls(
            components,
            settings.only("method", METHODS),
            space,
            rows.matrix("coordinates", space.axes),
            settings.only("neighbours", range(1, min(len(rows), MAX_NEIGHBOURS) + 1)),
            rows.matrix("weights", count),
            settings.matrix("biases", count)[0],
            links := Sparse.read(rows, "links", "lengths", len(rows)),
        )
        rows.require(np.abs(form.points) <= FARTHEST, "coordinates")
        rows.require(links.values >= 0, "lengths")
        matrix = csr_array((links.values, links.columns, links.starts), (len(rows),) * 2)
        rows.require(form.method == "lle" or connected_components(matrix, connection="strong")[0] == 1, "links")
        return form
