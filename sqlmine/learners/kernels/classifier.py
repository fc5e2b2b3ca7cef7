"""A support vector classifier, with probabilities calibrated on rows that other machines did not see."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import combinations
from operator import call
from typing import Any

import numpy as np

from sqlmine.data.dataset import Dataset
from sqlmine.errors import SqlmineError
from sqlmine.forms.kernel.form import Kernel, lines_of
from sqlmine.learners.examples import Examples
from sqlmine.learners.kernels.calibration import calibrated
from sqlmine.learners.kernels.margins import HARD, Solution, Solver

_MOST_ROWS, _MOST_DECISIONS = 20_000, 1 << 24
_FIVE_FOLD_ROWS = 1000  # above this, two folds: together they cost half as much as the fit that they run beside
_FEWEST_TO_SPARE = 20  # rows of a class
_MARGIN_EDGE = 0.9  # libsvm's kernels are float32, so a row on a narrow margin is not exactly at 1


def plain_classifier(rows: Examples, solver: Solver, notes: list[str]) -> Solution:
    notes.append("Without calibration, the probabilities only rank the rows and the classes.")
    solution = _solve(rows, solver)
    return solution._replace(form=replace(solution.form, role="votes")) if solution.form.role == "duels" else solution


def calibrated_classifier(data: Dataset, rows: Examples, solver: Solver, notes: list[str]) -> Solution:
    chosen = rows.some(min(_MOST_ROWS, 2 * _MOST_DECISIONS // rows.classes**2), np.random.default_rng([data.seed, 2]))
    tried = rows.take(chosen[np.argsort(rows.target[chosen], kind="stable")])  # so that folds are stratified
    ample = np.bincount(tried.target, minlength=rows.classes) >= _FEWEST_TO_SPARE
    folds = 0 if ample.sum() < 2 else 5 if len(rows) <= _FIVE_FOLD_ROWS else 2
    fold_of = np.arange(len(tried)) % max(1, folds)

    def decide(fold: int) -> np.ndarray:
        others, own = (tried.take(np.flatnonzero(part)) for part in (fold_of != fold, fold_of == fold))
        return solver.classify(others).form.transform(own.inputs)

    jobs: list[Callable[[], Any]] = [partial(_solve, rows, solver), *(partial(decide, fold) for fold in range(folds))]
    solution, *decided = data.executor.map(call, jobs)
    form = solution.form
    unseen = np.empty((len(form.lines), len(tried)))
    for fold, decisions in enumerate(decided):
        unseen[:, fold_of == fold] = decisions
    if solver.primal and rows.classes > 2:
        line = calibrated(unseen if folds else form.transform(tried.inputs), tried.target, tried.weights)
        return solution._replace(form=replace(form, lines=lines_of(form.lines[:, 0], *line)))

    if not ample.all():
        notes.append(
            f"A class has under {_FEWEST_TO_SPARE} rows, so its probabilities are calibrated on the rows that the "
            "machine was fitted to, and may be too sure."
        )
    seen, lines = unseen if ample.all() else form.transform(tried.inputs), form.lines.copy()
    for duel, (favoured, other) in enumerate(_duels(form, rows.classes)):
        data.executor.check()
        own = np.flatnonzero((tried.target == favoured) | (tried.target == other))
        spared = bool(ample[favoured] and ample[other])
        decisions, won = (unseen if spared else seen)[duel, own], (tried.target[own] == favoured).astype(int)
        # Without an intercept, the likelier class stays the one on the row's side of the margin.
        slope, [intercept] = calibrated(decisions[None], won, tried.weights[own], spared and solver.c != HARD)
        lines[duel, 1:] = slope, intercept
    return solution._replace(form=replace(form, lines=lines))


def _duels(form: Kernel, classes: int) -> list[tuple[int, int]]:
    """For each output, the class that it favours and the other."""
    return list(combinations(range(classes), 2)) if form.role == "duels" else [(1, 0)]


def _solve(rows: Examples, solver: Solver) -> Solution:
    """A hard margin must leave every row on its own side."""
    solution = solver.classify(rows)
    if solver.c != HARD:
        return solution
    sides = np.zeros((rows.classes, len(solution.form.lines)))
    for duel, pair in enumerate(_duels(solution.form, rows.classes)):
        sides[pair, duel] = 1, -1
    for code, side in enumerate(sides):
        decisions = solution.form.transform(rows.inputs.take(np.flatnonzero(rows.target == code)))
        if not ((side[:, None] * decisions)[side != 0] > _MARGIN_EDGE).all():
            raise SqlmineError(
                f"no hard margin was found between the classes with kernel := '{solver.function.kernel}'. "
                "Use margin := 'soft', or a more flexible kernel."
            )
    return solution
