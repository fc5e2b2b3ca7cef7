"""The exact likelihood of a regression with ARIMA errors, as a sum of squares.

Parameters lie in one vector: `width` slots for each polynomial, then the intercept, the drift and the slopes. While
searching, a polynomial's slots hold partial autocorrelations, so that simple bounds keep it stationary or invertible.
"""

from typing import NamedTuple

import numpy as np

from sqlmine.data.kernels import helper
from sqlmine.data.series.sums import inner, mean_log
from sqlmine.forms.arima.filter import Filter, run_filter, step_up
from sqlmine.learners.series.curvature import curvature_of
from sqlmine.learners.series.marquardt import Solver, minimiser


class Problem(NamedTuple):
    y: np.ndarray
    design: np.ndarray  # [steps, intercept, drift and regressors]
    order: np.ndarray
    budget: int
    coefficients: np.ndarray  # [4, width]
    errors: np.ndarray
    filter: Filter


@helper
def set_coefficients(x: np.ndarray, problem: Problem) -> None:
    problem.coefficients[:] = 0.0
    for row in range(4):
        polynomial = problem.coefficients[row]
        for k in range(problem.order[row]):
            polynomial[k] = x[row * len(polynomial) + k]
            step_up(polynomial, k)
        for k in range(problem.order[row] * (row % 2)):
            polynomial[k] = -polynomial[k]


@helper
def regression_errors(x: np.ndarray, y: np.ndarray, design: np.ndarray, out: np.ndarray) -> None:
    slopes = x[len(x) - design.shape[1] :]
    while len(slopes) and not slopes[-1]:  # most models have no drift
        slopes = slopes[:-1]
    for t in range(len(y)):
        error = y[t]
        for j in range(len(slopes)):
            error -= slopes[j] * design[t, j]
        out[t] = error


@helper
def _innovations(x: np.ndarray, problem: Problem, out: np.ndarray) -> tuple[int, float]:
    """Standardised one-step errors under the problem's coefficients: their number, and their mean log variance."""
    errors, room = problem.errors[: len(problem.y)], problem.filter
    regression_errors(x, problem.y, problem.design, errors)
    if not run_filter(errors, problem.order, problem.coefficients, problem.budget, room):
        return 0, 0.0
    n, last, weight = 0, 1.0, 1.0
    for t in range(len(errors)):
        error, variance = errors[t] - room.means[t], room.variances[t]
        if not np.isnan(error):
            if variance != last:  # it soon settles
                if not variance > 0.5:  # it is at least 1, unless rounding has ruined the filter
                    return 0, 0.0
                last, weight = variance, 1 / np.sqrt(variance)
            out[n], room.variances[n] = error * weight, variance
            n += 1
    return n, mean_log(room.variances[:n])


@helper
def _residuals(x: np.ndarray, problem: Problem, out: np.ndarray) -> int:
    set_coefficients(x, problem)
    n, log_variance = _innovations(x, problem, out)
    scale = np.exp(log_variance / 2)
    for t in range(n):
        out[t] *= scale
    return n


maximise_likelihood = minimiser(_residuals)


@helper
def _cost(x: np.ndarray, problem: Problem, work: np.ndarray) -> float:
    """Minus the log-likelihood, less a constant, where x holds the coefficients themselves."""
    width = problem.coefficients.shape[1]
    for slot in range(4 * width):
        problem.coefficients[slot // width, slot % width] = x[slot]
    n, log_variance = _innovations(x, problem, work)
    return n / 2 * (np.log(inner(work[:n], work) / n) + log_variance)


_curvature = curvature_of(_cost)


@helper
def measure_information(x: np.ndarray, free: np.ndarray, problem: Problem, room: Solver, out: np.ndarray) -> float:
    """Turn x into coefficients, and fill `out` with the cost's second derivatives. Returns a shock's variance."""
    set_coefficients(x, problem)
    work, nudges, width = room.residuals[0], room.step, problem.coefficients.shape[1]
    n = _innovations(x, problem, work)[0]
    variance = inner(work[:n], work) / n
    nudges[:] = 1e-4 * np.sqrt(variance)
    for slot in range(4 * width):
        x[slot], nudges[slot] = problem.coefficients[slot // width, slot % width], 2e-5
    _curvature(x, free, nudges, problem, work, out)
    return variance
