"""forecast, backtest, series_summary, series_anomalies and coefficients."""

from typing import Any

import pyarrow as pa

from sqlmine.data.executor import Executor
from sqlmine.functions.recipes import recipe_of
from sqlmine.functions.series import FOLDS, HORIZON, LEVEL
from sqlmine.functions.series.listing import doubles, of_model, of_source
from sqlmine.functions.series.reading import NewerRows, NewSeries
from sqlmine.functions.session import Statement
from sqlmine.model.groups import Groups
from sqlmine.model.series import reports
from sqlmine.model.series.model import SeriesModel
from sqlmine.options import Option
from sqlmine.training import series as training

_TEXT, _ORDER = pa.string(), pa.list_(pa.int32())
_FORECAST = {"time": _TEXT} | doubles("forecast", "std_error", "lower", "upper")
_ANOMALIES = {"time": _TEXT} | doubles("value", "expected", "lower", "upper", "score")
_BACKTEST = {"fold": pa.int32(), "metric": _TEXT} | doubles("value", "baseline")
_COEFFICIENTS = {"term": _TEXT} | doubles("estimate", "std_error", "p_value")
_SUMMARY = (
    {"status": _TEXT, "frequency": _TEXT, "period": pa.int32(), "pdq": _ORDER, "seasonal_pdq": _ORDER}
    | {"drift": pa.bool_()}
    | doubles("log_likelihood", "aic", "bic", "ljung_box_p")
    | {"method": _TEXT, "observations": pa.int64(), "missing": pa.int64()}
)


def forecast(statement: Statement, model: object, horizon: object, level: object, source: object) -> str:
    """Planner."""
    loaded, steps, probability = statement.model(model, SeriesModel), HORIZON.check(horizon), _given(LEVEL, level)
    newer = None if source is None else NewerRows(source, loaded.grid)

    def work(executor: Executor) -> reports.Report:
        return reports.forecast(loaded, steps, probability, newer.rows(executor) if newer else None, executor)

    return of_model(statement, loaded.grid, _FORECAST, work, newer)


def backtest(statement: Statement, model: object, source: object, horizon: object, folds: object) -> str:
    """Planner."""
    statement.model(model, SeriesModel)
    steps, origins = HORIZON.check(horizon), _given(FOLDS, folds)
    recipe, source = recipe_of(statement, model, source, {})
    algorithm, (source, options, _) = recipe.algorithm, recipe.arranged(statement, source)
    reader = NewSeries("backtest", source, options)

    def work(executor: Executor) -> tuple[Groups, reports.Report]:
        grid, uneven, _ = reader.grid(executor)
        return grid.groups, training.backtest(algorithm, grid, uneven, options, steps, origins, executor)

    return of_source(statement, options, _BACKTEST, work, reader)


def series_summary(statement: Statement, model: object) -> str:
    """Planner."""
    loaded = statement.model(model, SeriesModel)
    return of_model(statement, loaded.grid, _SUMMARY, lambda executor: reports.summary(loaded, executor))


def series_anomalies(statement: Statement, model: object, level: object) -> str:
    """Planner."""
    loaded, probability = statement.model(model, SeriesModel), _given(LEVEL, level)
    return of_model(
        statement, loaded.grid, _ANOMALIES, lambda executor: reports.anomalies(loaded, probability, executor)
    )


def coefficients(statement: Statement, model: object) -> str:
    """Planner."""
    loaded = statement.model(model, SeriesModel)
    return of_model(statement, loaded.grid, _COEFFICIENTS, lambda _: reports.coefficients(loaded))


def _given(option: Option, value: object) -> Any:
    return option.default if value is None else option.check(value)
