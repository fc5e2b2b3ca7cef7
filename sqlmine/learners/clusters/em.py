"""Expectation-maximization for a mixture."""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from operator import iadd
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from sqlmine.data.dataset import Cases, Dataset, weights_of
from sqlmine.data.executor import Executor
from sqlmine.data.kernels import helper, kernel
from sqlmine.data.slips import Slips, mended
from sqlmine.forms.cholesky import substitute
from sqlmine.forms.linear.vectors import TILE_ROWS, dot, new_tile
from sqlmine.forms.mixture.density import Components, Room, complete, log_densities, slices, value_shares
from sqlmine.forms.space import Space

_NEGLIGIBLE, _NEGLIGIBLE_LOG = 1e-9, -25.0  # a row's mass in a component, and the log of its odds
_PRIOR_ROWS = 0.5  # are spread over each category's levels, so that no value is impossible


class _Sums(NamedTuple):
    likelihood: float
    masses: np.ndarray
    first: np.ndarray  # each component's moments about its mean
    second: np.ndarray  # only the lower triangle
    levels: np.ndarray  # its mass at each level

    def merged(self, other: _Sums) -> _Sums:
        return _Sums._make(map(iadd, self, other, strict=True))


class Walk(NamedTuple):
    """The rows for some rounds. Their weights have mean 1."""

    rows: int
    sums: Callable[[Components], _Sums]

    @classmethod
    def of_table(cls, data: Dataset, space: Space, slips: Slips) -> Walk:
        def sums(components: Components) -> _Sums:
            return data.reduce(partial(_of_cases, space, slips, components), _Sums.merged)

        return cls(len(data), sums)

    @classmethod
    def of_points(cls, points: np.ndarray, weights: np.ndarray, k: int, executor: Executor) -> Walk:
        weights = weights / weights.mean()
        pieces = [(np.ascontiguousarray(points[:, at]), weights[at]) for at in slices(len(weights), k)]

        def sums(components: Components) -> _Sums:
            return reduce(_Sums.merged, executor.each(lambda piece: _expected(components, *piece), pieces))

        return cls(len(weights), sums)


class Em:
    def __init__(
        self, space: Space, sizes: tuple[int, ...], floors: np.ndarray, walk: Walk, allowed: Sequence[str]
    ) -> None:
        """`floors` are added to the variances, and `sizes` are the categories' numbers of values.

        Each round takes the kind of covariance whose BIC is lowest, among those `allowed`.
        """
        self._space, self._sizes, self._floors, self.allowed = space, sizes, floors, allowed
        self.use(walk)

    def use(self, walk: Walk) -> None:
        self.walk = walk
        self.history: list[float] = []  # the mean log-likelihood of a row before each round

    def start(self, places: np.ndarray, points: np.ndarray, weights: np.ndarray, clusters: np.ndarray) -> Em:
        k, numbers, weights = len(places), self._space.numbers, weights / weights.mean()
        self.means, self.covariances = places[:, :numbers], np.tile(np.eye(numbers) / k**2, (k, 1, 1))
        self.weights, self.shares = np.ones(k), np.ones((k, len(self._space.heights)))
        components, own = self._components(), np.arange(k)[:, None]
        parts = (
            _sums(components, points[:, at], (clusters[at] == own) * weights[at]) for at in slices(len(weights), k)
        )
        self._maximize(reduce(_Sums.merged, parts))
        return self

    def step(self) -> float:
        """One round. Returns how much the last one raised the mean log-likelihood."""
        sums = self.walk.sums(self._components())
        self._maximize(sums)
        self.history.append(sums.likelihood / self.walk.rows)
        return self.history[-1] - self.history[-2] if len(self.history) > 1 else math.inf

    def bic(self) -> float:
        parameters, rows = len(self.weights) + self.means.size + self._spread_parameters - 1, self.walk.rows
        return float(parameters * math.log(rows) + 2 * self._cost_of_shares() - 2 * rows * self.history[-1])

    def _cost_of_shares(self) -> float:
        """What the log-likelihood loses when the shares are integrated out, under Jeffreys' prior.

        BIC's usual charge is the limit of this, and far too high where most values are rare in a component.
        """
        space, seen = self._space, self._space.shares > 0
        counts, priors = self._level_masses[:, seen], np.maximum(space.by_category(seen / 2), 0.5)
        marginal = (gammaln(counts + 0.5) - gammaln(0.5)).sum()
        marginal -= (gammaln(space.by_category(self._level_masses) + priors) - gammaln(priors)).sum()
        return float((counts * np.log(self.shares[:, seen])).sum() - marginal)

    def _components(self) -> Components:
        shares = value_shares(self._space, self._sizes, self.shares)
        return Components.of(self.weights, self.means, self.covariances, shares)

    def _maximize(self, sums: _Sums) -> None:
        masses, counts = sums.masses + 1e-10, np.diff(self._space.starts)
        shifts, second = sums.first / masses[:, None], sums.second + np.tril(sums.second, -1).mT
        self.weights, self.means = masses / masses.sum(), self.means + shifts
        covariances = second / masses[:, None, None] - shifts[:, :, None] * shifts[:, None, :]
        self._simplify(covariances + np.diag(self._floors) + 1e-9 * covariances * np.eye(len(self._floors)), masses)
        self._level_masses, levels = sums.levels, sums.levels + _PRIOR_ROWS / np.repeat(counts, counts)
        self.shares = levels / np.repeat(self._space.by_category(levels), counts, axis=1)

    def _simplify(self, full: np.ndarray, masses: np.ndarray) -> None:
        k, numbers, pairs = *self.means.shape, math.comb(self._space.numbers + 1, 2)
        shared = np.tile(np.average(full, axis=0, weights=masses / masses.sum()), (k, 1, 1))
        # So few rows would be fitted exactly, which BIC takes for merit.
        thin = (masses <= numbers) & (len(self.allowed) > 1)
        kinds = {
            "full": (np.where(thin[:, None, None], shared, full), k * pairs),
            "shared": (shared, pairs),
            "diagonal": (full * np.eye(numbers), k * numbers),
        }

        def cost(kind: str) -> float:
            covariances, parameters = kinds[kind]
            return masses @ np.linalg.slogdet(covariances)[1] + parameters * math.log(self.walk.rows)

        self.kind = min(self.allowed, key=cost)
        self.covariances, self._spread_parameters = kinds[self.kind]


def _of_cases(space: Space, slips: Slips, components: Components, cases: Cases) -> _Sums:
    points, weights = space.located(mended(slips, cases, blank=True).inputs), weights_of(cases)
    parts = slices(len(weights), len(components.means))
    return reduce(
        _Sums.merged, (_expected(components, np.ascontiguousarray(points[:, at]), weights[at]) for at in parts)
    )


def _expected(components: Components, points: np.ndarray, weights: np.ndarray) -> _Sums:
    likelihood = _share_out(memberships := log_densities(components, points), weights)
    return _sums(components, points, memberships, likelihood)


def _sums(components: Components, points: np.ndarray, memberships: np.ndarray, likelihood: float = 0.0) -> _Sums:
    shaped = components.log_peaks, components.means, components.precisions, components.log_shares
    sums, numbers = _Sums(likelihood, *map(np.zeros_like, shaped)), components.means.shape[1]
    room = Room.of(numbers), new_tile(2), np.empty(TILE_ROWS, np.uint64)
    _add_sums(components, np.ascontiguousarray(points), memberships, *room, sums)
    return sums


@kernel
def _share_out(logs: np.ndarray, weights: np.ndarray) -> float:
    """Turn each row's log densities into its weight's parts, and return the rows' log-likelihood."""
    likelihood = 0.0
    for r in range(len(weights)):
        highest, total = -math.inf, 0.0
        for k in range(len(logs)):
            highest = logs[k, r] if logs[k, r] > highest else highest
        for k in range(len(logs)):
            odds = logs[k, r] - highest
            logs[k, r] = 0.0 if odds < _NEGLIGIBLE_LOG else 1.0 if odds == 0 else math.exp(odds)
            total += logs[k, r]
        share = weights[r] / total
        for k in range(len(logs)):
            logs[k, r] *= share
        likelihood += weights[r] * (highest + math.log(total))
    return likelihood


@kernel
def _add_sums(
    components: Components,
    points: np.ndarray,
    memberships: np.ndarray,
    room: Room,
    tile: np.ndarray,
    rows: np.ndarray,
    sums: _Sums,
) -> None:
    """Each component gathers the rows that have mass in it, a tile at a time."""
    for k in range(len(memberships)):
        count, masses = 0, memberships[k]
        for r in range(len(masses)):
            rows[count], tile[0, count] = r, masses[r]
            count += masses[r] >= _NEGLIGIBLE
            if count == TILE_ROWS or r == len(masses) - 1:
                _add_tile(components, k, points, rows[:count], room, tile, sums)
                count = 0


@helper
def _add_tile(
    components: Components, k: int, points: np.ndarray, rows: np.ndarray, room: Room, tile: np.ndarray, sums: _Sums
) -> None:
    numbers, gaps, masses, weighted, second = len(room.gaps), room.gaps, tile[0], tile[1], sums.second[k]
    for i in range(TILE_ROWS):
        masses[i], room.sums[i], weighted[i] = masses[i] if i < len(rows) else 0.0, 0.0, 1.0
    sums.masses[k] += dot(masses, weighted)
    for j in range(numbers):
        values, gap, mean = points[j], gaps[j], components.means[k, j]
        for i in range(len(rows)):
            gap[i] = values[rows[i]] - mean
        for i in range(len(rows)):
            room.sums[i] += gap[i]
    for i in range(len(rows)):
        lacking = complete(components.precisions[k], gaps[:, i], room) if math.isnan(room.sums[i]) else 0
        for a in range(lacking):  # a value that was only predicted also has a variance
            for b in range(lacking):
                room.solution[b] = a == b
            substitute(room.factor, lacking, room.solution)
            for b in range(a + 1):
                second[room.lacking[a], room.lacking[b]] += masses[i] * room.solution[b]
    for a in range(numbers):
        gap = gaps[a]
        for i in range(TILE_ROWS):
            weighted[i] = masses[i] * gap[i]
        sums.first[k, a] += dot(masses, gap)
        for b in range(a + 1):
            second[a, b] += dot(weighted, gaps[b])
    for j in range(numbers, len(points)):
        for i in range(len(rows)):
            level = points[j, rows[i]]
            if not math.isnan(level):
                sums.levels[k, int(level)] += masses[i]
