"""train_boost: each tree takes a Newton step on the squared error or the log loss."""

from typing import NamedTuple

import numpy as np

from sqlmine.data.dataset import Dataset
from sqlmine.data.kernels import kernel, pointer
from sqlmine.forms.network.activations import exp
from sqlmine.forms.trees.nodes import Nodes
from sqlmine.learners.base import Fit
from sqlmine.learners.trees.grower import Grower
from sqlmine.learners.trees.histograms import Units, mass_of
from sqlmine.learners.trees.limits import ENSEMBLE_EXACT_ROWS, check_scores, checked_bins, weights_of
from sqlmine.learners.trees.rounds import Rounds
from sqlmine.learners.trees.splits import Criterion
from sqlmine.learners.trees.targets import Target, sum_upwards
from sqlmine.learners.trees.workspace import STRIPE
from sqlmine.options import Options

_ENOUGH_TO_VALIDATE = 500  # rows
_ROUNDS, _STOPPED_ROUNDS = 100, 1000
_SMOOTHING = 10.0
_NOISE_ROWS = 2000
_LARGEST_STEP = 10.0  # in log-odds: where a class is all but ruled out, Newton's step has no bound


class Loss(NamedTuple):
    target: np.ndarray
    weights: np.ndarray
    repeats: np.ndarray
    scores: np.ndarray
    log_sums: np.ndarray  # with many classes, each row's log of the sum of e^score at the start of the round
    room: np.ndarray  # [parts, 2, STRIPE]
    classes: int
    spread: float  # a regression's gradients are in these units


def fit(data: Dataset, options: Options) -> Fit:
    notes: list[str] = []
    check_scores(data)
    rows, stopping = len(data), options["early_stopping"]
    if stopping is None:
        stopping = options["trees"] is None and rows >= _ENOUGH_TO_VALIDATE
    bins, rounds = checked_bins(data, options, ENSEMBLE_EXACT_ROWS, notes), Rounds(data, stopping)
    min_leaf = options["min_leaf"] or max(1, min(20, rows // 20))
    units = Units.of(rows, rows)
    criterion = Criterion(units, min_leaf, gradients=True, l2=options["l2"], smoothing=_SMOOTHING)
    grower = Grower(data, bins, criterion, options["max_depth"], np.empty(0))
    base, spread = _start(data)
    log_sums, room = np.empty(rows * (data.classes > 2)), np.empty((grower.parts, 2, STRIPE))
    loss = Loss(data.target, weights_of(data), rounds.repeats, rounds.scores, log_sums, room, data.classes, spread)
    sampled = np.random.default_rng([data.seed, 2]).choice(rows, min(rows, _NOISE_ROWS), replace=False)

    def next_tree(output: int) -> Nodes:
        grower.together(lambda part: _write_gradients(loss, output, units, part, grower.parts, grower.examples))
        if data.encoding.vocabularies:
            grower.criterion = criterion._replace(noise=_noise(grower.examples[sampled], units))
        records = grower.grow()
        steps = records["total"] / units.total / ((records["mass"] >> units.count_bits) / units.weight + criterion.l2)
        steps = options["learning_rate"] * (
            steps.clip(-_LARGEST_STEP, _LARGEST_STEP) if data.classes else spread * steps
        )
        _take_steps(steps, grower.leaves, rounds.scores[output])
        tree, counts = grower.nodes_of(records), records["mass"] & ((1 << units.count_bits) - 1)
        weights = counts.astype(np.float64)
        if data.weights is not None:
            weights = np.bincount(grower.leaves, data.weights * rounds.repeats, len(counts))
            sum_upwards(tree.parent, weights.reshape(-1, 1))
        return tree._replace(rows=counts, weight=weights, outputs=steps.reshape(-1, 1))

    def next_round() -> list[tuple[Nodes, int]]:
        if len(log_sums):
            grower.together(lambda part: _write_log_sums(rounds.scores, part, grower.parts, log_sums))
        return [(next_tree(output), output) for output in range(len(base))]

    notes.append(f"Its trees have max_depth := {options['max_depth']} and min_leaf := {min_leaf}.")
    return rounds.run(next_round, options["trees"] or (_STOPPED_ROUNDS if stopping else _ROUNDS), base, notes)


def _start(data: Dataset) -> tuple[np.ndarray, float]:
    """The outputs of a model without trees, and the unit of its gradients."""
    if not data.classes:
        center = Target.of(data).center
        # The weighted errors never add up to more than this, since no round raises the sum of their squares.
        return np.array([center]), float(np.average((data.target - center) ** 2, weights=data.weights)) ** 0.5 or 1.0
    logs = np.log(np.maximum(np.bincount(data.target, data.weights, data.classes) / len(data), 1e-12))
    return (logs if data.classes > 2 else np.diff(logs)), 1.0


def _noise(examples: np.ndarray, units: Units) -> float:
    """The gradients' variance for each unit of curvature."""
    curvature = max(1, (examples[:, 0] >> units.count_bits).sum()) / units.weight
    return float(np.square(examples[:, 1] / units.total).sum() / curvature)


@kernel
def _write_gradients(loss: Loss, output: int, units: Units, part: int, parts: int, examples: np.ndarray) -> None:
    # With k classes, k trees move each probability at once, so each counts its curvature k / (k - 1) times.
    crowding, scale = loss.classes / (loss.classes - 1) if loss.classes > 2 else 1.0, 1 / loss.spread
    scores, target, log_sums = loss.scores[output], loss.target, loss.log_sums
    errors, curvatures = loss.room[part, 0], loss.room[part, 1]
    for first in range(part * STRIPE, len(examples), parts * STRIPE):
        start, rows = np.uint64(first), np.uint64(min(STRIPE, len(examples) - first))
        if loss.classes > 2:
            for r in range(rows):
                chance = np.float64(exp(np.float32(scores[start + r] - log_sums[start + r])))
                errors[r], curvatures[r] = (target[start + r] == output) - chance, crowding * chance * (1 - chance)
        elif loss.classes:
            for r in range(rows):
                chance = 1 / (1 + np.float64(exp(np.float32(-scores[start + r]))))
                errors[r], curvatures[r] = target[start + r] - chance, chance * (1 - chance)
        else:
            for r in range(rows):
                errors[r], curvatures[r] = (target[start + r] - scores[start + r]) * scale, 1.0
        if len(loss.weights):
            for r in range(rows):
                errors[r] *= loss.weights[start + r]
                curvatures[r] *= loss.weights[start + r]
        pairs = pointer(examples[first].ctypes.data, np.int64)
        for i in range(np.int64(rows)):
            repeats = loss.repeats[start + np.uint64(i)]
            pairs[2 * i], pairs[2 * i + 1] = (
                mass_of(curvatures[i], units) * repeats,
                int(errors[i] * units.total) * repeats,
            )


@kernel
def _write_log_sums(scores: np.ndarray, part: int, parts: int, log_sums: np.ndarray) -> None:
    for first in range(part * STRIPE, len(log_sums), parts * STRIPE):
        for row in range(first, min(first + STRIPE, len(log_sums))):
            largest, total = -np.inf, 0.0
            for k in range(len(scores)):
                largest = max(largest, scores[k, row])
            for k in range(len(scores)):
                total += exp(np.float32(scores[k, row] - largest))
            log_sums[row] = largest + np.log(total)


@kernel
def _take_steps(steps: np.ndarray, leaves: np.ndarray, scores: np.ndarray) -> None:
    for row in range(len(scores)):
        scores[row] += steps[np.uint32(leaves[row])]
