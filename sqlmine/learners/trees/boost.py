"""train_boost: each tree takes a Newton step on the squared error or the log loss."""

from dataclasses import replace
from functools import partial
from operator import add
from typing import NamedTuple

import numpy as np

from sqlmine.data.dataset import Dataset
from sqlmine.data.kernels import kernel, pointer
from sqlmine.data.sampling import some_rows
from sqlmine.forms.network.activations import exp
from sqlmine.forms.trees.nodes import Nodes
from sqlmine.learners.base import Fit
from sqlmine.learners.trees.grower import Plan, Team
from sqlmine.learners.trees.growers import growers
from sqlmine.learners.trees.histograms import Units, mass_of
from sqlmine.learners.trees.limits import ENSEMBLE_EXACT_ROWS, check_scores, checked_bins
from sqlmine.learners.trees.rounds import Rounds
from sqlmine.learners.trees.sheets import Sheet, Start
from sqlmine.learners.trees.splits import Criterion
from sqlmine.learners.trees.targets import Target
from sqlmine.learners.trees.workspace import STRIPE
from sqlmine.options import Options

_ENOUGH_TO_VALIDATE, _ENOUGH_TO_SPARE = 100, 2000  # rows
_ENOUGH_COUNTS_TO_VALIDATE = 500  # a weighted row may be all the cases of its kind, which the others cannot foretell
_REHEARSALS = 3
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
    """A small table cannot spare rows, so early stopping only rehearses there, and then all the rows are fitted."""
    check_scores(data)
    stopping, trees = options["early_stopping"], options["trees"]
    fewest = _ENOUGH_TO_VALIDATE if data.labels.weight is None else _ENOUGH_COUNTS_TO_VALIDATE
    if stopping is None and trees is None and len(data) >= max(fewest, 2 * data.classes):
        if len(data) < _ENOUGH_TO_SPARE:
            trees = round(np.median([_rehearsed(data, options, seed) for seed in range(_REHEARSALS)]))
            found = _fitted(data, options, Rounds(data, early_stopping=False), trees)
            note = f"It has trees := {trees}, the median of what early stopping kept in {_REHEARSALS} trials."
            return replace(found, notes=[note, *found.notes])
        stopping = True
    return _fitted(data, options, Rounds(data, bool(stopping)), trees or (_STOPPED_ROUNDS if stopping else _ROUNDS))


def _rehearsed(data: Dataset, options: Options, trial: int) -> int:
    """The rounds that early stopping keeps, of at most one for each row."""
    data = replace(data, blocks=data.blocks.again(), seed=data.seed + trial)
    _fitted(data, options, rounds := Rounds(data, early_stopping=True), min(len(data), _STOPPED_ROUNDS))
    return rounds.kept


def _fitted(data: Dataset, options: Options, rounds: Rounds, most: int) -> Fit:
    notes: list[str] = []
    bins, rows = checked_bins(data, options, ENSEMBLE_EXACT_ROWS, notes), len(data)
    min_leaf = options["min_leaf"] or max(1, min(20, rows // 20))
    units = Units.of(rows, rows)
    criterion = Criterion(units, min_leaf, gradients=True, l2=options["l2"], smoothing=_SMOOTHING)
    target = Target.of(data)
    # In these units the weighted errors stay within bounds, since no round raises the sum of their squares.
    base, spread = _base(data, target), target.deviation
    start = Start(rounds.aside, np.append(base, np.logaddexp.reduce(base)) if data.classes > 2 else base)
    [grower] = growers(data, Plan(bins, criterion, options["max_depth"], data.classes), start)
    sampled = some_rows(rows, _NOISE_ROWS, np.random.default_rng([data.seed, 2]))

    def next_tree(output: int) -> Nodes:
        write = partial(_write, data.classes, spread, output, units)
        if data.encoding.vocabularies:
            write(grower.picked(sampled), examples := np.empty((len(sampled), 2), np.int64), Team())
            grower.plan = grower.plan._replace(criterion=criterion._replace(noise=_noise(examples, units)))
        records = grower.grow(write)
        steps = records["total"] / units.total / ((records["mass"] >> units.count_bits) / units.weight + criterion.l2)
        steps = options["learning_rate"] * (
            steps.clip(-_LARGEST_STEP, _LARGEST_STEP) if data.classes else spread * steps
        )
        grower.update(partial(_advance, data.classes, output, steps))
        tree, counts = grower.nodes_of(records), records["mass"] & ((1 << units.count_bits) - 1)
        weights = target.tally(tree, grower)[:, 1].copy() if data.weighted else counts.astype(np.float64)
        return tree._replace(rows=counts, weight=weights, outputs=steps.reshape(-1, 1))

    def next_round() -> list[tuple[Nodes, int]]:
        return [(next_tree(output), output) for output in range(len(base))]

    notes.append(f"Its trees have max_depth := {options['max_depth']} and min_leaf := {min_leaf}.")
    return rounds.run(grower, next_round, most, base, notes)


def _base(data: Dataset, target: Target) -> np.ndarray:
    """The outputs of a model without trees."""
    if not data.classes:
        return np.array([target.center])
    weigh = partial(np.bincount, minlength=data.classes)
    weights = data.reduce_labels(weigh, add) if data.weighted else data.labels.counts
    logs = np.log(np.maximum(weights / len(data), 1e-12))
    return logs if data.classes > 2 else np.diff(logs)


def _write(
    classes: int, spread: float, output: int, units: Units, sheet: Sheet, examples: np.ndarray, team: Team
) -> None:
    room = np.empty((team.parts, 2, STRIPE))
    loss = Loss(sheet.target, sheet.weights, sheet.repeats, sheet.scores, sheet.scores[-1], room, classes, spread)
    team.together(lambda part: _write_gradients(loss, output, units, part, team.parts, examples))


def _advance(classes: int, output: int, steps: np.ndarray, sheet: Sheet, leaves: np.ndarray, team: Team) -> None:
    """With many classes, a last row of scores holds the log sums, which change when a round ends."""
    _take_steps(steps, leaves, sheet.scores[output])
    if output + 1 == classes > 2:
        team.together(lambda part: _write_log_sums(sheet.scores[:-1], part, team.parts, sheet.scores[-1]))


def _noise(examples: np.ndarray, units: Units) -> float:
    """The gradients' variance for each unit of curvature."""
    curvature = max(1, int((examples[:, 0] >> units.count_bits).sum())) / units.weight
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
