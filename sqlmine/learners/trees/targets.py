"""Trees that are fitted to the target itself, and whose nodes hold its mean or its class shares."""

from typing import NamedTuple

import numpy as np

from sqlmine.data.dataset import Dataset
from sqlmine.data.kernels import kernel
from sqlmine.forms.base import Link
from sqlmine.forms.trees.nodes import NONE, Nodes
from sqlmine.learners.trees.grower import Grower
from sqlmine.learners.trees.histograms import Units, mass_of


class Target(NamedTuple):
    values: np.ndarray  # float64
    classes: int
    center: float
    spread: float  # the mean distance from the center

    @classmethod
    def of(cls, data: Dataset) -> "Target":
        if data.classes:
            return cls(data.target.astype(np.float64), data.classes, 0.0, 1.0)
        center = float(np.average(data.target, weights=data.weights))
        distances = data.target - center
        return cls(data.target, 0, center, float(np.average(np.abs(distances, distances), weights=data.weights)) or 1.0)

    @property
    def link(self) -> Link:
        return "probability" if self.classes else "identity"

    @property
    def width(self) -> int:
        return max(1, self.classes)

    def tally(self, parents: np.ndarray, leaves: np.ndarray, weights: np.ndarray, repeats: np.ndarray) -> np.ndarray:
        """For each node: its rows, their weight, and their weighted target or the weight of each class."""
        sums = np.zeros((len(parents), 2 + self.width))
        _tally(self, leaves, weights, repeats, sums)
        sum_upwards(parents, sums)
        return sums

    def grow(self, grower: Grower, weights: np.ndarray, repeats: np.ndarray, seed: int = 0) -> Nodes:
        """A tree on rows that each count `repeats` times."""
        _write_examples(self, weights, repeats, grower.by_class, grower.criterion.units, grower.examples)
        records = grower.grow(seed)
        if self.classes and not grower.by_class:
            records["gain"] *= 2  # Gini's impurity of two classes is twice the variance of one
        return self.described(grower.nodes_of(records), grower.leaves, weights, repeats)

    def described(self, tree: Nodes, leaves: np.ndarray, weights: np.ndarray, repeats: np.ndarray) -> Nodes:
        sums = self.tally(tree.parent, leaves, weights, repeats)
        return tree._replace(
            rows=sums[:, 0].astype(np.int64), weight=sums[:, 1].copy(), outputs=sums[:, 2:] / sums[:, 1:2]
        )


@kernel
def _write_examples(
    target: Target, weights: np.ndarray, repeats: np.ndarray, by_class: bool, units: Units, examples: np.ndarray
) -> None:
    scale = units.total / units.weight / target.spread
    for row in range(len(examples)):
        mass = mass_of(repeats[row] * (weights[row] if len(weights) else 1.0), units) * (repeats[row] > 0)
        total = (mass >> units.count_bits) * ((target.values[row] - target.center) * scale)
        examples[row, 0], examples[row, 1] = mass, np.int64(target.values[row] if by_class else total)


@kernel
def _tally(target: Target, leaves: np.ndarray, weights: np.ndarray, repeats: np.ndarray, sums: np.ndarray) -> None:
    for row in range(len(leaves)):
        weight, leaf = repeats[row] * (weights[row] if len(weights) else 1.0), np.uint32(leaves[row])
        sums[leaf, 0] += repeats[row] > 0
        sums[leaf, 1] += weight
        if target.classes:
            sums[leaf, 2 + np.uint32(target.values[row])] += weight
        else:
            sums[leaf, 2] += weight * target.values[row]


@kernel
def sum_upwards(parents: np.ndarray, sums: np.ndarray) -> None:
    """Add each node's row of `sums` to its parent's, from the leaves up."""
    for node in range(len(parents) - 1, -1, -1):
        for k in range(sums.shape[1] if parents[node] != NONE else 0):
            sums[parents[node], k] += sums[node, k]
