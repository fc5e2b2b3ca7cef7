"""The rows of series_tests, series_acf and series_decompose. Gaps are interpolated."""

from collections.abc import Callable

import numpy as np

from sqlmine.assess import decomposing, stationarity
from sqlmine.data.series.panel import Panel, starts_of
from sqlmine.data.series.patterns import with_periods
from sqlmine.errors import SqlmineError
from sqlmine.model.series.grid import Grid
from sqlmine.model.series.reports import Report

_Columns = dict[str, np.ndarray]  # each [series, rows]

_SIGNIFICANT = 0.05
_SHORTEST = 6
_ROUNDING = 5e-16  # of the largest value: how far values may vary by rounding alone.
# For each test: the conclusion if it rejects, and if it does not.
_CONCLUSIONS = {
    "adf": ("stationary", "not stationary"),
    "kpss": ("not stationary", "stationary"),
    "ljung_box": ("not white noise", "white noise"),
}


def tests(grid: Grid, diff: int, lags: int) -> Report:
    def rows(values: np.ndarray, _: int) -> _Columns:
        (y, rounding), found = _changes(values, diff), np.full((3, len(_CONCLUSIONS), len(values)), np.nan)
        short, varies = y.shape[1] < max(_SHORTEST, lags + 1), rounding < 1
        if varies.any() and not short:
            y = y[varies]
            tested = stationarity.adf(y, rounding[varies]), stationarity.kpss(y), stationarity.ljung_box(y, lags)
            found[:, :, varies] = np.swapaxes(tested, 0, 1)
        statistics, p_values, taken = found.swapaxes(1, 2)
        rejected, kept = np.array([*_CONCLUSIONS.values()], object).T
        cases = {"too short": short, "constant": ~varies[:, None], "undefined": np.isnan(p_values)}
        conclusions = np.select([*cases.values()], [*cases], np.where(p_values < _SIGNIFICANT, rejected, kept))
        names = np.tile(np.array([*_CONCLUSIONS], object), (len(values), 1))
        return {"test": names, "statistic": statistics, "p_value": p_values, "conclusion": conclusions, "lags": taken}

    return _in_batches(with_periods(grid.panel, 1), rows)


def autocorrelations(grid: Grid, diff: int, lags: int | None) -> Report:
    """The series' periods must be known, unless `lags` is given."""

    def rows(values: np.ndarray, period: int) -> _Columns:
        y, rounding = _changes(values, diff)
        n = y.shape[1]
        count = int(lag_counts(n, period, lags))
        acf = np.where(rounding[:, None] < 1, stationarity.correlations(y, count), np.nan)
        return {
            "lag": np.tile(np.arange(1, count + 1), (len(y), 1)),
            "acf": acf[:, 1:],
            "pacf": stationarity.partial_correlations(acf)[:, 1:],
            "bound": np.full((len(y), count), 1.959964 / np.sqrt(max(n, 1))),
        }

    return _in_batches(grid.panel, rows)


def lag_counts(steps: np.ndarray | int, periods: np.ndarray | int, lags: int | None) -> np.ndarray:
    """How many autocorrelations each series gets."""
    usual = np.maximum((10 * np.log10(np.add(steps, 1))).astype(np.int64), 2 * periods)
    return np.maximum(np.minimum(lags or usual, steps - 1), 0)


def _changes(values: np.ndarray, diff: int) -> tuple[np.ndarray, np.ndarray]:
    """The differences, centred and with a range of 1; and how much of each series' range may be rounding."""
    y = np.diff(values, diff)
    if not y.size:
        return y, np.ones(len(y))
    ranges = np.ptp(y, axis=1, keepdims=True)
    rounding = _ROUNDING * (2 ** (diff + 1) - 1) * np.abs(values).max(axis=1)
    return (y - y.mean(axis=1, keepdims=True)) / ranges, rounding / ranges[:, 0]


def decomposition(grid: Grid, period: int | None, method: str, seasonality: str) -> Report:
    panel, ratios = with_periods(grid.panel, period), seasonality == "multiplicative"
    if ratios and len(points := np.flatnonzero(panel.values <= 0)):
        raise SqlmineError(
            "multiplicative seasons need values above 0, unlike that at "
            f"{grid.place(panel.owners[points[0]], panel.positions[points[0]])}. Use seasonality := 'additive'."
        )

    def rows(y: np.ndarray, period: int) -> _Columns:
        if period > 1 and y.shape[1] >= 2 * period:
            trend, season = (decomposing.stl if method == "stl" else decomposing.classical)(y, period, ratios)
        elif grid.groups.types:
            trend = season = np.full(y.shape, np.nan)
        else:
            raise SqlmineError(
                f"a decomposition needs two whole cycles, and the series has {y.shape[1]} steps with a period of "
                f"{period}. Give period := the steps in a cycle, or more rows."
            )
        return {"trend": trend, "season": season}

    parts, y = _in_batches(panel, rows), panel.values
    trend, season = np.asarray(parts["trend"]), np.asarray(parts["season"])
    remainder = y / trend / season if ratios else y - trend - season
    return parts | {"time": grid.times(panel.owners, panel.positions), "value": y, "remainder": remainder}


def _in_batches(panel: Panel, rows: Callable[[np.ndarray, int], _Columns]) -> Report:
    """`rows` gets the values of all series of one length and period, a row for each, and that period."""
    shapes, kinds = np.unique(np.column_stack([panel.lengths, panel.periods]), axis=0, return_inverse=True)
    values, batches, sizes = panel.interpolated(), [], np.zeros(len(panel), np.int64)
    for kind, (length, period) in enumerate(shapes.tolist()):
        series = np.flatnonzero(kinds.ravel() == kind)
        own = values if len(shapes) == 1 else values[panel.starts[series, None] + np.arange(length)]
        with np.errstate(all="ignore"):
            batches.append((series, columns := rows(own.reshape(-1, length), period)))
        sizes[series] = next(iter(columns.values())).shape[1]
    report: Report = {"series": np.repeat(np.arange(len(panel)), sizes)}
    if len(batches) == 1:
        return report | {name: cells.ravel() for name, cells in columns.items()}
    starts = starts_of(sizes)
    places = np.concatenate([(starts[series, None] + np.arange(sizes[series[0]])).ravel() for series, _ in batches])
    for name in columns:
        cells = np.concatenate([found[name].ravel() for _, found in batches])
        report[name] = column = np.empty_like(cells)
        column[places] = cells
    return report
