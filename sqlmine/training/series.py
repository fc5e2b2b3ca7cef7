"""One training on series, from their grid to a model and what the user should know of it; and backtests."""

from collections import Counter
from dataclasses import replace
from importlib import import_module

import numpy as np
import pyarrow as pa

from sqlmine.assess.forecasts import judge
from sqlmine.data.executor import Executor
from sqlmine.data.series.panel import Panel
from sqlmine.data.series.patterns import with_periods
from sqlmine.errors import SqlmineError, listed, shown
from sqlmine.forms import form_class
from sqlmine.learners.base import Algorithm
from sqlmine.model.series.grid import Grid
from sqlmine.model.series.model import SeriesModel
from sqlmine.model.series.reports import Report
from sqlmine.model.series.storage import FAULTS
from sqlmine.options import Options
from sqlmine.training.outcome import Outcome

_SMALLEST_CHUNK, _CHUNKS, _LARGEST_CHUNK = 2000, 64, 20_000  # points, chunks to aim for, and points


def train_on_series(
    algorithm: Algorithm, grid: Grid, uneven: np.ndarray, notes: list[str], options: Options, executor: Executor
) -> Outcome:
    lengths, holdout = grid.panel.lengths, options["holdout"]
    holdouts = (
        np.ceil(np.round(lengths * holdout, 9)).astype(np.int64) if holdout < 1 else np.full(len(lengths), holdout)
    )
    if (whole := holdouts >= lengths).all():
        raise SqlmineError(f"holdout := {holdout} leaves nothing to train on: no series has more steps. Lower it.")
    if whole.any():
        notes.append(f"{whole.sum()} series are no longer than the holdout, and have none.")
    model = _fit(algorithm, grid, uneven, np.where(whole, 0, holdouts), options, executor)
    panel, seen = model.grid.panel, model.grid.panel.resized(lengths - model.holdouts)
    notes += _notes(model)
    if (own_notes := getattr(import_module(algorithm.module), "notes", None)) and model.fitted.any():
        notes += own_notes(model.form, seen.where(model.fitted))
    metrics = judge(model, panel, seen.lengths if holdout else None, executor).overall() | {"series": len(panel)}
    trained = int(seen.counts.sum())
    return Outcome(model, trained, int(panel.counts.sum()) - trained, metrics, notes, [])


def backtest(
    algorithm: Algorithm, grid: Grid, uneven: np.ndarray, options: Options, horizon: int, folds: int, executor: Executor
) -> Report:
    """The last fold forecasts each series' last steps, and each earlier one the steps before those."""
    if (longest := grid.panel.lengths.max()) <= folds * horizon:
        raise SqlmineError(f"{folds} folds of {horizon} steps need a series of more than {longest}. Lower either.")
    reports = []
    for fold in range(1, folds + 1):
        ends = grid.panel.lengths - (folds - fold) * horizon
        panel, holdouts = grid.panel.resized(np.where(ends > horizon, ends, 1)), np.where(ends > horizon, horizon, 0)
        model = _fit(algorithm, replace(grid, panel=panel), uneven, holdouts, options, executor)
        report = judge(model, model.grid.panel, panel.lengths - holdouts, executor).report()
        reports.append(report | {"fold": np.full(len(report["series"]), fold)})
    order = np.argsort(np.concatenate([report["series"] for report in reports]), kind="stable")
    return {name: np.concatenate([report[name] for report in reports])[order] for name in reports[0]}


def _fit(
    algorithm: Algorithm, grid: Grid, uneven: np.ndarray, holdouts: np.ndarray, options: Options, executor: Executor
) -> SeriesModel:
    learner, kind = import_module(algorithm.module), form_class(algorithm.name)
    logged = options.get("log") or (hasattr(learner, "takes_logs") and learner.takes_logs(options))
    grid = replace(grid, panel=grid.filled(grid.panel, grid.panel.lengths - holdouts))
    seen = with_periods(grid.panel.resized(grid.panel.lengths - holdouts), options["period"])
    statuses = _statuses(grid, seen, uneven, logged)
    tried = np.flatnonzero(statuses == "ok")
    panel = seen.where(statuses == "ok")
    panel = panel.having(np.log(panel.values)) if logged else panel
    criteria, schema = np.full((len(seen), 3), np.nan), kind.table.schema

    def work(run: slice, stop: np.ndarray) -> pa.Table:
        with np.errstate(all="ignore"):
            columns, likelihood, n, k = learner.fit(panel.part(run), options, stop)
            series, done = tried[run], (n > 0) & np.isfinite(likelihood) & np.isfinite(columns.get("variance", 0))
            criteria[series[done]] = np.column_stack(
                [likelihood, 2 * (k - likelihood), k * np.log(n) - 2 * likelihood]
            )[done]
        statuses[series[~done]] = np.where(n > 0, "failed", "too_short")[~done].tolist()
        return pa.table(columns | {"series": series}, schema).filter(done)

    points = min(max(len(panel.values) // _CHUNKS, _SMALLEST_CHUNK), _LARGEST_CHUNK)
    rows = pa.concat_tables([schema.empty_table(), *panel.in_chunks(executor, points, work)]).combine_chunks()
    grid = replace(grid, panel=replace(grid.panel, periods=seen.periods))
    return SeriesModel(grid, statuses, holdouts, logged, criteria, kind(rows))


def _statuses(grid: Grid, panel: Panel, uneven: np.ndarray, logged: bool) -> np.ndarray:
    """Which series are worth fitting."""
    lowest, highest = panel.reduced(np.fmin, panel.values), panel.reduced(np.fmax, panel.values)
    if logged and not grid.groups.types and lowest[0] <= 0:
        raise SqlmineError(
            f"{shown(grid.layout.value)} is {lowest[0]:g} at {grid.place(0, int(np.nanargmin(panel.values)))}. "
            "Only values above 0 have a logarithm. Add a constant, or use no log or exponential trend."
        )
    faults = {
        "empty": panel.counts == 0,
        "irregular": uneven,
        "too_short": panel.counts < 3,
        "constant": lowest == highest,
        "not_positive": logged & (lowest <= 0),
    }
    return np.select(list(faults.values()), list(faults), "ok").astype(object)


def _notes(model: SeriesModel) -> list[str]:
    grid, notes = model.grid, []
    if (notation := grid.layout.time.notation).startswith("yyyy"):
        notes.append(f"Read {shown(grid.layout.time.name)} as {notation.upper()}.")
    rhythms = Counter(zip(grid.clocks.frequencies(), grid.panel.periods.tolist(), strict=True))
    for (frequency, period), count in rhythms.most_common(5):
        cycle = f"a period of {period}" if period > 1 else "no period"
        notes.append(f"{count} series: a frequency of {shown(frequency)}, and {cycle}.")
    if len(model.fitted) == 1 and model.fitted[0]:
        notes.append(f"The model is {model.methods()[0]}.")
    for status, fault in FAULTS.items():
        if len(series := np.flatnonzero(model.statuses == status)):
            example = f", such as {grid.groups.label(series[0])}" if grid.groups.types else ""
            notes.append(
                f"{len(series)} series had {fault}{example}. The status is '{status}', and the last value serves."
            )
    if lacking := np.count_nonzero(grid.panel.known & np.isnan(grid.panel.regressors).any(axis=1)):
        notes.append(f"{lacking} values lack one of {listed(grid.layout.regressors)}, and count as missing.")
    return notes
