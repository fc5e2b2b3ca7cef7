"""train_perceptron: Rosenblatt's rule, over the rows in one shuffled order."""

import numpy as np

from sqlmine.data.dataset import Cases, Dataset, weights_of
from sqlmine.data.inputs import Inputs
from sqlmine.data.kernels import helper, kernel
from sqlmine.forms.linear.design import Design
from sqlmine.forms.linear.form import Linear
from sqlmine.learners.base import Fit
from sqlmine.learners.kernels.calibration import calibrated
from sqlmine.learners.linear.moments import deviations_of, units_of
from sqlmine.learners.linear.terms import learn_design
from sqlmine.learners.linear.units import classifier, estimates_of, to_user
from sqlmine.options import Options

MAX_CELLS = 1 << 25
_PATIENCE, _PATIENT_ROWS = 3, 1_000_000  # the least that are walked without fewer mistakes, before giving up
_FEWER = 0.99
_PIECE_CELLS, _CALIBRATED_CELLS = 1 << 17, 50_000
_FEWEST_TO_SPLIT, _ROWS_FOR_A_TERM, _FOLDS, _JUDGED_ROWS, _FOLD_EPOCHS = 20, 20, 5, 500, 100


def fit(data: Dataset, options: Options) -> Fit:
    notes: list[str] = []
    design = learn_design(data, notes)
    cases = data.sample(MAX_CELLS // (design.dense + len(design.levels)))
    if (count := cases.inputs.rows) < len(data):
        notes.append(f"The weights were learned on a sample of {count:,} rows.")
    if options["activation"] and data.classes > 2:
        notes.append("With more than two classes the unit with the highest sum wins, whatever the activation.")
    random = np.random.default_rng(data.seed)
    weights, means, mistakes = _learn(data, design, cases, options, random)
    if mistakes[-1]:
        notes.append(
            f"The classes were not separated in {len(mistakes):,} epochs, so the weights are the mean over all steps."
        )

    some = np.sort(random.choice(count, min(count, max(2000, _CALIBRATED_CELLS // data.classes)), replace=False))
    sums = Linear.of(design, weights, means).score(cases.inputs.take(some))
    slope = calibrated(sums, cases.target[some], weights_of(cases)[some], shifted=False)[0]
    if _FEWEST_TO_SPLIT <= count < _ROWS_FOR_A_TERM * design.size:
        slope = min(slope, _slope_on_new_rows(data, design, cases, options, random) / (sums.std() or 1.0))
    weights *= slope
    shown = estimates_of(
        np.flatnonzero((means > 0) | (np.arange(design.size) < design.dense)), to_user(design), weights
    )
    log = [(epoch, "mistakes", value) for epoch, value in enumerate(mistakes, 1)]
    return Fit(*classifier(design, weights, means, shown), notes, log)


def _learn(
    data: Dataset, design: Design, cases: Cases, options: Options, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, list[float]]:
    """[terms, outputs] weights, the terms' means, and each epoch's mistakes."""
    rows, means, units = _shuffled(data, design, cases, random)
    weights, mistakes = _train(data, design, rows, units, options)
    if not mistakes[-1] and data.classes == 2:
        sums = Linear.of(design, weights, means).score(cases.inputs)[0]
        below, above = sums[cases.target == 0], sums[cases.target == 1]  # a group may have just one class
        # A row may lie on the boundary itself, so it moves to the middle of the gap.
        weights[0] -= (below.max(initial=sums.min() - 2) + above.min(initial=sums.max() + 2)) / 2
    return weights, means, mistakes


def _slope_on_new_rows(
    data: Dataset, design: Design, cases: Cases, options: Options, random: np.random.Generator
) -> float:
    """Log-odds for each deviation of the sums. With few rows for a term, its own rows make a perceptron too sure."""
    order, weights, sums = random.permutation(cases.inputs.rows), weights_of(cases), []
    folds = np.array_split(order, _FOLDS)[: -(-_FOLDS * _JUDGED_ROWS // len(order))]
    options = {**options, "epochs": min(options["epochs"], _FOLD_EPOCHS)}
    for fold in folds:
        rest = np.setdiff1d(order, fold)
        own = Cases(cases.inputs.take(rest), cases.target[rest], weights[rest])
        found = Linear.of(design, *_learn(data, design, own, options, random)[:2]).score(cases.inputs)
        sums.append(found[:, fold] / (found[:, rest].std() or 1.0))
    judged = np.concatenate(folds)
    return calibrated(np.hstack(sums), cases.target[judged], weights[judged], shifted=False)[0]


def _shuffled(
    data: Dataset, design: Design, cases: Cases, random: np.random.Generator
) -> tuple[tuple[np.ndarray, ...], np.ndarray, np.ndarray]:
    """Each row's dense terms, levels, class and weight; and the terms' means and units."""
    count, weights, size = cases.inputs.rows, weights_of(cases), _PIECE_CELLS // design.dense
    dense, levels = np.empty((count, design.dense)), np.empty((count, len(design.levels)), np.uint32)
    rows: tuple[np.ndarray, ...] = dense, levels, np.empty(count, np.int32), np.empty(count)
    places = random.permutation(count)

    def place(first: int) -> np.ndarray:
        at = slice(first, first + size)
        inputs = Inputs(*(np.ascontiguousarray(each[:, at]) for each in cases.inputs))
        terms, found = design.dense_terms(inputs), design.level_terms(inputs)
        for whole, part in zip(rows, (terms.T, found.T, cases.target[at], weights[at]), strict=True):
            whole[places[at]] = part
        sums = np.zeros((2, design.size)) + np.bincount(found.ravel(), np.tile(weights[at], len(found)), design.size)
        sums[:, : design.dense] = [np.einsum("tr,r->t", each, weights[at]) for each in (terms, terms**2)]
        return sums

    means, squares = sum(data.executor.each(place, list(range(0, count, size)))) / weights.sum()
    return rows, means, units_of(design, deviations_of(means, squares))


def _train(
    data: Dataset, design: Design, rows: tuple[np.ndarray, ...], units: np.ndarray, options: Options
) -> tuple[np.ndarray, list[float]]:
    """[terms, outputs] weights, and each epoch's mistakes."""
    count, gains, signed = len(rows[0]), 1 / units**2, options["activation"] == "sign"
    weights, stamped = np.zeros((2, 1 if data.classes == 2 else data.classes, design.size))
    mistakes: list[float] = []
    best, size = 0, max(1, MAX_CELLS // design.dense // len(weights))
    for epoch in range(options["epochs"]):
        mistakes.append(0)
        for first in range(0, count, size):
            data.executor.check()
            part = (each[first : first + size] for each in rows)
            mistakes[-1] += _correct(*part, signed, gains, epoch * count + first, weights, stamped)
        if not mistakes[-1]:
            return np.ascontiguousarray(weights.T), mistakes
        best = epoch if mistakes[-1] < _FEWER * mistakes[best] else best
        if epoch - best >= max(_PATIENCE, _PATIENT_ROWS / count):
            break
    return np.ascontiguousarray((weights - stamped / (len(mistakes) * count)).T), mistakes


@helper
def _sum(weights: np.ndarray, terms: np.ndarray, levels: np.ndarray) -> float:
    total = 0.0
    for term in range(len(terms)):
        total += weights[term] * terms[term]
    for level in levels:
        total += weights[level]
    return total


@helper
def _add(
    weights: np.ndarray,
    stamped: np.ndarray,
    terms: np.ndarray,
    levels: np.ndarray,
    gains: np.ndarray,
    amount: float,
    steps: int,
) -> None:
    for term in range(len(terms)):
        change = amount * gains[term] * terms[term]
        weights[term] += change
        stamped[term] += change * steps
    for level in levels:
        weights[level] += amount
        stamped[level] += amount * steps


@kernel
def _correct(
    dense: np.ndarray,
    levels: np.ndarray,
    target: np.ndarray,
    row_weights: np.ndarray,
    signed: bool,
    gains: np.ndarray,
    steps: int,
    weights: np.ndarray,
    stamped: np.ndarray,
) -> int:
    """`gains` make it the rule for standardized terms. `stamped` sums each change times the steps before it."""
    mistakes = 0
    for r in range(len(target)):
        terms, found, own, rival = dense[r], levels[r], target[r] if len(weights) > 1 else 0, -1
        total = _sum(weights[own], terms, found)
        if len(weights) == 1:
            fired = 1.0 if total > 0 else 0.0 if total < 0 else 0.5 if signed else 1.0
            error = (target[r] - fired) * (1 + signed)
        else:
            for unit in range(len(weights)):
                other = _sum(weights[unit], terms, found)
                if unit != own and other >= total:
                    rival, total = unit, other
            error = 1.0 * (rival >= 0)
        if error:
            mistakes += 1
            _add(weights[own], stamped[own], terms, found, gains, error * row_weights[r], steps + r)
            if rival >= 0:
                _add(weights[rival], stamped[rival], terms, found, gains, -row_weights[r], steps + r)
    return mistakes
