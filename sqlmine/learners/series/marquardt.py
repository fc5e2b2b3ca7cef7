"""Least squares within bounds, by Levenberg and Marquardt's method, for use inside kernels."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from sqlmine.data.kernels import helper
from sqlmine.data.series.sums import inner
from sqlmine.forms.cholesky import factorize, substitute

NUDGE = 1e-7  # for derivatives. Parameters are on a scale near 1.
EXACT = 1e-26  # a mean square below this is rounding error


class Solver(NamedTuple):
    """Room to work in. Callers set the bounds."""

    low: np.ndarray
    high: np.ndarray
    residuals: np.ndarray  # [parameters + 1, steps]: their derivatives, then those at the point last tried
    normal: np.ndarray  # the derivatives' products with each other, at the last point but one
    factor: np.ndarray
    trial: np.ndarray
    slope: np.ndarray
    step: np.ndarray
    first_damping: float
    stop: np.ndarray  # a flag that another thread may raise

    @classmethod
    def sized(cls, parameters: int, steps: int, stop: np.ndarray, damping: float = 1e-3) -> Solver:
        normal, factor = np.zeros((2, parameters, parameters))
        trial, slope, step = np.empty((3, parameters))
        low, high = np.full(parameters, -np.inf), np.full(parameters, np.inf)
        return cls(low, high, np.empty((parameters + 1, steps)), normal, factor, trial, slope, step, damping, stop)


def helper_for(callee: Any, function: Callable[..., Any]) -> Any:
    """A helper that is made once for each `callee`. Compiled code is linked by name, so it takes on the callee's."""
    function.__qualname__ += f"_{callee.__module__.rpartition('.')[2]}_{callee.__qualname__}"
    return helper(function)


def minimiser(residuals_of: Any) -> Callable[..., Any]:
    """A `descender` for the squares of `residuals_of(x, problem, out)`, which returns how many it wrote.

    That function returns 0 where x is impossible.
    """

    def squares_at(x: np.ndarray, problem: Any, room: Solver) -> tuple[float, int]:
        n = residuals_of(x, problem, room.residuals[-1])
        return inner(room.residuals[-1][:n], room.residuals[-1]), n

    def linearise(x: np.ndarray, free: np.ndarray, problem: Any, _: float, n: int, room: Solver) -> None:
        here = room.residuals[-1]
        for i in range(len(free)):
            value, row = x[free[i]], room.residuals[i]
            nudge = -NUDGE if value + NUDGE > room.high[free[i]] else NUDGE
            x[free[i]] += nudge
            possible = residuals_of(x, problem, row) == n
            x[free[i]] = value
            for t in range(n):
                row[t] = (row[t] - here[t]) * (1 / nudge) if possible else 0.0
        normal_equations(len(free), n, 1.0, room)

    return descender(helper_for(residuals_of, squares_at), helper_for(residuals_of, linearise))


def descender(squares_at: Any, linearise: Any) -> Callable[..., Any]:
    """A helper that moves the entries `free` of x until a step gains less log-likelihood than `tolerance`.

    It returns the mean square and the number of residuals. `squares_at` gives their sum and their number, and
    `linearise` fills the room's normal equations at the point where `squares_at` was last called.
    """

    def descend(x: np.ndarray, free: np.ndarray, problem: Any, tolerance: float, room: Solver) -> tuple[float, int]:
        (squares, n), damping = squares_at(x, problem, room), room.first_damping
        if not n:
            return np.inf, 0
        for _ in range(200 if len(free) else 0):
            if room.stop[0] or not squares > EXACT * n:
                break
            linearise(x, free, problem, squares, n, room)
            _hold_at_bounds(x, free, room)
            gain = 0.0
            while damping < 1e8 and not gain:
                if _propose(x, free, damping, room):
                    promised = 0.0
                    for i in range(len(free)):
                        promised += room.step[i] * (room.slope[i] + damping * room.normal[i, i] * room.step[i])
                    reached, count = squares_at(room.trial, problem, room)
                    if count == n and reached < squares:
                        # Nielsen's rule: damp more when the gain falls short of what the linear model promised.
                        damping *= max(0.1, 1 - (2 * (squares - reached) / promised - 1) ** 3)
                        gain, squares = n / 2 * np.log(squares / reached), reached
                        for i in free:
                            x[i] = room.trial[i]
                        break
                    if n / 2 * promised / squares < tolerance:  # and a shorter step would gain less still
                        break
                damping = max(damping * 8, 0.02)
            if gain < tolerance:
                break
        return max(squares / n, EXACT), n

    return helper_for(squares_at, descend)


@helper
def normal_equations(parameters: int, n: int, weight: float, room: Solver) -> None:
    for i in range(parameters):
        row = room.residuals[i][:n]
        room.slope[i] = -weight * inner(row, room.residuals[-1])
        for j in range(i + 1):
            room.normal[i, j] = room.normal[j, i] = weight * inner(row, room.residuals[j])


@helper
def _hold_at_bounds(x: np.ndarray, free: np.ndarray, room: Solver) -> None:
    """A parameter that presses against its bound is left out of the normal equations."""
    for i, at in enumerate(free):
        if (x[at] >= room.high[at] and room.slope[i] > 0) or (x[at] <= room.low[at] and room.slope[i] < 0):
            room.slope[i] = 0.0
            for j in range(len(free)):
                room.normal[i, j] = room.normal[j, i] = 0.0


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
