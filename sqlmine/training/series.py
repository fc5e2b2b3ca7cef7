"""One training on series, from their grid to a model and what the user should know of it; and backtests."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sqlmine.assess.forecasts import METRICS, Scores, judge
from sqlmine.data.executor import Executor
from sqlmine.data.series.panel import HAND_POINTS, Panel, in_runs, runs_of
from sqlmine.data.series.patterns import with_periods
from sqlmine.errors import SqlmineError, listed, shown
from sqlmine.forms import form_class
from sqlmine.learners.base import Algorithm
from sqlmine.model.series.grid import Grid
from sqlmine.model.series.model import SeriesModel
from sqlmine.model.series.placing import Counts, said
from sqlmine.model.series.reports import Report, joined, require_rows
from sqlmine.model.series.storage import FAULTS
from sqlmine.options import Options
from sqlmine.training.outcome import Outcome

_CHUNKS, _LARGEST_CHUNK = 64, 4  # to aim for; and as a multiple of the points that a learner asks for


class _Part(NamedTuple):
    """Some series."""

    grid: Grid
    uneven: np.ndarray
    holdouts: np.ndarray

    def part(self, series: slice) -> _Part:
        return _Part(self.grid.part(series), self.uneven[series], self.holdouts[series])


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
    parts = _in_parts(_train, algorithm, options, executor, _Part(grid, uneven, np.where(whole, 0, holdouts)))
    models, scores, counts, trained, held = zip(*parts, strict=True)
    model = SeriesModel.joined(grid.groups, models)
    notes += _notes(model) + said(sum(counts, Counter()))
    metrics = Scores.joined(scores).overall() | {"series": len(lengths)}
    return Outcome(model, sum(trained), sum(held), metrics, notes, [])


def _in_parts[Result](
    work: Callable[[Algorithm, Options, _Part, np.ndarray], Result],
    algorithm: Algorithm,
    options: Options,
    executor: Executor,
    whole: _Part,
) -> list[Result]:
    """A few series at a time, which bounds the memory, on the threads or on a cluster. `work` also gets a stop flag."""
    lengths, least = whole.grid.panel.lengths, import_module(algorithm.module).chunk_points(options)
    most = HAND_POINTS if executor.cluster else min(HAND_POINTS, _LARGEST_CHUNK * least)
    runs = runs_of(lengths, min(max(lengths.sum() // _CHUNKS, least), most))
    if not (cluster := executor.cluster):
        return in_runs(executor, runs, lambda run, stop: work(algorithm, options, whole.part(run), stop))
    tasks = cluster.map(partial(_in_parts, work, algorithm, options), [(cluster.send(whole.part(r)),) for r in runs])
    results: list[Result] = []
    for run, found in zip(runs, cluster.results(tasks, executor), strict=True):
        executor.report(run.stop / len(lengths), f"{run.stop:,} series")
        results += found
    return results


def _train(
    algorithm: Algorithm, options: Options, part: _Part, stop: np.ndarray
) -> tuple[SeriesModel, Scores, Counts, int, int]:
    """Also the values that were trained on, and those held out."""
    model = _fit(algorithm, options, part, stop)
    panel, counts, trained = model.grid.panel, Counts(), int(model.trained_values.sum())
    origins = panel.lengths - model.holdouts
    if regressors := model.grid.layout.regressors:
        lacking = int(np.count_nonzero(panel.known & np.isnan(panel.regressors).any(axis=1)))
        counts["", f" values lack one of {listed(regressors)}, and count as missing."] = lacking
    if (own_notes := getattr(import_module(algorithm.module), "notes", None)) and model.fitted.any():
        counts.update(own_notes(model.form, panel.resized(origins).where(model.fitted)))
    scores = judge(model, panel, origins if options["holdout"] else None)
    lean = replace(model, grid=replace(model.grid, panel=replace(panel)))  # without what the panel has cached
    return lean, scores, counts, trained, int(panel.counts.sum()) - trained


def backtest(
    algorithm: Algorithm, grid: Grid, uneven: np.ndarray, options: Options, horizon: int, folds: int, executor: Executor
) -> Report:
    """The last fold forecasts each series' last steps, and each earlier one the steps before those."""
    if (longest := grid.panel.lengths.max()) <= folds * horizon:
        raise SqlmineError(f"{folds} folds of {horizon} steps need a series of more than {longest}. Lower either.")
    fits = np.minimum((grid.panel.lengths - 1) // horizon, folds).sum()  # a short series sits out the first folds
    require_rows(int(fits) * len(METRICS), "Use fewer folds, or fewer series.")
    reports: list[Report] = []
    for fold in range(1, folds + 1):
        ends = grid.panel.lengths - (folds - fold) * horizon
        panel, holdouts = grid.panel.resized(np.where(ends > horizon, ends, 1)), np.where(ends > horizon, horizon, 0)
        scores = _in_parts(_try, algorithm, options, executor, _Part(replace(grid, panel=panel), uneven, holdouts))
        report = Scores.joined(scores).report()
        reports.append({**report, "fold": np.full(len(report["series"]), fold)})
    whole = joined(reports)
    order = np.argsort(whole["series"], kind="stable")
    return {name: np.asarray(column)[order] for name, column in whole.items()}


def _try(algorithm: Algorithm, options: Options, part: _Part, stop: np.ndarray) -> Scores:
    model = _fit(algorithm, options, part, stop)
    return judge(model, model.grid.panel, model.grid.panel.lengths - part.holdouts)


def _fit(algorithm: Algorithm, options: Options, part: _Part, stop: np.ndarray) -> SeriesModel:
    learner, kind, (grid, uneven, holdouts) = import_module(algorithm.module), form_class(algorithm.name), part
    logged = options.get("log") or (hasattr(learner, "takes_logs") and learner.takes_logs(options))
    filled = grid.filled(grid.panel, origins := grid.panel.lengths - holdouts)
    seen = with_periods(filled.resized(origins), options["period"])
    statuses = _statuses(grid, seen, uneven, logged)
    criteria, rows = np.full((len(seen), 3), np.nan), kind.table.schema.empty_table()
    if len(series := np.flatnonzero(tried := statuses == "ok")):
        panel = seen.where(tried)
        with np.errstate(all="ignore"):
            columns, likelihood, n, k = learner.fit(
                panel.having(np.log(panel.values)) if logged else panel, options, stop
            )
            found = np.column_stack([likelihood, 2 * (k - likelihood), k * np.log(n) - 2 * likelihood])
        done = (n > 0) & np.isfinite(likelihood) & np.isfinite(columns.get("variance", 0))
        criteria[series[done]], statuses[series[~done]] = (
            found[done],
            np.where(n[~done], "failed", "too_short").tolist(),
        )
        rows = pa.table(columns | {"series": series}, rows.schema).filter(done)
    grid = replace(grid, panel=replace(filled, periods=seen.periods))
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
    return notes
