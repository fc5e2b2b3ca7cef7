"""Tests, autocorrelations and decompositions of series, through statsmodels. Gaps are interpolated."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from statsmodels.tsa import seasonal, stattools

from sqlmine.data.executor import Executor
from sqlmine.errors import SqlmineError
from sqlmine.learners.library import quiet
from sqlmine.model.series.grid import Grid
from sqlmine.model.series.reports import Report

_SIGNIFICANT = 0.05
_SHORTEST = 6
_EXACT = 1e-24  # of the squares: a regression that leaves less has only rounding left to fit
_ADF_CELLS = 10_000_000  # of its regression, which limits the lags that are tried on very long series
# For each test: the conclusion if it rejects, and if it does not.
_CONCLUSIONS = {
    "adf": ("stationary", "not stationary"),
    "kpss": ("not stationary", "stationary"),
    "ljung_box": ("not white noise", "white noise"),
}


def tests(grid: Grid, executor: Executor, diff: int, lags: int) -> Report:
    def rows(values: np.ndarray, *_: int) -> Report:
        y = np.diff(values, diff)
        fault = "too short" if len(y) < max(_SHORTEST, lags + 1) else "" if np.ptp(y) > 0 else "constant"
        found = np.full((3, 3), np.nan) if fault else np.array([_adf(y), _kpss(y), _ljung_box(y, lags)], np.float64)
        conclusions = [
            fault or ("undefined" if np.isnan(p) else words[int(p >= _SIGNIFICANT)])
            for words, p in zip(_CONCLUSIONS.values(), found[:, 1], strict=True)
        ]
        numbers = dict(zip(("statistic", "p_value", "lags"), found.T, strict=True))
        return {"test": list(_CONCLUSIONS), **numbers, "conclusion": conclusions}

    return _for_each(grid, executor, rows)


def _adf(y: np.ndarray) -> tuple[float, float, int]:
    most = min(int(np.ceil(12 * (len(y) / 100) ** 0.25)), len(y) // 2 - 2, max(_ADF_CELLS // len(y), 1))
    return tuple(stattools.adfuller(y, _adf_lags(y, most), autolag=None, result_object=False))[:3]


def _adf_lags(y: np.ndarray, most: int) -> int:
    """By AIC, as statsmodels chooses them. It fits each regression by itself, where one QR gives them all."""
    changes = sliding_window_view(np.diff(y), most + 1)
    terms = np.column_stack([np.ones(len(changes)), y[most:-1] - y.mean(), changes[:, -2::-1], changes[:, -1]])
    last = np.asarray(np.linalg.qr(terms, "r"))[:, -1]
    squares = np.append(np.cumsum(last[::-1] ** 2)[::-1], np.zeros(terms.shape[1] - len(last)))[2:]
    return int(np.argmin(len(terms) * np.log(np.maximum(squares, _EXACT * (last @ last))) + 2 * np.arange(most + 1)))


def _kpss(y: np.ndarray) -> tuple[float, float, float]:
    try:
        return tuple(stattools.kpss(y, result_object=False))[:3]
    except (ValueError, OverflowError):  # its choice of lags divides by a variance that may be 0
        return np.nan, np.nan, np.nan


def _ljung_box(y: np.ndarray, lags: int) -> tuple[float, float, int]:
    """statsmodels' acorr_ljungbox takes the square of the steps, since it correlates without the FFT."""
    statistics, p_values = stattools.q_stat(stattools.acf(y, nlags=lags)[1:], len(y))
    return statistics[-1], p_values[-1], lags


def autocorrelations(grid: Grid, executor: Executor, diff: int, lags: int | None) -> Report:
    def rows(values: np.ndarray, period: int, _: int) -> Report:
        y = np.diff(values, diff)
        count = max(min(lags or max(int(10 * np.log10(len(y) + 1)), 2 * period), len(y) - 1), 0)
        acf = pacf = np.full(count + 1, np.nan)
        if count and np.ptp(y) > 0:
            acf = stattools.acf(y, nlags=count)
            pacf = _partial(acf)
        bound = np.full(count, 1.959964 / np.sqrt(max(len(y), 1)))
        return {"lag": np.arange(1, count + 1), "acf": acf[1:], "pacf": pacf[1:], "bound": bound}

    return _for_each(grid, executor, rows)


def _partial(acf: np.ndarray) -> np.ndarray:
    """Durbin and Levinson's recursion. That of statsmodels loops in Python over a square of the lags."""
    partial, ar, variance = acf.copy(), np.zeros(0), 1.0
    for lag in range(1, len(acf)):
        partial[lag] = (acf[lag] - ar @ acf[lag - 1 : 0 : -1]) / variance
        ar, variance = np.append(ar - partial[lag] * ar[::-1], partial[lag]), variance * (1 - partial[lag] ** 2)
    return partial


def decomposition(grid: Grid, executor: Executor, method: str, seasonality: str) -> Report:
    ratios = seasonality == "multiplicative"

    def rows(y: np.ndarray, period: int, series: int) -> Report:
        trend = season = np.full(len(y), np.nan)
        if ratios and y.min() <= 0:
            raise SqlmineError(
                f"multiplicative seasons need values above 0, unlike that at {grid.place(series, int(y.argmin()))}. "
                "Use seasonality := 'additive'."
            )
        if period > 1 and len(y) >= 2 * period and not np.isnan(y).any():
            trend, season = (_stl if method == "stl" else _classical)(y, period, ratios)
        elif not grid.groups.types:
            raise SqlmineError(
                f"a decomposition needs two whole cycles, and the series has {len(y)} steps with a period of {period}. "
                "Give period := the steps in a cycle, or more rows."
            )
        y = grid.panel.series(series)
        return {
            "value": y,
            "trend": trend,
            "season": season,
            "remainder": y / trend / season if ratios else y - trend - season,
        }

    return _for_each(grid, executor, rows) | {"time": grid.times(grid.panel.owners, grid.panel.positions)}


def _stl(y: np.ndarray, period: int, ratios: bool) -> tuple[np.ndarray, np.ndarray]:
    jump = 1 + period // 25  # smoothing at every step would cost the period times the length
    parts = seasonal.STL(np.log(y) if ratios else y, period, trend_jump=jump, low_pass_jump=jump).fit()
    return (np.exp(parts.trend), np.exp(parts.seasonal)) if ratios else (parts.trend, parts.seasonal)


def _classical(y: np.ndarray, period: int, ratios: bool) -> tuple[np.ndarray, np.ndarray]:
    parts = seasonal.seasonal_decompose(y, "multiplicative" if ratios else "additive", period=period)
    return parts.trend, parts.seasonal


def _for_each(grid: Grid, executor: Executor, rows: Callable[[np.ndarray, int, int], Report]) -> Report:
    """`rows` gets a series' values, its period and its number."""
    panel = grid.panel.having(grid.panel.interpolated())
    parts: list[dict[str, Any]] = []
    with quiet():  # such as that a p-value lies outside a test's table
        for series, period in enumerate(panel.periods.tolist()):
            executor.report(series / len(panel), f"{series:,} series")
            parts.append(rows(panel.series(series), period, series))
    report: Report = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return report | {"series": np.repeat(np.arange(len(panel)), [len(next(iter(part.values()))) for part in parts])}
