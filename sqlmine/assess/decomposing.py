"""Trends and seasons of series of equal length and period, a row for each. They give what statsmodels gives for one."""

import numpy as np

from sqlmine.data.kernels import helper, kernel
from sqlmine.data.series.sums import inner

_CYCLES, _ROUNDS = 7, 5  # that STL smooths a season over, and its passes


def classical(y: np.ndarray, period: int, ratios: bool) -> tuple[np.ndarray, np.ndarray]:
    """A centred moving average, and each phase's mean distance from it."""
    (count, n), half = y.shape, period // 2
    trend, cycles = np.full(y.shape, np.nan), np.zeros((count, -(-n // period) * period))
    _centred_averages(y, period, np.empty(n), trend)
    (np.divide if ratios else np.subtract)(y[:, half:-half], trend[:, half:-half], out=cycles[:, half : n - half])
    phases = np.arange(period)
    seasons = cycles.reshape(count, -1, period).sum(axis=1) / ((n - half - 1 - phases) // period + (phases >= half))
    mean = seasons.mean(axis=1, keepdims=True)
    return trend, np.tile(seasons / mean if ratios else seasons - mean, -(-n // period))[:, :n]


def stl(y: np.ndarray, period: int, ratios: bool) -> tuple[np.ndarray, np.ndarray]:
    """Cleveland, Cleveland, McRae and Terpenning (1990), with lines throughout and no robust passes."""
    trend, season = np.zeros((2, *y.shape))
    windows = (period + 1) | 1, int(np.ceil(1.5 * period / (1 - 1.5 / _CYCLES))) | 1  # of the low pass and the trend
    jump = 1 + period // 25  # smoothing at every step would cost the period times the length
    work = np.empty((4, y.shape[1] + 2 * period))
    _stl(np.log(y) if ratios else y, period, *windows, jump, work, trend, season)
    return (np.exp(trend), np.exp(season)) if ratios else (trend, season)


@helper
def _average(y: np.ndarray, window: int, out: np.ndarray) -> None:
    """The means of each `window` neighbours. Each is the end of one block plus the start of the next."""
    out = out[: len(y) - window + 1]
    for first in range(0, len(out), window):
        total = 0.0
        for t in range(first + window - 1, first - 1, -1):
            total += y[t]
            if t < len(out):
                out[t] = total / window
        total = 0.0
        for t in range(first + 1, min(first + window, len(out))):
            total += y[t + window - 1]
            out[t] += total / window


@kernel
def _centred_averages(y: np.ndarray, period: int, work: np.ndarray, out: np.ndarray) -> None:
    for s in range(len(y)):
        _average(y[s], period, work)
        _average(work[: len(work) - period + 1], 2 - period % 2, out[s][period // 2 :])


@helper
def _weigh(n: int, window: int, at: int, weights: np.ndarray) -> None:
    """The weights of neighbouring steps that give the value of their line at one, counted from the first of them."""
    reach = max(at, len(weights) - 1 - at) + max(window - n, 0) // 2
    total = middle = spread = 0.0
    for j in range(len(weights)):
        share = abs(j - at) / reach
        weights[j] = 1.0 if share <= 0.001 else (1 - share**3) ** 3 if share <= 0.999 else 0.0
        total, middle = total + weights[j], middle + weights[j] * j
    middle /= total
    for j in range(len(weights)):
        spread += weights[j] * (j - middle) ** 2 / total
    tilt = (at - middle) / spread if np.sqrt(spread) > 0.001 * (n - 1) else 0.0
    for j in range(len(weights)):
        weights[j] *= (1 + tilt * (j - middle)) / total


@helper
def _loess(y: np.ndarray, window: int, jump: int, beyond: int, work: np.ndarray, out: np.ndarray) -> None:
    """Smooths y at every `jump` steps, with straight lines between, and for so many steps `beyond` either end."""
    n, weights = len(y), work[: min(window, len(y))]
    weighed, t, last = -2, -beyond, -beyond
    while True:
        first = max(min(t - window // 2, n - window), 0)
        if t - first != weighed:  # away from the ends, the weights stay the same
            weighed = t - first
            _weigh(n, window, weighed, weights)
        out[t + beyond] = inner(weights, y[first:])
        for between in range(last + 1, t):
            out[between] = out[last] + (out[t] - out[last]) * (between - last) / (t - last)
        if t == n - 1 + beyond:
            return
        last, t = t, min(t + jump, n - 1 + beyond)


@kernel
def _stl(
    y: np.ndarray,
    period: int,
    low_window: int,
    trend_window: int,
    jump: int,
    work: np.ndarray,
    trends: np.ndarray,
    seasons: np.ndarray,
) -> None:
    n, cycles, one, other, weights = y.shape[1], work[0], work[1], work[2], work[3]
    for s in range(len(y)):
        trend, season = trends[s], seasons[s]
        for _ in range(_ROUNDS):
            for phase in range(period):
                count = (n - 1 - phase) // period + 1
                for i in range(count):
                    one[i] = y[s, phase + i * period] - trend[phase + i * period]
                _loess(one[:count], np.int64(_CYCLES), np.int64(1), np.int64(1), weights, other)
                for i in range(count + 2):
                    cycles[phase + i * period] = other[i]
            _average(cycles, period, one)
            _average(one[: n + period + 1], period, other)
            _average(other[: n + 2], np.int64(3), one)
            _loess(one[:n], low_window, jump, np.int64(0), weights, other)
            for t in range(n):
                season[t] = cycles[period + t] - other[t]
                one[t] = y[s, t] - season[t]
            _loess(one[:n], trend_window, jump, np.int64(0), weights, trend)
