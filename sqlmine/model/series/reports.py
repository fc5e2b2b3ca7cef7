"""The rows of the functions that look at a model of series. Each table begins with `series`, and times are `time`."""

import numpy as np
import pyarrow as pa
from scipy import special

from sqlmine.data.executor import Executor
from sqlmine.data.series.patterns import ljung_box
from sqlmine.errors import SqlmineError, shown
from sqlmine.model.series.grid import Rows
from sqlmine.model.series.model import SeriesModel

Report = dict[str, np.ndarray | pa.Array | list]


def forecast(model: SeriesModel, horizon: int, level: float, newer: Rows | None, executor: Executor) -> Report:
    grid = model.grid
    panel, ends = (grid.panel, grid.panel.lengths) if newer is None else grid.updated(newer)
    panel = grid.filled(panel).hidden_from(ends).resized(ends + horizon)
    future = np.flatnonzero(panel.positions >= ends[panel.owners])
    series, positions = panel.owners[future], panel.positions[future]
    if len(lacking := np.argwhere(np.isnan(panel.regressors[future]) & model.fitted[series, None])):
        point, regressor = lacking[0]
        raise SqlmineError(
            f"the forecast needs the regressor {shown(grid.layout.regressors[regressor])} at "
            f"{grid.place(series[point], positions[point])}. Give source := a table with a row for each step ahead."
        )
    prediction = model.predict(panel, executor).at(future)
    lower, upper = prediction.interval(level)
    return {
        "series": series,
        "time": grid.times(series, positions),
        "forecast": prediction.quantile(),
        "std_error": prediction.std_errors(),
        "lower": lower,
        "upper": upper,
    }


def anomalies(model: SeriesModel, level: float, executor: Executor) -> Report:
    panel = model.grid.panel
    prediction = model.predict(panel, executor)
    lower, upper = prediction.interval(level)
    margin = 1e-9 * np.abs(panel.values)  # an exact fit has an interval of no width, and rounding is no anomaly
    points = np.flatnonzero(
        ((panel.values < lower - margin) | (panel.values > upper + margin)) & model.fitted[panel.owners]
    )
    prediction, series = prediction.at(points), panel.owners[points]
    return {
        "series": series,
        "time": model.grid.times(series, panel.positions[points]),
        "value": panel.values[points],
        "expected": prediction.quantile(),
        "lower": lower[points],
        "upper": upper[points],
        "score": prediction.scores(panel.values[points]),
    }


def summary(model: SeriesModel, executor: Executor) -> Report:
    panel, fitted = model.grid.panel, model.fitted
    own = model.form.summary() if fitted.any() else {}
    rows = pa.array(np.cumsum(fitted) - 1, mask=~fitted)
    return {
        "series": np.arange(len(panel)),
        "status": model.statuses,
        "frequency": model.grid.clocks.frequencies(),
        "period": panel.periods,
        **{name: own[name].take(rows) if own else pa.nulls(len(panel)) for name in ("pdq", "seasonal_pdq", "drift")},
        **dict(zip(("log_likelihood", "aic", "bic"), model.criteria.T, strict=True)),
        "ljung_box_p": _whiteness(model, executor),
        "method": model.methods(),
        "observations": panel.counts,
        "missing": panel.lengths - panel.counts,
    }


def _whiteness(model: SeriesModel, executor: Executor) -> np.ndarray:
    """Ljung and Box's test of the one-step errors, over the lags that R's checkresiduals takes."""
    panel, taken = model.grid.panel.resized(model.grid.panel.lengths - model.holdouts), np.zeros_like(model.holdouts)
    if model.fitted.any():
        taken[model.fitted] = model.form.lag_terms()
    errors = panel.having(model.predict(panel, executor).scores(panel.values))
    lags = np.maximum(np.minimum(np.where(panel.periods > 1, 2 * panel.periods, 10), panel.counts // 5), taken + 3)
    testable = model.fitted & (errors.counts > lags)
    with np.errstate(all="ignore"):
        return np.where(testable, special.chdtrc(lags - taken, ljung_box(errors, lags * testable)), np.nan)


def coefficients(model: SeriesModel) -> Report:
    series, terms, estimates, errors = model.coefficients()
    with np.errstate(all="ignore"):
        p_values = 2 * special.stdtr(model.degrees[series], -np.abs(estimates / errors))
    return {"series": series, "term": terms, "estimate": estimates, "std_error": errors, "p_value": p_values}
