"""The Parzen window form."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sqlmine.data.inputs import Inputs, Shape
from sqlmine.data.kernels import kernel
from sqlmine.forms.base import Form
from sqlmine.forms.cloud import STRETCH, square_distances
from sqlmine.forms.exponential import exp_minus
from sqlmine.forms.neighbours import Neighbours
from sqlmine.forms.parzen.tables import SETTINGS, WEIGHTS
from sqlmine.forms.space import Space
from sqlmine.forms.stored import Tables

LEAST_BANDWIDTH, MOST_BANDWIDTH = 1e-9, 1e9
_BLAMING_NEIGHBOURS = 5


@dataclass(frozen=True)
class Parzen(Form):
    name = "parzen"

    neighbours: Neighbours
    bandwidth: float  # in standard deviations
    weights: np.ndarray

    @cached_property
    def _shares(self) -> np.ndarray:
        return np.pad(self.weights / self.weights.sum(), (0, -len(self.weights) % STRETCH))

    def score(self, inputs: Inputs) -> np.ndarray:
        """Minus the log of the density."""
        space, cloud, scores = self.neighbours.space, self.neighbours.cloud, np.empty((1, inputs.rows))
        points, room = np.ascontiguousarray(space.located(inputs).T), np.empty(len(self._shares))
        _score_rows(space, points, cloud, len(self.weights), self._shares, self.bandwidth, room, scores[0])
        return scores

    def contributions(self, inputs: Inputs, classes: np.ndarray) -> np.ndarray:
        """What each input takes off the log of the kernels of the row's nearest neighbours."""
        return self.neighbours.blame(inputs, min(_BLAMING_NEIGHBOURS, len(self.weights) - 1)) / (2 * self.bandwidth**2)

    def to_tables(self) -> Tables:
        weights = WEIGHTS.of(point=np.arange(len(self.weights)), weight=self.weights)
        return self.neighbours.to_tables() | SETTINGS.of(bandwidth=[self.bandwidth]) | weights

    @classmethod
    def from_tables(cls, tables: Tables, shape: Shape) -> Self:
        neighbours, settings = Neighbours.from_tables(tables, shape), SETTINGS.read(tables)
        rows = WEIGHTS.read(tables).counted("point", len(neighbours))
        form = cls(neighbours, settings.only("bandwidth"), rows.numbers("weight"))
        settings.require(LEAST_BANDWIDTH <= form.bandwidth <= MOST_BANDWIDTH, "bandwidth")
        rows.require(form.weights > 0, "weight")
        return form


@kernel
def _score_rows(
    space: Space,
    points: np.ndarray,
    cloud: np.ndarray,
    size: int,
    shares: np.ndarray,
    bandwidth: float,
    squares: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Kernels are summed relative to the nearest, so that a far row's density does not round to 0."""
    rate = 1 / (2 * bandwidth**2)
    for p, point in enumerate(points):
        for s in range(len(cloud)):
            square_distances(space, point, cloud[s], squares[s * STRETCH :])
        nearest, own = math.inf, -1
        for r in range(size):
            if squares[r] <= nearest:
                if squares[r] == 0 and own < 0:
                    own, squares[r] = r, math.inf
                nearest = min(nearest, squares[r])
        for r in range(size):
            squares[r] = shares[r] * exp_minus((squares[r] - nearest) * rate)
        total, known = 0.0, 0
        for r in range(size):
            total += squares[r]
        for value in point[: len(space.origins)]:
            known += value == value
        scores[p] = nearest * rate - math.log(total) + known * math.log(bandwidth * math.sqrt(2 * math.pi))
