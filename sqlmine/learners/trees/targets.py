"""Trees that are fitted to the target itself, and whose nodes hold its mean or its class shares."""

import math
from collections.abc import Callable
from functools import partial
from operator import add
from typing import Any, NamedTuple

import numpy as np

from sqlmine.data.dataset import Dataset
from sqlmine.data.kernels import kernel
from sqlmine.errors import SqlmineError
from sqlmine.forms.base import Link
from sqlmine.forms.trees.nodes import NONE, Nodes
from sqlmine.learners.targets import target_range
from sqlmine.learners.trees.grower import Grower, Team
from sqlmine.learners.trees.histograms import Units, mass_of
from sqlmine.learners.trees.limits import MAX_TARGET, MIN_TARGET_RANGE
from sqlmine.learners.trees.sheets import Sheet

View = Callable[[Sheet], Sheet]  # gives the rows other weights or repeats, for one tree

_BITS = 36  # kept of a mean, so that the order of its sum cannot tip a tie between splits


def as_it_is(sheet: Sheet) -> Sheet:
    return sheet


class Target(NamedTuple):
    classes: int
    center: float = 0.0
    spread: float = 1.0  # the mean distance from the center
    deviation: float = 1.0  # and the root of the mean of its square

    @classmethod
    def of(cls, data: Dataset) -> Target:
        if data.classes:
            return cls(data.classes)
        lowest, highest = target_range(data)
        if max(highest, -lowest) > MAX_TARGET:
            raise SqlmineError(f"the target has values past {MAX_TARGET:g}. Divide it by a constant, or take its log.")
        if 0 < highest - lowest < MIN_TARGET_RANGE:
            raise SqlmineError(
                f"the target's values differ by less than {MIN_TARGET_RANGE:g}. Multiply it by a constant."
            )
        center = lowest + _rounded(data.reduce_labels(partial(_distances, lowest), add)[0] / len(data))
        spread, variance = data.reduce_labels(partial(_distances, center), add) / len(data)
        return cls(0, center, _rounded(spread) or 1.0, _rounded(variance**0.5) or 1.0)

    @property
    def link(self) -> Link:
        return "probability" if self.classes else "identity"

    @property
    def width(self) -> int:
        return max(1, self.classes)

    def grow(self, grower: Grower, view: View = as_it_is, seed: int = 0) -> Nodes:
        tree = self.splits(grower, view, seed)
        return described(tree, self.tally(tree, grower, view))

    def splits(self, grower: Grower, view: View, seed: int = 0) -> Nodes:
        """A tree that is yet to be `described`."""
        plan = grower.plan
        records = grower.grow(partial(_write, self, view, plan.by_class, plan.criterion.units), seed)
        if self.classes and not plan.by_class:
            records["gain"] *= 2  # Gini's impurity of two classes is twice the variance of one
        return grower.nodes_of(records)

    def tally(self, tree: Nodes, grower: Grower, view: View = as_it_is) -> np.ndarray:
        """For each node: its rows, their weight, and their weighted target or the weight of each class."""
        return grower.reduce(partial(_Tally, self, len(tree.parent), view), _Tally.merged).upwards(tree)

    def tally_of(self, tree: Nodes, grower: Grower, rows: np.ndarray) -> np.ndarray:
        """Of a few rows."""
        return _Tally(self, len(tree.parent), as_it_is, grower.picked(rows), grower.leaves_of(rows)).upwards(tree)


def described(tree: Nodes, sums: np.ndarray) -> Nodes:
    return tree._replace(rows=sums[:, 0].astype(np.int64), weight=sums[:, 1].copy(), outputs=sums[:, 2:] / sums[:, 1:2])


class _Tally:
    """A sheet's rows are added only as it is merged. So on one machine each sum runs in the rows' own order."""

    def __init__(self, target: Target, nodes: int, view: View, sheet: Sheet, leaves: np.ndarray) -> None:
        sheet = view(sheet)
        self._target, self._nodes = target, nodes
        self._held: Any = (leaves, sheet.target, sheet.weights, sheet.repeats)  # and later their sums

    def merged(self, other: _Tally) -> _Tally:
        other._add_to(self._sums())
        return self

    def upwards(self, tree: Nodes) -> np.ndarray:
        _sum_upwards(tree.parent, self._sums())
        return self._held

    def __getstate__(self) -> object:
        """Only sums leave a worker."""
        self._sums()
        return self.__dict__

    def _sums(self) -> np.ndarray:
        if isinstance(self._held, tuple):
            self._held = self._add_to(np.zeros((self._nodes, 2 + self._target.width)))
        return self._held

    def _add_to(self, sums: np.ndarray) -> np.ndarray:
        if isinstance(self._held, tuple):
            _tally(self._target.classes, *self._held, sums)
        else:
            sums += self._held
        return sums


def _distances(center: float, target: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Their weighted sum, and that of their squares."""
    distances = np.abs(target - center)
    weighted = distances if weights is None else distances * weights
    return np.array([weighted.sum(), (weighted * distances).sum()])


def _rounded(number: float) -> float:
    fraction, exponent = math.frexp(number)
    return math.ldexp(round(fraction * 2**_BITS), exponent - _BITS) if math.isfinite(number) else number


def _write(
    target: Target, view: View, by_class: bool, units: Units, sheet: Sheet, examples: np.ndarray, _: Team
) -> None:
    sheet = view(sheet)
    _write_examples(target, sheet.target, sheet.weights, sheet.repeats, by_class, units, examples)


@kernel
def _write_examples(
    target: Target,
    values: np.ndarray,
    weights: np.ndarray,
    repeats: np.ndarray,
    by_class: bool,
    units: Units,
    examples: np.ndarray,
) -> None:
    scale = units.total / units.weight / target.spread
    for row in range(len(examples)):
        mass = mass_of(repeats[row] * (weights[row] if len(weights) else 1.0), units) * (repeats[row] > 0)
        total = (mass >> units.count_bits) * ((values[row] - target.center) * scale)
        examples[row, 0], examples[row, 1] = mass, np.int64(values[row] if by_class else total)


@kernel
def _tally(
    classes: int, leaves: np.ndarray, values: np.ndarray, weights: np.ndarray, repeats: np.ndarray, sums: np.ndarray
) -> None:
    for row in range(len(leaves)):
        weight, leaf = repeats[row] * (weights[row] if len(weights) else 1.0), np.uint32(leaves[row])
        sums[leaf, 0] += repeats[row] > 0
        sums[leaf, 1] += weight
        if classes:
            sums[leaf, 2 + np.uint32(values[row])] += weight
        else:
            sums[leaf, 2] += weight * values[row]


@kernel
def _sum_upwards(parents: np.ndarray, sums: np.ndarray) -> None:
    """Add each node's row of `sums` to its parent's, from the leaves up."""
    for node in range(len(parents) - 1, -1, -1):
        for k in range(sums.shape[1] if parents[node] != NONE else 0):
            sums[parents[node], k] += sums[node, k]
