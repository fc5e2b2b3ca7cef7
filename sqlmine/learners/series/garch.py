"""Fits ARCH and GARCH models by Fisher's scoring, with the first variance and the robust errors of the arch package.

Parameters lie in one vector: the mean, omega, the alphas and the betas. While searching, each weight is held as a share
of what the weights before it leave of 1, so that simple bounds keep their sum at most 1.
"""

from typing import NamedTuple

import numpy as np

from sqlmine.data.kernels import helper, kernel
from sqlmine.data.series.panel import Panel, starts_of
from sqlmine.data.series.sums import inner, mean_log
from sqlmine.errors import SqlmineError
from sqlmine.forms.forecaster import ragged
from sqlmine.forms.garch.form import follow_shocks
from sqlmine.learners.series.base import Fitted, log_likelihood
from sqlmine.learners.series.curvature import curvature_of
from sqlmine.learners.series.marquardt import NUDGE, Solver, descender, normal_equations
from sqlmine.options import Options

_MEAN, _OMEGA, _WEIGHTS = range(3)
_STEPS_FOR_EACH_PARAMETER = 5
_FIRST_STEPS, _DECAY = 75, 0.94  # the first variance is a mean of so many squares, with weights that fall so fast
_SHOCKS, _PERSISTENCES = (0.01, 0.05, 0.1, 0.2), (0.5, 0.7, 0.9, 0.98)  # starts: the sums of alphas, and of all weights
_TILTS = (1.0, 0.2, 5.0)  # of each lag's weight to the one before: with several lags there are often several optima
_GLIMPSE = 5000  # the steps on which the starts are compared
_STRONG, _MEANS = 0.5, tuple(np.linspace(-1.5, 1.5, 13).tolist())  # past this sum of alphas, these means are tried too
_WEAK, _SLOW = 0.01, 0.998  # below this sum of alphas, a start with this persistence is tried too


class _Problem(NamedTuple):
    y: np.ndarray
    p: int
    first: float
    parameters: np.ndarray
    squares: np.ndarray
    variances: np.ndarray


class _Results(NamedTuple):
    x: np.ndarray
    first: np.ndarray
    mean_squares: np.ndarray  # of errors with a constant variance that would be as likely
    information: np.ndarray
    score_products: np.ndarray


def chunk_points(_: Options) -> int:
    return 10_000


def fit(panel: Panel, options: Options, stop: np.ndarray) -> Fitted:
    if options["method"] == "arch" and options["q"]:
        raise SqlmineError(
            "q does not apply to method := 'arch', which has no lagged variances. Leave out one of them."
        )
    p, q = options["p"], int(options["method"] == "garch") if options["q"] is None else options["q"]
    count, size, steps = len(panel), _WEIGHTS + p + q, panel.counts.max()
    observations = panel.counts * (panel.counts >= _STEPS_FOR_EACH_PARAMETER * size)
    values, level, reach = panel.standardized(panel.values)
    deviation = np.sqrt(panel.means(values**2))
    y, scale = (values / panel.spread(deviation))[panel.known], reach * deviation  # gaps are closed up

    results = _Results(
        np.zeros((count, size)), np.zeros(count), np.full(count, np.inf), *np.zeros((2, count, size, size))
    )
    solver = Solver.sized(size, steps, stop)
    solver.low[_OMEGA], solver.high[_OMEGA], solver.low[_WEIGHTS:], solver.high[_WEIGHTS:] = 1e-8, 10, 0, 1
    solver.high[_WEIGHTS:-1] = 1 - 1e-6  # or the later shares would have no say in where to go next
    work, free = np.empty((4, max(steps, size))), np.arange(size)
    _fit(y, starts_of(panel.counts), np.flatnonzero(observations), p, results, work, free, solver)

    bread = np.linalg.pinv(np.nan_to_num(results.information, posinf=0, neginf=0), hermitian=True)
    units = np.column_stack([scale, scale**2, np.ones((count, p + q))])
    x, errors = results.x * units, np.sqrt((bread @ results.score_products * bread).sum(axis=2)) * units
    columns = {
        "mean": x[:, _MEAN] + level,
        "omega": x[:, _OMEGA],
        "alpha": ragged(x[:, _WEIGHTS:], np.full(count, p)),
        "beta": ragged(x[:, _WEIGHTS + p :], np.full(count, q)),
        "first_variance": results.first * scale**2,
        "std_errors": ragged(np.where(errors > 0, errors, np.nan), np.full(count, size)),
    }
    storable = np.isfinite(columns["omega"] + columns["first_variance"]) & (columns["omega"] > 0)
    likelihood = np.where(storable, log_likelihood(results.mean_squares, scale, observations), np.nan)
    return Fitted(columns, likelihood, observations, np.full(count, size))


@helper
def _weigh(x: np.ndarray, parameters: np.ndarray) -> np.ndarray:
    """The parameters that a point of the search stands for."""
    parameters[_MEAN], parameters[_OMEGA], left = x[_MEAN], x[_OMEGA], 1.0
    for i in range(_WEIGHTS, len(x)):
        parameters[i] = x[i] * left
        left -= parameters[i]
    return parameters


@helper
def _follow(parameters: np.ndarray, problem: _Problem, variances: np.ndarray) -> None:
    y, squares, mean, betas = problem.y, problem.squares[: len(problem.y)], parameters[_MEAN], _WEIGHTS + problem.p
    for t in range(len(y)):
        squares[t] = (y[t] - mean) ** 2
    follow_shocks(squares, parameters[_OMEGA], parameters[_WEIGHTS:betas], parameters[betas:], problem.first, variances)


@helper
def _cost(parameters: np.ndarray, problem: _Problem, variances: np.ndarray) -> float:
    """Minus the log-likelihood, less a constant."""
    _follow(parameters, problem, variances)
    n, total = len(problem.y), 0.0
    for t in range(n):
        total += problem.squares[t] / variances[t]
    return (n * mean_log(variances[:n]) + total - n) / 2


@helper
def _squares(x: np.ndarray, problem: _Problem, _: Solver) -> tuple[float, int]:
    n = len(problem.y)
    return n * np.exp(2 * _cost(_weigh(x, problem.parameters), problem, problem.variances) / n), n


@helper
def _relative_changes(variances: np.ndarray, nudged: np.ndarray) -> None:
    for t in range(len(variances)):
        nudged[t] = (nudged[t] - variances[t]) / (variances[t] * NUDGE)


@helper
def _linearise(x: np.ndarray, free: np.ndarray, problem: _Problem, squares: float, n: int, room: Solver) -> None:
    """The scores and their expected information, in the units of `_squares`."""
    variances, precision, pull = problem.variances[:n], 0.0, 0.0
    for t in range(n):
        weight = 1 / variances[t]
        room.residuals[-1, t] = 1 - problem.squares[t] * weight
        precision, pull = precision + weight, pull + (problem.y[t] - x[_MEAN]) * weight
    for i in free:
        value, x[i] = x[i], x[i] + NUDGE
        _follow(_weigh(x, problem.parameters), problem, room.residuals[i])
        _relative_changes(variances, room.residuals[i])
        x[i] = value
    normal_equations(len(free), n, squares / n / 2, room)
    room.normal[_MEAN, _MEAN] += precision * squares / n
    room.slope[_MEAN] += pull * squares / n


_maximise_likelihood = descender(_squares, _linearise)
_measure_information = curvature_of(_cost)


@helper
def _start(shocks: float, persistence: float, tilt: float, p: int, x: np.ndarray) -> None:
    """Weights with these sums, and a variance of 1 in the long run."""
    left = 1.0
    for shares, total in (x[_WEIGHTS : _WEIGHTS + p], shocks), (x[_WEIGHTS + p :], persistence - shocks):
        weight = total / len(shares) if tilt == 1 else total * (1 - tilt) / (1 - tilt ** float(len(shares)))
        for lag in range(len(shares)):
            shares[lag], left, weight = weight / left, left - weight, weight * tilt
    x[_MEAN], x[_OMEGA] = 0.0, left


@helper
def _choose_start(tilt: float, problem: _Problem, x: np.ndarray, solver: Solver) -> None:
    best = np.inf, _SHOCKS[0], _PERSISTENCES[0]
    for shocks in _SHOCKS:
        for persistence in _PERSISTENCES:
            _start(shocks, persistence, tilt, problem.p, x)
            squares = _squares(x, problem, solver)[0]
            if squares < best[0]:
                best = squares, shocks, persistence
    _start(best[1], best[2], tilt, problem.p, x)


@helper
def _move_mean(x: np.ndarray, mean_square: float, problem: _Problem, solver: Solver) -> bool:
    """To a likelier one. A series that wanders, as prices do, has an optimum at each level where it lingers."""
    if sum(_weigh(x, problem.parameters)[_WEIGHTS : _WEIGHTS + problem.p]) < _STRONG:
        return False
    fitted = best = x[_MEAN]
    for mean in _MEANS:
        x[_MEAN] = mean
        squares, n = _squares(x, problem, solver)
        if squares / n < mean_square:
            best, mean_square = mean, squares / n
    x[_MEAN] = best
    return best != fitted


@helper
def _climb(x: np.ndarray, free: np.ndarray, problem: _Problem, solver: Solver, results: _Results, s: int) -> None:
    """From the start x. The optimum becomes the result if it is the likeliest so far."""
    tolerance = max(1e-6, 1e-8 * len(problem.y))
    mean_square = _maximise_likelihood(x, free, problem, tolerance, solver)[0]
    if _move_mean(x, mean_square, problem, solver):
        mean_square = _maximise_likelihood(x, free, problem, tolerance, solver)[0]
    if mean_square < results.mean_squares[s]:
        results.mean_squares[s] = mean_square
        _weigh(x, results.x[s])


@helper
def _multiply_scores(parameters: np.ndarray, problem: _Problem, scores: np.ndarray, out: np.ndarray) -> None:
    """The sums over the steps of the products of the log-likelihood's derivatives."""
    y, mean, variances = problem.y, parameters[_MEAN], problem.variances[: len(problem.y)]
    _follow(parameters, problem, variances)
    for i in range(len(parameters)):
        value, parameters[i], row = parameters[i], parameters[i] + NUDGE, scores[i][: len(y)]
        _follow(parameters, problem, row)
        _relative_changes(variances, row)
        parameters[i] = value
        for t in range(len(y)):
            error = y[t] - mean
            row[t] = (row[t] * (error * error - variances[t]) / 2 + (i == _MEAN) * error) / variances[t]
        for j in range(i + 1):
            out[i, j] = out[j, i] = inner(row, scores[j])


@kernel
def _fit(
    values: np.ndarray,
    starts: np.ndarray,
    series: np.ndarray,
    p: int,
    results: _Results,
    work: np.ndarray,
    free: np.ndarray,
    solver: Solver,
) -> None:
    for s in series:
        y, x, total, weight = values[starts[s] : starts[s + 1]], results.x[s], 0.0, 1.0
        for value in y[:_FIRST_STEPS]:
            results.first[s] += weight * value * value
            total, weight = total + weight, weight * _DECAY
        results.first[s] /= total
        glimpse = _Problem(y[:_GLIMPSE], p, results.first[s], work[0][: len(x)], work[1], work[2])
        problem, trial = _Problem(y, p, results.first[s], work[0][: len(x)], work[1], work[2]), work[3][: len(x)]
        for tilt in _TILTS:
            _choose_start(tilt, glimpse, trial, solver)
            _climb(trial, free, problem, solver, results, s)
            if p == 1 and len(x) <= _WEIGHTS + 2:
                break
        # Without shocks the variance only drifts from its first value, and a slow drift is an optimum of its own.
        if len(x) > _WEIGHTS + p and sum(x[_WEIGHTS : _WEIGHTS + p]) < _WEAK:
            _start(_WEAK / 100, _SLOW, 1.0, p, trial)
            _climb(trial, free, problem, solver, results, s)
        if solver.stop[0]:
            return
        solver.step[:] = 1e-5
        solver.step[_OMEGA] = max(1e-4 * x[_OMEGA], 1e-7)
        _measure_information(x, free, solver.step, problem, work[2], results.information[s])
        _multiply_scores(x, problem, solver.residuals, results.score_products[s])
