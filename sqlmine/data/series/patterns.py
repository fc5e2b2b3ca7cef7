"""Kernels that look for seasons and autocorrelation, quickly enough for every series of a large panel."""

from dataclasses import replace

import numpy as np

from sqlmine.data.kernels import helper, kernel
from sqlmine.data.series.panel import Panel
from sqlmine.data.series.sums import centre, inner

_LONGEST, _WINDOW = 400, 4000  # the periods looked for, and in how many of the last steps


def with_periods(panel: Panel, period: int | None) -> Panel:
    """The period that was asked for, or else the calendar's, or else one that the values show."""
    periods = np.full(len(panel), period) if period else panel.periods.copy()
    if not periods.all():
        _find_periods(panel.standardized(panel.interpolated())[0], panel.starts, periods, np.empty((3, _WINDOW)))
    return replace(panel, periods=periods)


def ljung_box(panel: Panel, lags: np.ndarray) -> np.ndarray:
    """Each series' statistic over so many lags."""
    statistics, centred = np.zeros(len(panel)), np.nan_to_num(panel.standardized(panel.values)[0])
    _ljung_box(centred, panel.starts, panel.counts, lags, statistics)
    return statistics


@kernel
def _ljung_box(centred: np.ndarray, starts: np.ndarray, counts: np.ndarray, lags: np.ndarray, out: np.ndarray) -> None:
    for s in range(len(out)):
        x, n = centred[starts[s] : starts[s + 1]], counts[s]
        total = inner(x, x)
        for lag in range(1, lags[s] + 1):
            out[s] += n * (n + 2) * (inner(x[lag:], x) / total) ** 2 / (n - lag)


@helper
def decompose(y: np.ndarray, period: int, ratios: bool, detrended: np.ndarray, seasons: np.ndarray) -> float:
    """The classical decomposition of two or more whole cycles. Fills `seasons`, and returns their strength.

    That is the share of the variance around a moving average that seasons explain, adjusted for their number.
    """
    half, window = period // 2, 0.0
    first, last = half, len(y) - half
    for t in range(2 * half):
        window += y[t]
    for t in range(first, last):
        window += y[t + half]
        trend = (window - (1 - period % 2) * (y[t - half] + y[t + half]) / 2) / period
        detrended[t] = y[t] / trend - 1 if ratios else y[t] - trend
        window -= y[t - half]
    centre(detrended[first:last])
    remainder = 0.0
    for t in range(first, first + period):
        cycles, mean = detrended[t:last:period], 0.0
        for value in cycles:
            mean += value / len(cycles)
        for value in cycles:
            remainder += (value - mean) ** 2
        seasons[t % period] = mean
    centre(seasons[:period])
    total, n = inner(detrended[first:last], detrended[first:last]), last - first
    return 1 - remainder / (n - period) / (total / (n - 1)) if n > period and total > 1e-20 * n else 0.0


@kernel
def _find_periods(values: np.ndarray, starts: np.ndarray, periods: np.ndarray, work: np.ndarray) -> None:
    """Try the highest peak of autocorrelation in the changes, then in the values less a line."""
    for s in range(len(periods)):
        if periods[s]:
            continue
        periods[s] = 1
        y = values[max(starts[s], starts[s + 1] - _WINDOW) : starts[s + 1]]
        x, best = work[0][: len(y) - 1], 0.0
        for levels in range(2):
            for t in range(len(x)):
                x[t] = y[t] - (y[-1] - y[0]) * t / len(x) if levels else y[t + 1] - y[t]
            centre(x)
            peak = _peak(x, work[1])
            for period in range(max(peak - levels * 2, 2), min(peak + levels * 2, len(y) // 3) + 1 if peak else 0):
                strength = decompose(y, period, np.bool_(False), work[1], work[2])
                if strength > max(best + 0.02, 0.4, 8 / len(y)) and (period == peak or peak > 12):
                    periods[s], best = period, strength


@helper
def _peak(x: np.ndarray, correlations: np.ndarray) -> int:
    """The lag at which autocorrelation peaks clearly after a trough, or 0. A multiple must do much better to win."""
    most, peak, height, trough = min((len(x) + 1) // 3, _LONGEST), 0, max(0.3, 2.5 / np.sqrt(len(x))), 1.0
    total = inner(x, x)
    for lag in range(most + 2):
        correlations[lag] = inner(x[lag:], x) / total
    for lag in range(2, most + 1):
        here, trough = correlations[lag], min(trough, correlations[lag - 1])
        needed = height + 0.1 * (peak > 0 and lag > 1.5 * peak)
        if here > needed and here > trough + 0.3 and here >= max(correlations[lag - 1], correlations[lag + 1]):
            peak, height = lag, here
    return peak
