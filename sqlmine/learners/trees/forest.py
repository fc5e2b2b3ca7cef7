"""train_forest."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate
from queue import SimpleQueue

import numpy as np

from sqlmine.data.dataset import Dataset
from sqlmine.data.kernels import helper, kernel, scramble
from sqlmine.data.memory import give_back
from sqlmine.data.sampling import some_rows
from sqlmine.forms.trees.form import Trees
from sqlmine.forms.trees.nodes import Nodes
from sqlmine.forms.trees.tables import MAX_DEPTH
from sqlmine.learners.base import Fit
from sqlmine.learners.trees.grower import Grower, Plan
from sqlmine.learners.trees.growers import growers
from sqlmine.learners.trees.histograms import Units
from sqlmine.learners.trees.idle import without_idle_categories
from sqlmine.learners.trees.limits import ENSEMBLE_EXACT_ROWS, check_size, checked_bins, leaf_that_fits
from sqlmine.learners.trees.sheets import Sheet
from sqlmine.learners.trees.splits import Criterion
from sqlmine.learners.trees.targets import Target
from sqlmine.options import Options

_MOST_REPEATS = 7
# A row is drawn a Poisson number of times, as in a bootstrap sample of a large table: once for each bound it passes.
_BOUNDS = tuple(int(2**31 * p) for p in accumulate(math.exp(-1) / math.factorial(k) for k in range(_MOST_REPEATS)))
_MOST_LEAVES = 10_000  # in a tree whose size the user left open
_JUDGED_ROWS = 50_000


def fit(data: Dataset, options: Options) -> Fit:
    """A category that tells nothing alone may still matter beside another feature, so the forest is grown both ways."""
    if not (fewer := without_idle_categories(data)):
        return _fitted(data, options)
    others, note = fewer
    rival = _fitted(replace(data.keeping(others), blocks=data.blocks.again()), options)
    whole = _fitted(data, options)
    if whole.metrics.get("oob_error", 0) < rival.metrics.get("oob_error", math.inf):
        return whole
    return rival.reading_only(others, note)


def _fitted(data: Dataset, options: Options) -> Fit:
    notes: list[str] = []
    bins, target, rows = checked_bins(data, options, ENSEMBLE_EXACT_ROWS, notes), Target.of(data), len(data)
    inputs = len(bins.starts) - 1
    tried = max(1, round(inputs * (options["feature_share"] or (inputs**-0.5 if data.classes else 1 / 3))))
    modest = max(math.ceil(rows / _MOST_LEAVES), leaf_that_fits(rows, options["trees"], target.width))
    min_leaf = options["min_leaf"] or (1 if options["max_depth"] else modest)
    criterion = Criterion(Units.of(rows, _MOST_REPEATS * rows), min_leaf)
    judged = some_rows(rows, _JUDGED_ROWS, np.random.default_rng([data.seed, 2]))
    plan = Plan(bins, criterion, options["max_depth"] or MAX_DEPTH, data.classes, tried)
    team = growers(data, plan, most=min(data.executor.threads, options["trees"]))

    trees, nodes, votes = [], 0, np.zeros((len(judged), 1 + target.width))
    for tree, leaves, repeats in _grown(data, team, target, judged, options["trees"]):
        trees.append(tree)
        nodes += len(tree.parent)
        check_size(nodes, len(trees), options["trees"], target.width)
        _vote(tree.outputs, leaves, repeats, votes)
        data.executor.report(len(trees) / options["trees"], f"tree {len(trees)}")
    notes.append(
        f"The forest has {len(trees):,} trees and {nodes:,} nodes, with min_leaf := {min_leaf}. "
        f"Each split tried {tried} of {inputs} inputs."
    )
    metrics = _out_of_bag(team[0].picked(judged), data.classes, votes)
    del team
    give_back(rows)
    form = Trees.mean_of(Nodes.joined(trees), data.encoding.shape(target.width))
    if data.classes:  # as if one more row had the classes' overall shares: trees that agree do not prove a certainty
        shares = np.mean([tree.outputs[0] for tree in trees], axis=0)
        form = replace(form, base=shares / (rows + 1), scales=form.scales * rows / (rows + 1))
    trees.clear()
    give_back(rows)
    return Fit(form, target.link, notes, [(options["trees"], *metric) for metric in metrics.items()], metrics)


@dataclass(frozen=True)
class _Bootstrap:
    seed: int
    least: int = 0  # repeats: 1 where no row of a tiny table would be drawn

    def __call__(self, sheet: Sheet) -> Sheet:
        repeats = np.empty(len(sheet.target), np.uint8)
        _draw(self.seed + sheet.first, self.least, repeats)
        return sheet._replace(repeats=repeats)

    def of(self, rows: np.ndarray) -> np.ndarray:
        repeats = np.empty(len(rows), np.uint8)
        _draw_some(self.seed, self.least, rows, repeats)
        return repeats


def _grown(
    data: Dataset, team: list[Grower], target: Target, judged: np.ndarray, trees: int
) -> Iterator[tuple[Nodes, np.ndarray, np.ndarray]]:
    """Each tree in turn, with the leaves and repeats of the judged rows. Each of several growers takes a thread."""
    idle: SimpleQueue[Grower] = SimpleQueue()
    for grower in team:
        idle.put(grower)

    def grow(seed: int) -> tuple[Nodes, np.ndarray, np.ndarray]:
        bootstrap, grower = _Bootstrap(seed, int(not _Bootstrap(seed).of(judged[:64]).any())), idle.get()
        try:
            return target.grow(grower, bootstrap, ~seed), grower.leaves_of(judged), bootstrap.of(judged)
        finally:
            idle.put(grower)

    seeds = np.random.default_rng([data.seed, 1]).integers(2**62, size=trees).tolist()
    return data.executor.each(grow, seeds, ahead=2 * len(team)) if len(team) > 1 else map(grow, seeds)


def _out_of_bag(judged: Sheet, classes: int, votes: np.ndarray) -> dict[str, float]:
    """The error on each row of the trees that did not draw it: the share misclassified, or the mean squared error."""
    voted = votes[:, 0] > 0
    if not voted.any():
        return {}
    actual, votes = judged.target[voted], votes[voted]
    errors = votes[:, 1:].argmax(axis=1) != actual if classes else (votes[:, 1] / votes[:, 0] - actual) ** 2
    return {"oob_error": float(np.average(errors, weights=judged.weights[voted] if len(judged.weights) else None))}


@helper
def _repeats(lot: int) -> int:
    luck, count = int(scramble(np.uint64(lot)) >> np.uint64(33)), 0
    for bound in _BOUNDS:
        count += luck >= bound
    return count


@kernel
def _draw(seed: int, least: int, repeats: np.ndarray) -> None:
    for row in range(len(repeats)):
        repeats[row] = max(least, _repeats(seed + row))


@kernel
def _draw_some(seed: int, least: int, rows: np.ndarray, repeats: np.ndarray) -> None:
    for i in range(len(rows)):
        repeats[i] = max(least, _repeats(seed + rows[i]))


@kernel
def _vote(outputs: np.ndarray, leaves: np.ndarray, repeats: np.ndarray, votes: np.ndarray) -> None:
    for row in range(len(leaves)):
        left_out = repeats[row] == 0
        votes[row, 0] += left_out
        for k in range(outputs.shape[1]):
            votes[row, 1 + k] += left_out * outputs[np.uint32(leaves[row]), k]
