"""The exact Kalman filter of a seasonal ARIMA process, in time linear in the size of its state.

Without gaps the state's covariance changes by rank one at each step, so the Chandrasekhar recursions (Morf, Sidhu and
Kailath, 1974) need only its first column. What gaps add to it is kept in a full matrix until that has died away.
"""

from typing import NamedTuple

import numpy as np

from sqlmine.data.kernels import helper

# An order is an array of these. The first four count the coefficients of the four polynomials.
AR, MA, SEASONAL_AR, SEASONAL_MA, D, SEASONAL_D, PERIOD = range(7)

GAP_BUDGET = 400_000_000  # the matrix cells that one pass over a series may update for its gaps
_DIFFUSE = 1e8  # the variance of a missing value among the first, which differencing takes as given


class Filter(NamedTuple):
    """Room to work in."""

    vectors: np.ndarray
    excess: np.ndarray  # [size * size], untouched while there are no gaps
    means: np.ndarray  # the results: each step's prediction,
    variances: np.ndarray  # and its variance over a shock's; NaN where the values before say nothing

    @classmethod
    def sized(cls, reach: int, steps: int) -> Filter:
        return cls(np.empty((9, 2 * reach + 4)), np.empty((reach + 2) ** 2), np.empty(steps), np.empty(steps))


def reach_of(orders: np.ndarray) -> np.ndarray:
    """The size of each order's state."""
    o = orders.T
    return np.maximum(
        o[AR] + o[D] + (o[SEASONAL_AR] + o[SEASONAL_D]) * o[PERIOD], o[MA] + o[SEASONAL_MA] * o[PERIOD] + 1
    )


@helper
def _multiply(polynomial: np.ndarray, degree: int, factor: np.ndarray, sign: float, lag: int) -> int:
    """Multiply by 1 + sign * (factor[0] z^lag + factor[1] z^2lag + ...), in place over zeros. Returns the degree."""
    if len(factor):
        for i in range(degree, -1, -1):
            if polynomial[i]:
                for j in range(len(factor)):
                    polynomial[i + (j + 1) * lag] += sign * factor[j] * polynomial[i]
    return degree + len(factor) * lag


@helper
def step_down(a: np.ndarray) -> bool:
    """Turn autoregressive coefficients into partial autocorrelations. Returns whether they are stationary."""
    for k in range(len(a) - 1, -1, -1):
        partial = a[k]
        if not abs(partial) < 1:
            return False
        if partial:
            scale = 1 / (1 - partial * partial)
            for j in range((k + 1) // 2):
                a[j], a[k - 1 - j] = (a[j] + partial * a[k - 1 - j]) * scale, (a[k - 1 - j] + partial * a[j]) * scale
    return True


@helper
def step_up(a: np.ndarray, k: int) -> None:
    """Make coefficients of order k + 1 from those of order k and the partial autocorrelation a[k]."""
    for j in range((k + 1) // 2):
        a[j], a[k - 1 - j] = a[j] - a[k] * a[k - 1 - j], a[k - 1 - j] - a[k] * a[j]


@helper
def _autocovariances(ar: np.ndarray, ma: np.ndarray, out: np.ndarray, pure: np.ndarray, a: np.ndarray) -> bool:
    """Those of the autoregression alone, by Levinson's recursion, smeared by the moving average."""
    p, q = len(ar) - 1, len(ma) - 1
    for j in range(p):
        a[j] = -ar[j + 1]
    if not step_down(a[:p]):
        return False
    variance = 1.0
    for k in range(p):
        variance /= 1 - a[k] * a[k]
    pure[0] = variance
    for k in range(len(out) + q - 1):
        if k < p:
            step_up(a, k)
        total = 0.0
        for j in range(min(k + 1, p)):
            total += a[j] * pure[k - j]
        pure[k + 1] = total
    out[:] = 0.0
    for lag in range(q + 1):
        weight = 0.0
        for j in range(q + 1 - lag):
            weight += ma[j] * ma[j + lag]
        if weight:
            for k in range(len(out)):
                out[k] += weight * (pure[k + lag] + pure[abs(k - lag)] if lag else pure[k])
    return True


@helper
def _add_start(state: np.ndarray, value: float, age: int, differences: np.ndarray, ar: np.ndarray) -> None:
    """Add to the first state what one of the given values, `age` steps back, says of the steps to come."""
    for lag in range(age, len(differences)):
        if differences[lag]:
            for j in range(len(ar)):
                state[lag - age + j] -= value * differences[lag] * ar[j]


@helper
def run_filter(y: np.ndarray, order: np.ndarray, coefficients: np.ndarray, budget: int, room: Filter) -> bool:
    """Fill the room's means and variances. `coefficients` has a row for each polynomial. False if not stationary.

    Gaps so early that following them would pass `budget` are bridged by their predictions, as if those were known.
    """
    period, v, one = order[PERIOD], room.vectors, np.int64(1)
    given = order[D] + order[SEASONAL_D] * period
    p, q = order[AR] + order[SEASONAL_AR] * period, order[MA] + order[SEASONAL_MA] * period
    size, r = max(p + given, q + 1), max(p, q + 1)
    v[:, : size + 2] = 0.0
    ar, ma, differences, whole = v[0], v[1], v[2], v[3]
    state, column, change, total, spare = v[4], v[5], v[6], v[7], v[8]
    ar[0] = ma[0] = differences[0] = spare[0] = 1.0
    for row, polynomial, sign in ((AR, ar, -1.0), (MA, ma, 1.0)):
        degree = _multiply(polynomial, one - 1, coefficients[row][: order[row]], sign, one)
        _multiply(polynomial, degree, coefficients[row + 2][: order[row + 2]], sign, period)
    for j in range(p + 1):
        whole[j] = ar[j]
    degree = one - 1
    for k in range(order[D] + order[SEASONAL_D]):
        lag = one if k < order[D] else period
        _multiply(whole, p + degree, spare[:1], -1.0, lag)
        degree = _multiply(differences, degree, spare[:1], -1.0, lag)
    ar, differences = ar[: p + 1], differences[: given + 1]

    if not _autocovariances(ar, ma[: q + 1], total[: r + 1], spare, change):
        return False
    for i in range(r):
        change[i] = total[i + 1]
    for j in range(1, p + 1):
        if ar[j]:
            for i in range(j, r):
                change[i] += ar[j] * total[i + 1 - j]
    column[0], weight = total[0], -1 / total[0]
    for i in range(r - 1):
        column[i + 1] = change[i] + (ar[i + 1] * total[0] if i < p else 0.0)

    end = len(y)
    while end and np.isnan(y[end - 1]):
        end -= 1
    exact_from, excess, width = end - budget // size**2, room.excess, size + 1
    gapped, settled, unknowns, value = False, False, 0, 0.0
    for t in range(min(given, len(y))):
        room.means[t] = room.variances[t] = np.nan
        if not np.isnan(y[t]):
            value = y[t]
        elif exact_from <= 0:
            if not gapped:
                excess[: width * width] = 0.0
            gapped, unknowns = True, unknowns + 1
            spare[:size] = 0.0
            _add_start(spare, 1.0, given - t, differences, ar)
            for i in range(size):
                for j in range(size):
                    excess[i * width + j] += _DIFFUSE * spare[i] * spare[j]
        _add_start(state, value, given - t, differences, ar)

    for t in range(given, len(y)):
        missing, mean, variance = np.isnan(y[t]), state[0], column[0]
        if missing and not gapped and t >= exact_from:
            excess[: width * width] = 0.0
            gapped = True
        value, gains = mean if missing else y[t], column
        if gapped:
            gapped = _follow_gaps(excess, column[:width], total, whole, spare, missing)
            gains, variance = total, total[0]
        room.means[t], room.variances[t] = mean, variance
        if unknowns and variance > _DIFFUSE / 1000:
            room.means[t] = room.variances[t] = np.nan
            unknowns -= not missing
        surprise = (value - mean) * (1 / variance)  # the next step waits for this, so it is kept from the division
        for i in range(size):
            state[i] = state[i + 1] - whole[i + 1] * value + gains[i + 1] * surprise
        if not settled:
            lead = change[0]
            push, pull = weight * lead, lead / column[0]
            for i in range(r):
                column[i] += push * change[i]
                change[i] = change[i + 1] - pull * column[i + 1]
            weight -= push * push / column[0]
            if t % 8 == 0 and push * lead > -1e-14:
                left = 0.0
                for i in range(r):
                    left -= weight * change[i] * change[i]
                settled = left < 1e-14
    return True


@helper
def _follow_gaps(
    excess: np.ndarray, column: np.ndarray, total: np.ndarray, whole: np.ndarray, spread: np.ndarray, missing: bool
) -> bool:
    """Put the covariance's true first column in `total`, and move the excess one step on. False once it is gone."""
    width, left = len(column), 0.0
    for i in range(width):
        total[i] = column[i] + excess[i]
    for i in range(width):
        spread[i] = total[i] - whole[i] * total[0] if missing else 0.0
    for i in range(1, width):
        a, b, c = column[i] / column[0], total[i] / total[0], spread[i] / total[0]
        target, source = excess[(i - 1) * width :], excess[i * width :]
        for j in range(i, width):  # the upper triangle
            k = np.uint64(j)
            target[k - np.uint64(1)] = source[k] + a * column[k] - b * total[k] + c * spread[k]
        left += abs(target[i - 1])
    return left > 1e-11
