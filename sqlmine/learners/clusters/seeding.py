"""Greedy k-means++: each new centre is the best of a few rows, drawn by their squared distance from those before."""

import math
from collections.abc import Callable

import numpy as np

from sqlmine.data.kernels import kernel
from sqlmine.forms.cloud import STRETCH, cloud_of, square_distances
from sqlmine.forms.space import Space
from sqlmine.learners.clusters.points import Points


class Seeder:
    def __init__(self, points: Points, check: Callable[[], None]) -> None:
        self._points, self._check = points, check
        self._rows = points.rows(np.arange(points.size))
        self._cloud = cloud_of(points.space, self._rows.T)
        self._weights = np.pad(points.weights, (0, -points.size % STRETCH))

    def centres(self, k: int, random: np.random.Generator) -> np.ndarray:
        points, chosen = self._points, np.zeros(k, np.int64)
        odds, costs = self._weights, np.full_like(self._weights, np.inf)
        room = np.empty((2 + int(math.log(k)), len(costs)), np.float32)
        for centre in range(k):
            self._check()
            passed = np.cumsum(odds[: points.size], dtype=np.float64)
            rows = passed[:-1].searchsorted(random.uniform(0, passed[-1], len(room) if centre else 1), "right")
            _try_centres(points.space, self._rows[rows], self._cloud, self._weights, costs, room)
            best = room[: len(rows)].sum(axis=1).argmin()
            chosen[centre] = rows[best]
            odds = costs = room[best].copy()
        return points.places(chosen)


@kernel
def _try_centres(
    space: Space, centres: np.ndarray, cloud: np.ndarray, weights: np.ndarray, costs: np.ndarray, room: np.ndarray
) -> None:
    """Write what each row would cost, were each centre added: its weight times its least squared distance."""
    for s in range(len(cloud)):
        before, weight = costs[s * STRETCH :], weights[s * STRETCH :]
        for trial in range(len(centres)):
            after = room[trial][s * STRETCH :]
            square_distances(space, centres[trial], cloud[s], after)
            for r in range(STRETCH):
                cost = after[r] * weight[r]
                after[r] = cost if cost < before[r] else before[r]
