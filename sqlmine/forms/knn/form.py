"""The k nearest neighbours form."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sqlmine.data.inputs import Inputs, Shape
from sqlmine.data.kernels import brief_kernel
from sqlmine.forms.base import Form
from sqlmine.forms.knn.index import Index
from sqlmine.forms.knn.tables import MAX_NEIGHBOURS, POINTS, SETTINGS, WEIGHTINGS
from sqlmine.forms.space import FARTHEST, Space
from sqlmine.forms.stored import Tables, lists_of

_MOST_FOUND = 1 << 20  # neighbours that are held at once


@dataclass(frozen=True)
class Knn(Form):
    name = "knn"

    space: Space
    points: np.ndarray  # [points, axes]
    targets: np.ndarray  # float64
    weights: np.ndarray
    outputs: int  # 1 for a number
    k: int
    weighting: str

    @cached_property
    def index(self) -> Index:
        return Index(self.points)

    def score(self, inputs: Inputs) -> np.ndarray:
        if (parts := inputs.rows * self.k // _MOST_FOUND) > 1:
            return np.hstack([self.score(inputs.take(rows)) for rows in np.array_split(np.arange(inputs.rows), parts)])
        return self.votes(*self.index.nearest(self.space, inputs, self.k))

    def votes(self, found: np.ndarray, squares: np.ndarray) -> np.ndarray:
        """[outputs, rows]: each class's share among the neighbours, or their mean target."""
        scores = np.zeros((self.outputs, len(found)))
        _vote(self.targets, self.weights, self.weighting == "distance", found, squares, scores)
        return scores

    def to_tables(self) -> Tables:
        size = len(self.points)
        return (
            self.space.to_tables()
            | SETTINGS.of(k=[self.k], weighting=[self.weighting], points=[size])
            | POINTS.of(
                point=np.arange(size), coordinates=lists_of(self.points), target=self.targets, weight=self.weights
            )
        )

    @classmethod
    def from_tables(cls, tables: Tables, shape: Shape) -> Self:
        space, settings = Space.from_tables(tables, shape), SETTINGS.read(tables)
        rows = POINTS.read(tables).counted("point", settings.only("points"))
        points, targets, weights = rows.matrix("coordinates", space.axes), *map(rows.numbers, ["target", "weight"])
        rows.require(np.abs(points) <= FARTHEST, "coordinates")
        rows.require(shape.outputs == 1 or np.isin(targets, np.arange(shape.outputs)), "target")
        rows.require(weights > 0, "weight")
        k = settings.only("k", range(1, min(len(rows), MAX_NEIGHBOURS) + 1))
        return cls(space, points, targets, weights, shape.outputs, k, settings.only("weighting", WEIGHTINGS))


@brief_kernel
def _vote(
    targets: np.ndarray,
    weights: np.ndarray,
    by_distance: bool,
    found: np.ndarray,
    squares: np.ndarray,
    scores: np.ndarray,
) -> None:
    """By distance, a vote counts as 1 / distance, so that neighbours equal to the row take all."""
    for r in range(len(found)):
        total = 0.0
        for i, point in enumerate(found[r]):
            vote = weights[point]
            if by_distance and squares[r, i] > 0:
                vote *= math.sqrt(squares[r, 0] / squares[r, i])
            total += vote
            if len(scores) == 1:
                scores[0, r] += vote * targets[point]
            else:
                scores[int(targets[point]), r] += vote
        for output in range(len(scores)):
            scores[output, r] /= total
