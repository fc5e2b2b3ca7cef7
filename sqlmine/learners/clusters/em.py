"""Expectation-maximization for a mixture."""

import math
from collections.abc import Iterator

import numpy as np

from sqlmine.data.kernels import kernel
from sqlmine.forms.mixture.density import Components, Room, complete, log_densities, log_total, solve, value_shares
from sqlmine.forms.space import Space
from sqlmine.learners.clusters.lloyd import Mapper

_PIECE_ROWS = 8192
_NEGLIGIBLE = 1e-9  # a row's mass in a component
_PRIOR_ROWS = 0.5  # are spread over each category's levels, so that no value is impossible


class Em:
    """`floors` are added to the variances, and `sizes` are the categories' numbers of values."""

    def __init__(
        self, space: Space, sizes: tuple[int, ...], floors: np.ndarray, points: np.ndarray, weights: np.ndarray
    ) -> None:
        self._space, self._sizes, self._floors = space, sizes, floors
        self.history: list[float] = []  # the mean log-likelihood of a row before each round
        self.use(points, weights)

    def use(self, points: np.ndarray, weights: np.ndarray) -> None:
        """The rows for the rounds to come."""
        self._rows, self.history = len(weights), []
        self._pieces = [
            (at, np.ascontiguousarray(points[:, at]), weights[at] / weights.mean()) for at in _slices(len(weights))
        ]

    def start(self, places: np.ndarray, clusters: np.ndarray) -> "Em":
        k, numbers = len(places), self._space.numbers
        self.means, self.covariances = places[:, :numbers], np.tile(np.eye(numbers) / k**2, (k, 1, 1))
        self.weights, self.shares = np.ones(k), np.ones((k, len(self._space.heights)))
        components = self._components()
        self._maximize(
            [
                _sums(components, points, (clusters[at] == np.arange(k)[:, None]) * weights)
                for at, points, weights in self._pieces
            ]
        )
        return self

    def step(self, mapper: Mapper = map) -> float:
        """One round. Returns how much the last one raised the mean log-likelihood."""
        components = self._components()

        def expect(piece: tuple[slice, np.ndarray, np.ndarray]) -> tuple[float, tuple[np.ndarray, ...]]:
            _, points, weights = piece
            logs = log_densities(components, points)
            totals = log_total(logs)
            return float((totals * weights).sum()), _sums(components, points, np.exp(logs - totals) * weights)

        likelihoods, sums = zip(*mapper(expect, self._pieces), strict=True)
        self._maximize(list(sums))
        self.history.append(sum(likelihoods) / self._rows)
        return self.history[-1] - self.history[-2] if len(self.history) > 1 else math.inf

    def bic(self) -> float:
        space = self._space
        each = 1 + space.numbers * (space.numbers + 3) // 2 + np.count_nonzero(space.shares) - space.categories
        return float((len(self.weights) * each - 1) * math.log(self._rows) - 2 * self._rows * self.history[-1])

    def _components(self) -> Components:
        shares = value_shares(self._space, self._sizes, self.shares)
        return Components.of(self.weights, self.means, self.covariances, shares)

    def _maximize(self, parts: list[tuple[np.ndarray, ...]]) -> None:
        masses, first, second, levels = (np.sum(part, axis=0) for part in zip(*parts, strict=True))
        masses, counts = masses + 1e-10, np.diff(self._space.starts)
        shifts = first / masses[:, None]
        self.weights, self.means = masses / masses.sum(), self.means + shifts
        covariances = second / masses[:, None, None] - shifts[:, :, None] * shifts[:, None, :]
        self.covariances = covariances + np.diag(self._floors) + 1e-9 * covariances * np.eye(len(self._floors))
        levels = levels + _PRIOR_ROWS / np.repeat(counts, counts)
        self.shares = levels / np.repeat(self._space.by_category(levels), counts, axis=1)


def _slices(rows: int) -> Iterator[slice]:
    return (slice(first, first + _PIECE_ROWS) for first in range(0, rows, _PIECE_ROWS))


def _sums(components: Components, points: np.ndarray, memberships: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each component's mass, its moments about its mean, and its mass at each level."""
    first, second, levels = map(np.zeros_like, (components.means, components.precisions, components.log_shares))
    numbers = components.means.shape[1]
    _add_sums(components, points, memberships, Room.of(numbers), np.empty(numbers), first, second, levels)
    return memberships.sum(axis=1), first, second, levels


@kernel
def _add_sums(
    components: Components,
    points: np.ndarray,
    memberships: np.ndarray,
    room: Room,
    gaps: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    levels: np.ndarray,
) -> None:
    numbers = len(gaps)
    for r in range(points.shape[1]):
        for k in range(len(memberships)):
            mass = memberships[k, r]
            if mass < _NEGLIGIBLE:
                continue
            total = 0.0
            for j in range(numbers):
                gaps[j] = points[j, r] - components.means[k, j]
                total += gaps[j]
            lacking = complete(components.precisions[k], gaps, room) if math.isnan(total) else 0
            for a in range(lacking):  # a value that was only predicted also has a variance
                for b in range(lacking):
                    room.solution[b] = a == b
                solve(room, lacking)
                for b in range(lacking):
                    second[k, room.lacking[a], room.lacking[b]] += mass * room.solution[b]
            for i in range(numbers):
                row, part = second[k, i], mass * gaps[i]
                first[k, i] += part
                for j in range(numbers):
                    row[j] += part * gaps[j]
            for j in range(numbers, len(points)):
                level = points[j, r]
                if not math.isnan(level):
                    levels[k, int(level)] += mass
