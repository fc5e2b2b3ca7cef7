"""Least squares within bounds, by Levenberg and Marquardt's method, for use inside kernels."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from sqlmine.data.kernels import helper
from sqlmine.forms.cholesky import dot, factorize, substitute

_NUDGE = 1e-7  # for derivatives. Parameters are on a scale near 1.
EXACT = 1e-26  # a mean square below this is rounding error


class Solver(NamedTuple):
    """Room to work in. Callers set the bounds."""

    low: np.ndarray
    high: np.ndarray
    residuals: np.ndarray  # [parameters + 2, steps]: their derivatives, then those at the point and at a trial
    normal: np.ndarray  # the derivatives' products with each other, at the last point but one
    factor: np.ndarray
    trial: np.ndarray
    slope: np.ndarray
    step: np.ndarray
    stop: np.ndarray  # a flag that another thread may raise

    @classmethod
    def sized(cls, parameters: int, steps: int, stop: np.ndarray) -> "Solver":
        normal, factor = np.zeros((2, parameters, parameters))
        trial, slope, step = np.empty((3, parameters))
        low, high = np.full(parameters, -np.inf), np.full(parameters, np.inf)
        return cls(low, high, np.empty((parameters + 2, steps)), normal, factor, trial, slope, step, stop)


def minimiser(residuals_of: Any) -> Callable[..., Any]:
    """A helper that minimises the squares of `residuals_of(x, problem, out)`, which returns how many it wrote.

    That function returns 0 where x is impossible. The helper moves the entries `free` of x until a step gains less
    log-likelihood than `tolerance`, and returns the mean square and the number of residuals.
    """

    def minimise(x: np.ndarray, free: np.ndarray, problem: Any, tolerance: float, room: Solver) -> tuple[float, int]:
        here, there = room.residuals[-1], room.residuals[-2]
        trial, slope, step = room.trial, room.slope, room.step
        n, k, damping = residuals_of(x, problem, here), len(free), 1e-3
        if not n:
            return np.inf, 0
        squares = dot(here[:n], here)
        for _ in range(200 if k else 0):
            if room.stop[0] or not squares > EXACT * n:
                break
            for i in range(k):
                value, row = x[free[i]], room.residuals[i]
                nudge = -_NUDGE if value + _NUDGE > room.high[free[i]] else _NUDGE
                x[free[i]] += nudge
                possible = residuals_of(x, problem, row) == n
                x[free[i]] = value
                for t in range(n):
                    row[t] = (row[t] - here[t]) * (1 / nudge) if possible else 0.0
            _linearise(x, free, here[:n], slope, room)
            gain = 0.0
            while damping < 1e8 and not gain:
                if _propose(x, free, damping, room) and residuals_of(trial, problem, there) == n:
                    reached = dot(there[:n], there)
                    if reached < squares:
                        # Nielsen's rule: damp more when the gain falls short of what the linear model promised.
                        promised = 0.0
                        for i in range(k):
                            promised += step[i] * (slope[i] + damping * room.normal[i, i] * step[i])
                        damping *= max(0.1, 1 - (2 * (squares - reached) / promised - 1) ** 3)
                        gain, squares, here, there = n / 2 * np.log(squares / reached), reached, there, here
                        for i in free:
                            x[i] = trial[i]
                        continue
                damping = max(damping * 8, 0.02)
            if gain < tolerance:
                break
        return max(squares / n, EXACT), n

    minimise.__qualname__ += f"_{residuals_of.__module__.rpartition('.')[2]}"  # compiled code is linked by name
    return helper(minimise)


@helper
def _linearise(x: np.ndarray, free: np.ndarray, residuals: np.ndarray, slope: np.ndarray, room: Solver) -> None:
    """The normal equations. A parameter that presses against its bound is left out of them."""
    for i in range(len(free)):
        row, at = room.residuals[i][: len(residuals)], free[i]
        slope[i] = -dot(row, residuals)
        if (x[at] >= room.high[at] and slope[i] > 0) or (x[at] <= room.low[at] and slope[i] < 0):
            row[:] = slope[i] = 0.0
        for j in range(i + 1):
            room.normal[i, j] = room.normal[j, i] = dot(row, room.residuals[j])


@helper
def _propose(x: np.ndarray, free: np.ndarray, damping: float, room: Solver) -> bool:
    """Solve the damped equations by Cholesky's method, and put x plus that step in `room.trial`."""
    trial, slope, step = room.trial, room.slope, room.step
    factor, k = room.factor, len(free)
    for i in range(k):
        for j in range(i):
            factor[i, j] = room.normal[i, j]
        factor[i, i], step[i] = room.normal[i, i] * (1 + damping) + 1e-30, slope[i]
    if not factorize(factor, k, 0.0):
        return False
    substitute(factor, k, step)
    for i in range(len(x)):
        trial[i] = x[i]
    for i in range(k):
        at = free[i]
        # Go only most of the way to a bound: a likelihood is often flat on it, and would hold the parameter there.
        low, high = max(room.low[at], -1e300), min(room.high[at], 1e300)
        trial[at] = min(max(x[at] + step[i], min(low + (x[at] - low) / 4, x[at] - 1e-3), low), high)
        trial[at] = min(trial[at], max(high - (high - x[at]) / 4, x[at] + 1e-3))
    return True


@helper
def corrected_aic(mean_square: float, n: int, parameters: int) -> float:
    """AICc, less a constant. `parameters` counts the variance."""
    spare = n - parameters - 1
    return n * np.log(mean_square) + 2 * parameters * n / spare if spare > 0 else np.inf
