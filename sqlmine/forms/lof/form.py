"""The local outlier factor form."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sqlmine.data.inputs import Inputs, Shape
from sqlmine.forms.base import Form
from sqlmine.forms.knn.tables import MAX_NEIGHBOURS
from sqlmine.forms.lof.tables import DENSITIES, SETTINGS
from sqlmine.forms.neighbours import Neighbours
from sqlmine.forms.stored import Tables

_LEAST_REACH = 1e-10  # keeps the density among duplicates finite; scikit-learn adds the same


@dataclass(frozen=True)
class Lof(Form):
    name = "lof"

    neighbours: Neighbours
    k: int
    k_distances: np.ndarray  # from each kept row to its k-th neighbour
    densities: np.ndarray

    def score(self, inputs: Inputs) -> np.ndarray:
        return self.factors(*self.neighbours.nearest(self.neighbours.space.located(inputs), self.k))[None]

    def factors(self, found: np.ndarray, distances: np.ndarray) -> np.ndarray:
        return self.densities[found].mean(axis=1) / reach_densities(self.k_distances, found, distances)

    def contributions(self, inputs: Inputs, classes: np.ndarray) -> np.ndarray:
        """The score, shared out as the squared distances to the neighbours are."""
        blame = self.neighbours.blame(inputs, self.k)
        return blame / np.maximum(blame.sum(axis=0), 1e-300) * self.score(inputs)

    def to_tables(self) -> Tables:
        points = np.arange(len(self.neighbours))
        densities = DENSITIES.of(point=points, k_distance=self.k_distances, density=self.densities)
        return self.neighbours.to_tables() | SETTINGS.of(k=[self.k]) | densities

    @classmethod
    def from_tables(cls, tables: Tables, shape: Shape) -> Self:
        neighbours = Neighbours.from_tables(tables, shape)
        k = SETTINGS.read(tables).only("k", range(1, min(len(neighbours), MAX_NEIGHBOURS + 1)))
        rows = DENSITIES.read(tables).counted("point", len(neighbours))
        return cls(neighbours, k, rows.numbers("k_distance"), rows.numbers("density"))


def reach_densities(k_distances: np.ndarray, found: np.ndarray, distances: np.ndarray) -> np.ndarray:
    return 1 / (np.maximum(distances, k_distances[found]).mean(axis=1) + _LEAST_REACH)
