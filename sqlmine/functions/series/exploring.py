"""series_tests, series_acf and series_decompose."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from sqlmine.assess import diagnostics
from sqlmine.data.executor import Executor
from sqlmine.data.series.panel import in_runs, runs_of
from sqlmine.data.series.patterns import with_periods
from sqlmine.errors import SqlmineError, shown
from sqlmine.functions.series import ACF, DECOMPOSE, TESTS
from sqlmine.functions.series.listing import Fields, doubles, of_source
from sqlmine.functions.series.reading import NewSeries
from sqlmine.functions.session import Statement
from sqlmine.learners.library import one_blas_thread
from sqlmine.learners.series import READING
from sqlmine.model.groups import Groups
from sqlmine.model.series.grid import Grid, of_series
from sqlmine.model.series.reports import Report, joined, require_rows
from sqlmine.options import Option, Options, checked, with_defaults

_CHUNK = 50_000  # points that one thread looks at together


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
    own = {option.name: options[option.name] for option in declared if option not in READING}
    reader = NewSeries(function, source, options)

    def work(executor: Executor) -> tuple[Groups, Report]:
        grid, uneven, _ = reader.grid(executor)
        runs = runs_of(grid.panel.lengths, _CHUNK)
        if "time" in fields:
            _require_row_for_each_step(grid, uneven)
        if "lag" in fields:
            grid = _with_room_for_lags(grid, runs, executor, **own)

        def rows(run: slice, _: np.ndarray) -> Report:
            found = report(_filled(grid, run), **own)
            return found | {"series": run.start + np.asarray(found["series"])}

        with one_blas_thread():
            return grid.groups, joined(in_runs(executor, runs, rows))

    return of_source(statement, options, fields, work, reader)


def _filled(grid: Grid, run: slice) -> Grid:
    part = grid.part(run)
    return replace(part, panel=part.filled(part.panel))


def _with_room_for_lags(grid: Grid, runs: list[slice], executor: Executor, diff: int, lags: int | None) -> Grid:
    """Unless the lags are given they depend on the periods, which the grid then gains."""
    if not lags:
        found = in_runs(executor, runs, lambda run, _: with_periods(_filled(grid, run).panel, None).periods)
        grid = replace(grid, panel=replace(grid.panel, periods=np.concatenate(found)))
    counts = diagnostics.lag_counts(np.maximum(grid.panel.lengths - diff, 0), grid.panel.periods, lags)
    require_rows(int(counts.sum()), "Use fewer lags, or fewer series.")
    return grid


def _require_row_for_each_step(grid: Grid, uneven: np.ndarray) -> None:
    require_rows(len(grid.panel.values), "Decompose fewer or shorter series.")
    if uneven.any():
        raise SqlmineError(
            f"{shown(grid.layout.time.name)} keeps no even step{of_series(grid.groups, int(uneven.argmax()))}. "
            "Round it with date_trunc or time_bucket, and aggregate."
        )
