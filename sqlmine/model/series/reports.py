"""The rows of the functions that look at a model of series. Each table begins with `series`, and times are `time`."""

import numpy as np
import pyarrow as pa
from scipy import special

from sqlmine.data.executor import Executor
from sqlmine.data.series.patterns import ljung_box
from sqlmine.errors import SqlmineError, shown
from sqlmine.model.series.model import SeriesModel
from sqlmine.model.series.placing import Rows, updated

Report = dict[str, np.ndarray | pa.Array | list]

MAX_ROWS = 30_000_000  # of a report, which is held in memory


def require_rows(rows: int, advice: str) -> None:
    if rows > MAX_ROWS:
        raise SqlmineError(f"the result would have at least {rows:,} rows, and the limit is {MAX_ROWS:,}. {advice}")


def joined(parts: list[Report]) -> Report:
    """This uses the parts up a column at a time, so that they are never held twice."""

    def column(pieces: list) -> np.ndarray | pa.Array:
        return pa.concat_arrays(pieces) if isinstance(pieces[0], pa.Array) else np.concatenate(pieces)

    return parts[0] if len(parts) == 1 else {name: column([part.pop(name) for part in parts]) for name in [*parts[0]]}


def forecast(model: SeriesModel, horizon: int, level: float, newer: Rows | None, executor: Executor) -> Report:
    require_rows(len(model.fitted) * horizon, "Use a shorter horizon, or a model of fewer series.")
    whole, all_ends = (model.grid.panel, model.grid.panel.lengths) if newer is None else updated(model.grid, newer)

    def rows(part: SeriesModel, run: slice) -> Report:
        grid, ends = part.grid, all_ends[run]
        panel = grid.filled(whole.part(run)).hidden_from(ends).resized(ends + horizon)
        series, positions = np.repeat(np.arange(len(ends)), horizon), (ends[:, None] + np.arange(horizon)).ravel()
        future = panel.starts[series] + positions
        if len(lacking := np.argwhere(np.isnan(panel.regressors[future]) & part.fitted[series, None])):
            point, regressor = lacking[0]
            raise SqlmineError(
                f"the forecast needs the regressor {shown(grid.layout.regressors[regressor])} at "
                f"{grid.place(series[point], positions[point])}. Give source := a table with a row for each step ahead."
            )
        prediction = part.predict(panel).at(future)
        lower, upper = prediction.interval(level)
        return {
            "series": run.start + series,
            "time": grid.times(series, positions),
            "forecast": prediction.quantile(),
            "std_error": prediction.std_errors(),
            "lower": lower,
            "upper": upper,
        }

    return joined(model.in_parts(all_ends + horizon, executor, rows))


def anomalies(model: SeriesModel, level: float, executor: Executor) -> Report:
    found: list[int] = []  # in each part; unlike a running sum, this is safe on several threads

    def rows(part: SeriesModel, run: slice) -> Report:
        panel = part.grid.panel
        prediction = part.predict(panel)
        lower, upper = prediction.interval(level)
        margin = 1e-9 * np.abs(panel.values)  # an exact fit has an interval of no width, and rounding is no anomaly
        outside = (panel.values < lower - margin) | (panel.values > upper + margin)
        points = np.flatnonzero(outside & panel.spread(part.fitted))
        found.append(len(points))
        require_rows(sum(found), "Use a higher level.")
        prediction, series = prediction.at(points), np.searchsorted(panel.starts, points, "right") - 1
        return {
            "series": run.start + series,
            "time": part.grid.times(series, points - panel.starts[series]),
            "value": panel.values[points],
            "expected": prediction.quantile(),
            "lower": lower[points],
            "upper": upper[points],
            "score": prediction.scores(panel.values[points]),
        }

    return joined(model.in_parts(model.grid.panel.lengths, executor, rows))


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
        "ljung_box_p": np.concatenate(model.in_parts(panel.lengths, executor, _whiteness)),
        "method": model.methods(),
        "observations": panel.counts,
        "missing": panel.lengths - panel.counts,
    }


def _whiteness(model: SeriesModel, _: slice) -> np.ndarray:
    """Ljung and Box's test of the one-step errors, over the lags that R's checkresiduals takes."""
    panel, taken = model.grid.panel.resized(model.grid.panel.lengths - model.holdouts), np.zeros_like(model.holdouts)
    if model.fitted.any():
        taken[model.fitted] = model.form.lag_terms()
    errors = panel.having(model.predict(panel).scores(panel.values))
    lags = np.maximum(np.minimum(np.where(panel.periods > 1, 2 * panel.periods, 10), panel.counts // 5), taken + 3)
    testable = model.fitted & (errors.counts > lags)
    with np.errstate(all="ignore"):
        return np.where(testable, special.chdtrc(lags - taken, ljung_box(errors, lags * testable)), np.nan)


def coefficients(model: SeriesModel) -> Report:
    series, terms, estimates, errors = model.coefficients()
    with np.errstate(all="ignore"):
        p_values = 2 * special.stdtr(model.degrees[series], -np.abs(estimates / errors))
    return {"series": series, "term": terms, "estimate": estimates, "std_error": errors, "p_value": p_values}
