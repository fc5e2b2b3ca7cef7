"""Cuts a grown tree back, from the leaves up."""

from statistics import NormalDist

import numpy as np

from sqlmine.data.kernels import kernel
from sqlmine.forms.trees.nodes import NONE, Nodes

_CONFIDENCE = 0.25  # C4.5's own


def by_cost_complexity(tree: Nodes, alpha: float) -> Nodes:
    """The subtree of least impurity plus `alpha` for each leaf."""
    return _cut(tree, _worth_keeping(tree, alpha))


def losses_by_alpha(tree: Nodes, held: np.ndarray, alphas: np.ndarray) -> np.ndarray:
    """The squared error, less a constant, of each alpha's subtree on rows tallied as by `Target.tally`."""
    # Measured from the root's outputs, so that a large offset in the target cancels early.
    outputs, totals = tree.outputs - tree.outputs[0], held[:, 2:] - held[:, 1:2] * tree.outputs[0]
    as_leaf = (outputs * (held[:, 1:2] * outputs - 2 * totals)).sum(axis=1)
    changes = np.bincount(tree.parent[1:], as_leaf[1:], len(as_leaf)) - as_leaf
    return np.array([changes[_worth_keeping(tree, alpha)].sum() for alpha in alphas])


def by_estimated_errors(tree: Nodes) -> Nodes:
    """C4.5's pruning: a split stays if it lowers a pessimistic estimate of the errors."""
    rows = tree.rows.astype(np.float64)
    errors = rows * (1 - tree.outputs.max(axis=1))
    flawless = rows * (1 - _CONFIDENCE ** (1 / rows))
    estimate = np.where(errors >= 1, _upper_limit(errors, rows), flawless + errors * (_upper_limit(1, rows) - flawless))
    savings = estimate - np.bincount(tree.parent[1:], estimate[1:], len(rows))
    return _cut(tree, _splits_that_pay(tree, savings, 0.1))


def _upper_limit(errors: np.ndarray | int, rows: np.ndarray) -> np.ndarray:
    """Wilson's bound on the number of errors, with a continuity correction."""
    z, rate = NormalDist().inv_cdf(1 - _CONFIDENCE), np.minimum(1, (errors + 0.5) / rows)
    return (rate * rows + z**2 / 2 + z * np.sqrt(rows * rate * (1 - rate) + z**2 / 4)) / (1 + z**2 / rows)


def _worth_keeping(tree: Nodes, alpha: float) -> np.ndarray:
    return _splits_that_pay(tree, tree.gain.astype(np.float64) - alpha, 0.0)


def _splits_that_pay(tree: Nodes, savings: np.ndarray, margin: float) -> np.ndarray:
    kept = tree.input != NONE
    _keep_paying(tree.parent, savings, margin, kept)
    return kept


@kernel
def _keep_paying(parents: np.ndarray, savings: np.ndarray, margin: float, kept: np.ndarray) -> None:
    """Keep a split if it and the splits kept below it save more than `margin`, and all splits above it are kept."""
    for node in range(len(parents) - 1, -1, -1):
        kept[node] &= savings[node] > margin
        if node:
            savings[parents[node]] += savings[node] * kept[node]
    for node in range(1, len(parents)):
        kept[node] &= kept[parents[node]]


def _cut(tree: Nodes, kept_splits: np.ndarray) -> Nodes:
    stays = np.append(True, kept_splits[tree.parent[1:]])
    numbers = np.append(np.cumsum(stays, dtype=np.int32) - 1, np.int32(NONE))
    tree = tree._replace(
        parent=numbers[tree.parent], input=np.where(kept_splits, tree.input, NONE), gain=tree.gain * kept_splits
    )
    return Nodes._make([*(column[stays] for column in tree[:-1]), tree.codes[np.repeat(stays, tree.code_counts)]])
