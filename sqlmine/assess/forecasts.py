"""How well forecasts did, beside the seasonal naive forecast."""

from typing import NamedTuple

import numpy as np

from sqlmine.data.executor import Executor
from sqlmine.data.series.panel import Panel
from sqlmine.model.series.model import SeriesModel

METRICS = ("mae", "mse", "rmse", "mape", "smape", "mase", "coverage")
_LEVEL = 0.95


class Scores(NamedTuple):
    values: np.ndarray  # [series, METRICS]
    baselines: np.ndarray
    rows: np.ndarray  # [series]

    def overall(self) -> dict[str, float]:
        """Means over the series that have a value."""
        columns = [column[~np.isnan(column)] for column in self.values.T]
        return {name: float(column.mean()) for name, column in zip(METRICS, columns, strict=True) if len(column)}

    def report(self) -> dict[str, np.ndarray]:
        """A row for each metric of each series that was judged."""
        judged = np.flatnonzero(self.rows)
        return {
            "series": np.repeat(judged, len(METRICS)),
            "metric": np.tile(np.array(METRICS, object), len(judged)),
            "value": self.values[judged].ravel(),
            "baseline": self.baselines[judged].ravel(),
            "rows": np.repeat(self.rows[judged], len(METRICS)),
        }


def judge(model: SeriesModel, panel: Panel, origins: np.ndarray | None, executor: Executor) -> Scores:
    """Of forecasts made at each series' origin for all later steps; or with no origins, of one-step predictions."""
    seen = panel if origins is None else panel.hidden_from(origins)
    prediction, naive = model.predict(seen, executor), _seasonal_naive(seen)
    forecasts, (lower, upper) = prediction.quantile(), prediction.interval(_LEVEL)
    judged = panel.known & ~np.isnan(forecasts) & (origins is None or ~seen.known)
    actual, unit = np.where(judged, panel.values, np.nan), panel.means(np.abs(seen.values - naive))
    coverage = panel.means(np.where(judged & ~np.isnan(lower), (lower <= actual) & (actual <= upper), np.nan))
    values = np.column_stack([*_errors(panel, actual, forecasts, unit), coverage])
    baselines = np.column_stack([*_errors(panel, actual, naive, unit), np.full(len(panel), np.nan)])
    values[np.isinf(values)] = baselines[np.isinf(baselines)] = np.nan
    return Scores(values, baselines, panel.reduced(np.add, judged.astype(np.int64)))


def _errors(panel: Panel, actual: np.ndarray, forecasts: np.ndarray, unit: np.ndarray) -> list[np.ndarray]:
    with np.errstate(all="ignore"):
        errors = np.abs(actual - forecasts)
        mae, mse = panel.means(errors), panel.means(errors**2)
        mape = panel.means(np.where(actual == 0, np.nan, errors / np.abs(actual)))
        return [
            mae,
            mse,
            np.sqrt(mse),
            mape,
            panel.means(2 * errors / (np.abs(actual) + np.abs(forecasts))),
            mae / unit,
        ]


def _seasonal_naive(panel: Panel) -> np.ndarray:
    """The value a whole number of periods before, as late as is known. A series within its first period has none."""
    ends = panel.positions[panel.latest[panel.starts[1:] - 1]] + 1
    periods = np.where(panel.periods < ends, panel.periods, 1)[panel.owners]
    back = periods * (np.maximum(panel.positions - ends[panel.owners], 0) // periods + 1)
    earlier = np.maximum(np.arange(len(back)) - back, 0)
    return np.where(back <= panel.positions, panel.values[panel.latest[earlier]], np.nan)
