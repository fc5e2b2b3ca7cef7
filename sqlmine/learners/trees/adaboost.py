"""train_adaboost, by SAMME: each tree votes, and the rows that it gets wrong weigh more for the next."""

import math
from functools import partial

import numpy as np

from sqlmine.data.dataset import Dataset
from sqlmine.forms.trees.nodes import NONE, Nodes
from sqlmine.learners.base import Fit
from sqlmine.learners.trees.grower import Plan, Team
from sqlmine.learners.trees.growers import growers
from sqlmine.learners.trees.histograms import Units
from sqlmine.learners.trees.idle import without_idle_categories
from sqlmine.learners.trees.limits import ENSEMBLE_EXACT_ROWS, check_scores, checked_bins
from sqlmine.learners.trees.rounds import Rounds
from sqlmine.learners.trees.sheets import Sheet, Start
from sqlmine.learners.trees.splits import Criterion
from sqlmine.learners.trees.targets import Target, described
from sqlmine.options import Options

_LEAST_ERROR = 1e-10  # a flawless tree's vote must stay finite
_LEAST_WEIGHT = 1e-100


def fit(data: Dataset, options: Options) -> Fit:
    """Stumps see one feature at a time. Deeper trees may find that a category matters beside another feature."""
    if options["max_depth"] > 1 or not (fewer := without_idle_categories(data)):
        return _fitted(data, options)
    others, note = fewer
    return _fitted(data.keeping(others), options).reading_only(others, note)


def _fitted(data: Dataset, options: Options) -> Fit:
    notes: list[str] = []
    check_scores(data)
    bins, target = checked_bins(data, options, ENSEMBLE_EXACT_ROWS, notes), Target.of(data)
    rounds, rows, classes = Rounds(data, options["early_stopping"]), len(data), data.classes
    criterion = Criterion(Units.of(rows, rows), options["min_leaf"])
    base, ended = np.zeros(rounds.outputs), False
    [grower] = growers(
        data, Plan(bins, criterion, options["max_depth"], classes), Start(rounds.aside, np.append(base, 1))
    )

    def next_round() -> list[tuple[Nodes, int]]:
        nonlocal ended
        if ended:
            return []
        tree = target.grow(grower, _boosted)
        is_leaf, votes = tree.input == NONE, tree.outputs.argmax(axis=1)
        wrong = max(0.0, 1 - (tree.weight * tree.outputs.max(axis=1))[is_leaf].sum() / tree.weight[0])
        error = max(_LEAST_ERROR, wrong)
        edge = max(0.0, math.log((1 - error) / error * (classes - 1)))
        say, useless = options["learning_rate"] * edge, edge < 1e-9
        if ended := useless or error <= _LEAST_ERROR:
            notes.append(f"Its last tree {'is no better than chance' if useless else 'makes no error'}, so it ends.")
        outputs = say * (2.0 * votes[:, None] - 1 if classes == 2 else votes[:, None] == np.arange(classes))
        scale = rows / tree.weight[0] / (1 + wrong * math.expm1(say))  # keeps the weights' sum
        grower.update(partial(_advance, outputs, votes, scale * np.array([1, math.exp(say)])))
        tree = described(tree, target.tally(tree, grower))  # as the user weighs the rows
        return [(tree._replace(outputs=outputs, gain=tree.gain * np.float32(say)), 0)]

    return rounds.run(grower, next_round, options["trees"], base, notes)


def _boosted(sheet: Sheet) -> Sheet:
    """The last row of scores multiplies the weights."""
    return sheet._replace(weights=sheet.scores[-1] * sheet.weights if len(sheet.weights) else sheet.scores[-1])


def _advance(
    outputs: np.ndarray, votes: np.ndarray, factors: np.ndarray, sheet: Sheet, leaves: np.ndarray, _: Team
) -> None:
    """`factors` are for a row that is right, and for one that is wrong."""
    sheet.scores[:-1] += outputs.T.take(leaves, axis=1)
    boosts = sheet.scores[-1] * factors.take(votes[leaves] != sheet.target) * sheet.repeats
    np.maximum(boosts, _LEAST_WEIGHT, out=sheet.scores[-1])
