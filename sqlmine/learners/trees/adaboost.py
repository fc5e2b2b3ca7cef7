"""train_adaboost, by SAMME: each tree votes, and the rows that it gets wrong weigh more for the next."""

import math

import numpy as np

from sqlmine.data.dataset import Dataset
from sqlmine.forms.trees.nodes import NONE, Nodes
from sqlmine.learners.base import Fit
from sqlmine.learners.trees.grower import Grower
from sqlmine.learners.trees.histograms import Units
from sqlmine.learners.trees.limits import ENSEMBLE_EXACT_ROWS, check_scores, checked_bins
from sqlmine.learners.trees.rounds import Rounds
from sqlmine.learners.trees.splits import Criterion
from sqlmine.learners.trees.targets import Target
from sqlmine.options import Options

_LEAST_ERROR = 1e-10  # a flawless tree's vote must stay finite
_LEAST_WEIGHT = 1e-100


def fit(data: Dataset, options: Options) -> Fit:
    notes: list[str] = []
    check_scores(data)
    bins, target = checked_bins(data, options, ENSEMBLE_EXACT_ROWS, notes), Target.of(data)
    rounds, rows, classes = Rounds(data, options["early_stopping"]), len(data), data.classes
    criterion = Criterion(Units.of(rows, rows), options["min_leaf"])
    grower = Grower(data, bins, criterion, options["max_depth"], target.values)
    given = np.ones(rows) if data.weights is None else data.weights
    weights, ended = given * rounds.repeats, False

    def next_round() -> list[tuple[Nodes, int]]:
        nonlocal ended
        if ended:
            return []
        np.maximum(weights * (rows / weights.sum()), _LEAST_WEIGHT, out=weights)
        tree = target.grow(grower, weights, rounds.repeats)
        is_leaf, votes = tree.input == NONE, tree.outputs.argmax(axis=1)
        error = max(_LEAST_ERROR, 1 - (tree.weight * tree.outputs.max(axis=1))[is_leaf].sum() / tree.weight[0])
        edge = max(0.0, math.log((1 - error) / error * (classes - 1)))
        say, useless = options["learning_rate"] * edge, edge < 1e-9
        if ended := useless or error <= _LEAST_ERROR:
            notes.append(f"Its last tree {'is no better than chance' if useless else 'makes no error'}, so it ends.")
        outputs = say * (2.0 * votes[:, None] - 1 if classes == 2 else votes[:, None] == np.arange(classes))
        rounds.scores += outputs.T.take(grower.leaves, axis=1)
        np.multiply(weights, np.where(votes[grower.leaves] != data.target, math.exp(say), 1.0), out=weights)
        tree = target.described(tree, grower.leaves, given, rounds.repeats)  # as the user weighs the rows
        return [(tree._replace(outputs=outputs, gain=tree.gain * np.float32(say)), 0)]

    return rounds.run(next_round, options["trees"], np.zeros(len(rounds.scores)), notes)
