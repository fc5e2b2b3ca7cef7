"""train_svm."""

import math
from dataclasses import replace

from sqlmine.data.dataset import Dataset
from sqlmine.errors import SqlmineError
from sqlmine.forms.kernel.form import Function, lines_of
from sqlmine.learners.base import Fit
from sqlmine.learners.examples import Examples, refuse_classes, within_cells
from sqlmine.learners.kernels.classifier import calibrated_classifier, plain_classifier
from sqlmine.learners.kernels.margins import HARD, Solution, Solver
from sqlmine.options import Options

MAX_ROWS, MAX_LINEAR_ROWS, MAX_CLASSES = 20_000, 200_000, 100

_FULL_WIDTH = 64
_EXACT_LINEAR_ROWS = 5000
_EPSILON = 0.1  # standard deviations


def fit(data: Dataset, options: Options) -> Fit:
    _refuse_unused(data, options)
    refuse_classes(data, "svm", MAX_CLASSES)
    notes: list[str] = []
    hard, kind = options["margin"] == "hard", options["kernel"]
    primal = kind == "linear" and not hard and len(data) > _EXACT_LINEAR_ROWS
    limit = within_cells(MAX_LINEAR_ROWS, _FULL_WIDTH) if primal else _quadratic_limit
    rows = Examples.of(data, limit, notes, options["standardize"])
    solver = Solver(_function(rows, options), HARD if hard else options["c"] or 1.0, primal)
    if primal:
        notes.append(f"Above {_EXACT_LINEAR_ROWS:,} rows a linear machine squares its losses, which is far quicker.")
    data.executor.report(0.0, "finding the margin")
    if not data.classes:
        solution = _regress(rows, solver, options)
    elif options["calibrate"] is False:
        solution = plain_classifier(rows, solver, notes)
    else:
        solution = calibrated_classifier(data, rows, solver, notes)
    if not solution.converged:
        notes.append("The fit did not converge. Lower c, or use standardize := true.")
    metrics = {} if primal else {"support_vectors": float(solution.support_vectors)}
    return Fit(solution.form, rows.link, notes, metrics=metrics)


def _refuse_unused(data: Dataset, options: Options) -> None:
    kind, hard = options["kernel"], options["margin"] == "hard"
    faults = {
        "gamma": kind == "linear" and "kernel := 'linear'",
        **dict.fromkeys(["degree", "coef0"], kind != "poly" and f"kernel := '{kind}'"),
        "c": hard and "margin := 'hard'",
        "epsilon": data.classes and "classes",
        "calibrate": not data.classes and "regression",
    }
    for name, fault in faults.items():
        if fault and options[name] is not None:
            raise SqlmineError(f"{name} does not apply to {fault}. Leave it out.")
    if hard and not data.classes:
        raise SqlmineError("margin := 'hard' does not apply to regression. Leave it out, and raise c instead.")


def _quadratic_limit(axes: int) -> int:
    return int(round(MAX_ROWS * math.sqrt(_FULL_WIDTH / max(_FULL_WIDTH, axes)), -2))


def _function(rows: Examples, options: Options) -> Function:
    if options["kernel"] == "linear":
        return Function("linear")
    function = Function(options["kernel"], options["gamma"] or 1 / rows.variance)
    if function.kernel == "rbf":
        return function
    return function._replace(degree=options["degree"] or 3, coef0=1.0 if options["coef0"] is None else options["coef0"])


def _regress(rows: Examples, solver: Solver, options: Options) -> Solution:
    mean, deviation = rows.target_scale
    unit = deviation if options["standardize"] else 1.0
    epsilon = _EPSILON * deviation if options["epsilon"] is None else options["epsilon"]
    solution = solver.regress(rows, (rows.target - mean) / unit, epsilon / unit)
    return solution._replace(form=replace(solution.form, lines=lines_of(solution.form.lines[:, 0], unit, mean)))
