"""series_tests, series_acf and series_decompose."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pyarrow as pa

from sqlmine.assess import diagnostics
from sqlmine.data.executor import Executor
from sqlmine.data.series.patterns import with_periods
from sqlmine.errors import SqlmineError, shown
from sqlmine.functions.series import ACF, DECOMPOSE, TESTS
from sqlmine.functions.series.listing import Fields, doubles, of_source
from sqlmine.functions.series.reading import NewSeries
from sqlmine.functions.session import Statement
from sqlmine.learners.series import PERIOD, READING
from sqlmine.model.groups import Groups
from sqlmine.model.series.reports import Report
from sqlmine.options import Option, Options, checked, with_defaults


def series_tests(statement: Statement, source: object, **given: Any) -> str:
    """Planner."""
    fields = {"test": pa.string()} | doubles("statistic", "p_value") | {"conclusion": pa.string(), "lags": pa.int32()}
    return _exploring(statement, "series_tests", source, TESTS, given, fields, diagnostics.tests)


def series_acf(statement: Statement, source: object, **given: Any) -> str:
    """Planner."""
    fields = {"lag": pa.int32()} | doubles("acf", "pacf", "bound")
    return _exploring(statement, "series_acf", source, ACF, given, fields, diagnostics.autocorrelations)


def series_decompose(statement: Statement, source: object, **given: Any) -> str:
    """Planner."""
    fields = {"time": pa.string()} | doubles("value", "trend", "season", "remainder")
    return _exploring(statement, "series_decompose", source, DECOMPOSE, given, fields, diagnostics.decomposition)


def _exploring(
    statement: Statement,
    function: str,
    source: object,
    declared: tuple[Option, ...],
    given: Options,
    fields: Fields,
    report: Callable[..., Report],
) -> str:
    options = with_defaults(declared, checked(declared, given))
    own = {option.name: options[option.name] for option in declared if option not in (*READING, PERIOD)}
    reader = NewSeries(function, source, options)

    def work(executor: Executor) -> tuple[Groups, Report]:
        grid, uneven, _ = reader.grid(executor)
        if uneven.any() and "time" in fields:
            raise SqlmineError(
                f"{shown(grid.layout.time.name)} keeps no even step{grid.of_series(int(uneven.argmax()))}. "
                "Round it with date_trunc or time_bucket, and aggregate."
            )
        grid = replace(grid, panel=with_periods(grid.filled(grid.panel), options.get("period")))
        return grid.groups, report(grid, executor, **own)

    return of_source(statement, options, fields, work, reader)
