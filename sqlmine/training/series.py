"""One training on series, from their grid to a model and what the user should know of it; and backtests."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from importlib import import_module

import numpy as np
import pyarrow as pa

from sqlmine.assess.forecasts import Scores, judge
from sqlmine.data.executor import Executor, Result
from sqlmine.data.series.panel import HAND_POINTS, Panel
from sqlmine.data.series.patterns import with_periods
from sqlmine.errors import SqlmineError, listed, shown
from sqlmine.forms import form_class
from sqlmine.learners.base import Algorithm
from sqlmine.model.series.grid import Counts, Grid, said
from sqlmine.model.series.model import SeriesModel
from sqlmine.model.series.reports import Report
from sqlmine.model.series.storage import FAULTS
from sqlmine.options import Options
from sqlmine.training.outcome import Outcome

_SMALLEST_CHUNK, _CHUNKS, _LARGEST_CHUNK = 2000, 64, 20_000  # points, chunks to aim for, and points

_Part = tuple[Grid, np.ndarray, np.ndarray]  # some series, which of them are uneven, and their holdouts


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
    parts = _in_parts(partial(_train, algorithm, options), grid, uneven, np.where(whole, 0, holdouts), executor)
    models, scores, counts, trained, held = zip(*parts, strict=True)
    model = SeriesModel.joined(grid.groups, models)
    notes += _notes(model) + said(sum(counts, Counter()))
    metrics = Scores._make(map(np.concatenate, zip(*scores, strict=True))).overall() | {"series": len(lengths)}
    return Outcome(model, sum(trained), sum(held), metrics, notes, [])


def _in_parts(
    work: Callable[[Executor, _Part], Result], grid: Grid, uneven: np.ndarray, holdouts: np.ndarray, executor: Executor
) -> Iterator[Result]:
    """Runs of series in turn, which bounds the memory; or on a cluster, all at once."""
    cluster, points = executor.cluster, len(grid.panel.values)
    runs = grid.panel.runs(min(HAND_POINTS, max(_SMALLEST_CHUNK, points // _CHUNKS)) if cluster else HAND_POINTS)
    parts = ((grid.part(run), uneven[run], holdouts[run]) for run in runs)
    if cluster:
        results = cluster.results(cluster.map(work, [(cluster.send(part),) for part in parts]), executor)
        for run, result in zip(runs, results, strict=True):
            executor.report(run.stop / len(uneven), f"{run.stop:,} series")
            yield result
    else:
        yield from (work(executor, part) for part in parts)


def _train(
    algorithm: Algorithm, options: Options, executor: Executor, part: _Part
) -> tuple[SeriesModel, Scores, Counts, int, int]:
    """Also the values that were trained on, and those held out."""
    model = _fit(algorithm, *part, options, executor)
    panel, counts = model.grid.panel, Counts()
    seen = panel.resized(panel.lengths - model.holdouts)
    lacking = (panel.known & np.isnan(panel.regressors).any(axis=1)).sum()
    counts["", f" values lack one of {listed(model.grid.layout.regressors)}, and count as missing."] = lacking
    if (own_notes := getattr(import_module(algorithm.module), "notes", None)) and model.fitted.any():
        counts.update(own_notes(model.form, seen.where(model.fitted)))
    scores, trained = (
        judge(model, panel, seen.lengths if options["holdout"] else None, executor),
        int(seen.counts.sum()),
    )
    lean = replace(model, grid=replace(model.grid, panel=replace(panel)))  # without what the panel has cached
    return lean, scores, counts, trained, int(panel.counts.sum()) - trained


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
    return notes
