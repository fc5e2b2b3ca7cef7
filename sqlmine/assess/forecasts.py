"""How well forecasts did, beside the seasonal naive forecast."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sqlmine.data.kernels import helper, kernel
from sqlmine.data.series.panel import Panel
from sqlmine.model.series.model import SeriesModel, critical_values

METRICS = ("mae", "mse", "rmse", "mape", "smape", "mase", "coverage")
_MAE, _MSE, _RMSE, _MAPE, _SMAPE, _MASE, _COVERAGE = range(len(METRICS))
_LEVEL = 0.95


class Scores(NamedTuple):
    values: np.ndarray  # [series, METRICS]
    baselines: np.ndarray
    rows: np.ndarray  # [series]

    @classmethod
    def joined(cls, parts: Sequence[Scores]) -> Scores:
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))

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


def judge(model: SeriesModel, panel: Panel, origins: np.ndarray | None) -> Scores:
    """Of forecasts made at each series' origin for all later steps; or with no origins, of one-step predictions."""
    seen = panel if origins is None else panel.hidden_from(origins)
    prediction = model.predict(seen)
    forecasts = prediction.quantile() if model.logged else prediction.means
    judged = panel.known & ~np.isnan(forecasts) & (origins is None or ~seen.known)
    values, baselines = np.full((2, len(panel), len(METRICS)), np.nan)
    scores, naive = Scores(values, baselines, panel.tallied(judged)), np.empty(panel.lengths.max())
    _judge(panel.values, seen.values, forecasts, judged, panel.starts, panel.periods, naive, scores)
    with np.errstate(all="ignore"):
        reach, distances = prediction.deviations, prediction.errors(panel.values)
        reach *= panel.spread(critical_values(model.degrees, _LEVEL))
        bounded, within = judged & ~np.isnan(reach), np.abs(distances, out=distances) <= reach
        values[:, _COVERAGE] = panel.tallied(bounded & within) / panel.tallied(bounded)
    values[np.isinf(values)] = baselines[np.isinf(baselines)] = np.nan
    return scores


@kernel
def _judge(
    values: np.ndarray,
    seen: np.ndarray,
    forecasts: np.ndarray,
    judged: np.ndarray,
    starts: np.ndarray,
    periods: np.ndarray,
    naive: np.ndarray,
    scores: Scores,
) -> None:
    for s in range(len(periods)):
        points = slice(starts[s], starts[s + 1])
        unit = _seasonal_naive(seen[points], periods[s], naive)
        _measure(values[points], forecasts[points], judged[points], unit, scores.values[s])
        _measure(values[points], naive, judged[points], unit, scores.baselines[s])


@helper
def _measure(actual: np.ndarray, forecasts: np.ndarray, judged: np.ndarray, unit: float, out: np.ndarray) -> None:
    """The percentages leave out the steps at which they would divide by 0."""
    errors = squares = shares = symmetric = count = nonzero = either = 0.0
    for t in range(len(actual)):
        error, size = abs(actual[t] - forecasts[t]), abs(actual[t])
        if judged[t] and not np.isnan(error):
            errors, squares, count = errors + error, squares + error * error, count + 1
            if size:
                shares, nonzero = shares + error / size, nonzero + 1
            share = 2 * error / (size + abs(forecasts[t]))
            if not np.isnan(share):
                symmetric, either = symmetric + share, either + 1
    out[_MAE], out[_MSE], out[_RMSE] = errors / count, squares / count, np.sqrt(squares / count)
    out[_MAPE], out[_SMAPE], out[_MASE] = shares / nonzero, symmetric / either, errors / count / unit


@helper
def _seasonal_naive(seen: np.ndarray, period: int, out: np.ndarray) -> float:
    """The value a whole number of periods before, as late as is known. Returns its mean absolute error.

    A series within its first period has no seasons.
    """
    end = len(seen)
    while end > 1 and np.isnan(seen[end - 1]):
        end -= 1
    period, latest, errors, count = period if period < end else 1, np.nan, 0.0, 0.0
    for t in range(len(seen)):
        if t >= period and not np.isnan(seen[t - period]):
            latest = seen[t - period]
        out[t] = latest if t < end + period else out[t - period]
        error = abs(seen[t] - out[t])
        if not np.isnan(error):
            errors, count = errors + error, count + 1
    return errors / count
