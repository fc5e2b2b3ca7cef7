"""train_forest."""

import math
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from itertools import accumulate
from queue import SimpleQueue

import numpy as np

from sqlmine.data.dataset import Dataset
from sqlmine.data.kernels import kernel, scramble
from sqlmine.data.memory import give_back
from sqlmine.forms.trees.form import Trees
from sqlmine.forms.trees.nodes import Nodes
from sqlmine.forms.trees.tables import MAX_DEPTH
from sqlmine.learners.base import Fit
from sqlmine.learners.trees.bins import Bins
from sqlmine.learners.trees.grower import Grower
from sqlmine.learners.trees.histograms import Units
from sqlmine.learners.trees.limits import ENSEMBLE_EXACT_ROWS, check_size, checked_bins, leaf_that_fits, weights_of
from sqlmine.learners.trees.splits import Criterion
from sqlmine.learners.trees.targets import Target
from sqlmine.options import Options

_MOST_REPEATS = 7
# A row is drawn a Poisson number of times, as in a bootstrap sample of a large table: once for each bound it passes.
_BOUNDS = tuple(int(2**31 * p) for p in accumulate(math.exp(-1) / math.factorial(k) for k in range(_MOST_REPEATS)))
_MOST_LEAVES = 10_000  # in a tree whose size the user left open
_JUDGED_ROWS = 50_000


def fit(data: Dataset, options: Options) -> Fit:
    notes: list[str] = []
    bins, target, rows = checked_bins(data, options, ENSEMBLE_EXACT_ROWS, notes), Target.of(data), len(data)
    inputs = len(bins.starts) - 1
    tried = max(1, round(inputs * (options["feature_share"] or (inputs**-0.5 if data.classes else 1 / 3))))
    modest = max(math.ceil(rows / _MOST_LEAVES), leaf_that_fits(rows, options["trees"], target.width))
    min_leaf = options["min_leaf"] or (1 if options["max_depth"] else modest)
    criterion = Criterion(Units.of(rows, _MOST_REPEATS * rows), min_leaf)
    judged = np.arange(rows)
    if rows > _JUDGED_ROWS:
        judged = np.sort(np.random.default_rng([data.seed, 2]).choice(rows, _JUDGED_ROWS, replace=False))

    trees, nodes, votes = [], 0, np.zeros((len(judged), 1 + target.width))
    for tree, leaves, repeats in _grown(data, bins, target, criterion, tried, judged, options):
        trees.append(tree)
        nodes += len(tree.parent)
        check_size(nodes, len(trees), options["trees"], target.width)
        _vote(tree.outputs, leaves, repeats, votes)
        data.executor.report(len(trees) / options["trees"], f"tree {len(trees)}")
    notes.append(
        f"The forest has {len(trees):,} trees and {nodes:,} nodes, with min_leaf := {min_leaf}. "
        f"Each split tried {tried} of {inputs} inputs."
    )
    del bins
    give_back(rows)
    form = Trees.mean_of(Nodes.joined(trees), data.encoding.shape(target.width))
    trees.clear()
    give_back(rows)
    metrics = _out_of_bag(data, judged, votes)
    return Fit(form, target.link, notes, [(options["trees"], *metric) for metric in metrics.items()], metrics)


def _grown(
    data: Dataset, bins: Bins, target: Target, criterion: Criterion, tried: int, judged: np.ndarray, options: Options
) -> Iterator[tuple[Nodes, np.ndarray, np.ndarray]]:
    """Each tree in turn, with the leaves and repeats of the judged rows. Every thread grows trees of its own."""
    idle: SimpleQueue[Grower] = SimpleQueue()
    for _ in range(min(data.executor.threads, options["trees"])):
        idle.put(Grower(data, bins, criterion, options["max_depth"] or MAX_DEPTH, target.values, tried))

    def grow(seed: int) -> tuple[Nodes, np.ndarray, np.ndarray]:
        repeats = np.empty(len(data), np.uint8)
        _draw(seed, repeats)
        if not repeats.any():
            repeats[:] = 1
        grower = idle.get()
        try:
            return target.grow(grower, weights_of(data), repeats, ~seed), grower.leaves[judged], repeats[judged]
        finally:
            idle.put(grower)

    waiting: deque[Future[tuple[Nodes, np.ndarray, np.ndarray]]] = deque()
    for seed in np.random.default_rng([data.seed, 1]).integers(2**62, size=int(options["trees"])).tolist():
        waiting.append(data.executor.submit(grow, seed))
        if len(waiting) > 2 * data.executor.threads:
            yield waiting.popleft().result()
    yield from (tree.result() for tree in waiting)


def _out_of_bag(data: Dataset, judged: np.ndarray, votes: np.ndarray) -> dict[str, float]:
    """The error on each row of the trees that did not draw it: the share misclassified, or the mean squared error."""
    voted = votes[:, 0] > 0
    if not voted.any():
        return {}
    rows, votes = judged[voted], votes[voted]
    actual = data.target[rows]
    errors = votes[:, 1:].argmax(axis=1) != actual if data.classes else (votes[:, 1] / votes[:, 0] - actual) ** 2
    return {"oob_error": float(np.average(errors, weights=None if data.weights is None else data.weights[rows]))}


@kernel
def _draw(seed: int, repeats: np.ndarray) -> None:
    for row in range(len(repeats)):
        luck, count = int(scramble(np.uint64(seed + row)) >> np.uint64(33)), 0
        for bound in _BOUNDS:
            count += luck >= bound
        repeats[row] = count


@kernel
def _vote(outputs: np.ndarray, leaves: np.ndarray, repeats: np.ndarray, votes: np.ndarray) -> None:
    for row in range(len(leaves)):
        left_out = repeats[row] == 0
        votes[row, 0] += left_out
        for k in range(outputs.shape[1]):
            votes[row, 1 + k] += left_out * outputs[np.uint32(leaves[row]), k]
