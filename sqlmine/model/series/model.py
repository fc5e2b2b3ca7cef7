"""A model of many series: their values, a form for those that could be fitted, and a fallback for the others."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
from scipy import special

from sqlmine.data.executor import Executor
from sqlmine.data.series.panel import Panel, in_runs, runs_of, starts_of
from sqlmine.forms.content import CONTENT
from sqlmine.forms.forecaster import Forecaster
from sqlmine.forms.stored import Tables
from sqlmine.model.base import StoredModel
from sqlmine.model.groups import Groups, described
from sqlmine.model.series import storage
from sqlmine.model.series.grid import Grid

_CHUNK = 50_000  # points that one thread predicts at a time


def critical_values(degrees: np.ndarray, level: float) -> np.ndarray:
    """How many standard deviations an interval reaches to either side."""
    distinct = pa.array(degrees).dictionary_encode()  # the quantile is slow, and there are few
    return -special.stdtrit(distinct.dictionary.to_numpy(), (1 - level) / 2)[distinct.indices.to_numpy()]


class Prediction(NamedTuple):
    """For each point, Student's distribution of its value or of its logarithm."""

    means: np.ndarray
    deviations: np.ndarray
    logged: np.ndarray
    degrees: np.ndarray  # of freedom; infinite for the normal distribution

    def at(self, points: np.ndarray) -> Prediction:
        return Prediction(*(part[points] for part in self))

    def quantile(self, z: np.ndarray | None = None) -> np.ndarray:
        """In the values' own units."""
        quantiles = self.means.copy() if z is None else self.means + z * self.deviations
        with np.errstate(over="ignore"):
            return np.exp(quantiles, out=quantiles, where=self.logged)

    def interval(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        z = critical_values(self.degrees, level)
        return self.quantile(-z), self.quantile(z)

    def std_errors(self) -> np.ndarray:
        with np.errstate(all="ignore"):
            variances = self.deviations**2
            return np.where(
                self.logged, np.exp(self.means + variances / 2) * np.sqrt(np.expm1(variances)), self.deviations
            )

    def errors(self, values: np.ndarray) -> np.ndarray:
        """How far each value, or its logarithm, lies from its prediction."""
        with np.errstate(all="ignore"):
            return (np.where(self.logged, np.log(values), values) if self.logged.any() else values) - self.means

    def scores(self, values: np.ndarray) -> np.ndarray:
        """How many standard deviations each value lies from its prediction."""
        with np.errstate(all="ignore"):
            return self.errors(values) / self.deviations


@dataclass(frozen=True)
class SeriesModel(StoredModel):
    advice = "Use forecast, evaluate or series_summary."

    grid: Grid
    statuses: np.ndarray
    holdouts: np.ndarray  # the last steps of each series, which the fit never saw
    logged: bool
    criteria: np.ndarray  # [series, log-likelihood, AIC and BIC]
    form: Forecaster  # a row for each fitted series

    @classmethod
    def joined(cls, groups: Groups, parts: Sequence[Self]) -> Self:
        """Of models that were fitted to runs of the series."""
        firsts, tables = np.cumsum([0, *(len(part.statuses) for part in parts)]), []
        for first, rows in zip(firsts, (part.form.rows for part in parts), strict=False):
            column = rows.schema.get_field_index("series")
            tables.append(rows.set_column(column, rows.field(column), [rows["series"].to_numpy() + np.int32(first)]))
        statuses, holdouts, criteria = (
            np.concatenate([getattr(part, name) for part in parts]) for name in ("statuses", "holdouts", "criteria")
        )
        form = type(parts[0].form)(pa.concat_tables(tables).combine_chunks())
        return cls(
            Grid.joined(groups, [part.grid for part in parts]), statuses, holdouts, parts[0].logged, criteria, form
        )

    def part(self, series: slice) -> Self:
        """The form's rows keep their series' old numbers, which only storage reads."""
        rows = self.form.rows[self._fitted_before[series.start] : self._fitted_before[series.stop]]
        statuses, holdouts, criteria = self.statuses[series], self.holdouts[series], self.criteria[series]
        return type(self)(self.grid.part(series), statuses, holdouts, self.logged, criteria, type(self.form)(rows))

    def in_parts[Result](
        self, lengths: np.ndarray, executor: Executor, work: Callable[[Self, slice], Result]
    ) -> list[Result]:
        """Call `work` on a few series at a time, which bounds its memory. It will make them so long."""
        return in_runs(executor, runs_of(lengths, _CHUNK), lambda run, _: work(self.part(run), run))

    @property
    def form_name(self) -> str:
        return type(self.form).__name__.lower()

    @property
    def task(self) -> str:
        return "forecasting"

    @property
    def typed_values(self) -> list[tuple[str, pa.Array]]:
        time, clocks = self.grid.layout.time, self.grid.clocks
        tick = clocks.start.min(keepdims=True) * (time.notation == "integer")  # any date will do
        example = time.texts(tick, np.array([clocks.local.any()]))
        return [(time.type, example.cast(pa.string())), *self.grid.groups.typed_values]

    @cached_property
    def fitted(self) -> np.ndarray:
        return self.statuses == "ok"

    @cached_property
    def _fitted_before(self) -> np.ndarray:
        return starts_of(self.fitted)

    @cached_property
    def trained_values(self) -> np.ndarray:
        """How many known values of each series came before its holdout."""
        panel = self.grid.panel
        return panel.tallied(panel.known & panel.before(panel.lengths - self.holdouts))

    @cached_property
    def degrees(self) -> np.ndarray:
        """Each series' degrees of freedom."""
        degrees = np.full(len(self.fitted), np.inf)
        if self.fitted.any():
            degrees[self.fitted] = self.form.degrees(self.trained_values[self.fitted])
        return degrees

    def predict(self, panel: Panel) -> Prediction:
        """Each point of the model's series, given the known values before it."""
        fitted = panel.spread(self.fitted)
        if self.fitted.all():
            means, variances = self._by_form(panel)
        else:
            means, variances = _random_walk(panel)
            if self.fitted.any():
                means[fitted], variances[fitted] = self._by_form(panel.where(self.fitted))
        deviations = np.sqrt(np.maximum(variances, 0, out=variances), out=variances)
        return Prediction(means, deviations, fitted & self.logged, panel.spread(self.degrees))

    def _by_form(self, panel: Panel) -> tuple[np.ndarray, np.ndarray]:
        if self.logged:
            panel = panel.having(np.log(np.where(panel.values > 0, panel.values, np.nan)))
        with np.errstate(all="ignore"):
            return self.form.predict(panel)

    def methods(self) -> np.ndarray:
        methods = np.full(len(self.fitted), "last value", object)
        if self.fitted.any():
            suffix = ", on logarithms" * self.logged
            methods[self.fitted] = [name + suffix for name in self.form.methods(self.grid.panel.periods[self.fitted])]
        return methods

    def coefficients(self) -> tuple[np.ndarray, pa.Array, np.ndarray, np.ndarray]:
        """For each term of each series: the series, the term's name, its estimate and its standard error."""
        if not self.fitted.any():
            return np.zeros(0, np.int64), pa.array([], pa.string()), np.zeros(0), np.zeros(0)
        names, estimates = self.form.terms(self.grid.layout.regressors)
        rows, terms = np.nonzero(~np.isnan(estimates))
        errors = self.form.rows["std_errors"].combine_chunks().flatten().to_numpy(zero_copy_only=False)
        return np.flatnonzero(self.fitted)[rows], pa.array(names).take(terms), estimates[rows, terms], errors

    def content(self) -> pa.Table:
        """The root, then a node for each series, with its coefficients and its AIC."""
        groups, counts, count = self.grid.groups, self.grid.panel.counts, len(self.fitted)
        series, terms, estimates, _ = self.coefficients()
        keys = zip(*(texts.to_pylist() for texts in groups.values(np.arange(count))), strict=True)
        labels = [f"{described(groups.types, each)}: " for each in keys] or [""]
        columns = {
            "node": np.arange(count + 1),
            "parent": [None] + [0] * count,
            "node_type": ["model"] + ["series"] * count,
            "caption": [f"{count} series of {self.grid.layout.value}", *(labels + self.methods())],
            "rule": ["true", *self.grid.rules()],
            "support": np.append(counts.sum(), counts),
            "distribution": pa.MapArray.from_arrays(
                np.searchsorted(series, np.arange(-1, count + 1)), terms, estimates
            ),
            "score": pa.array(np.append(np.nan, self.criteria[:, 1]), from_pandas=True),
        }
        return pa.table(columns, CONTENT)

    def to_tables(self) -> Tables:
        tables = storage.write(self.grid, self.statuses, self.holdouts, self.logged, self.criteria)
        return tables | {self.form.table.name: self.form.rows}

    @classmethod
    def from_tables(cls, tables: Tables, form: str) -> Self:
        grid, statuses, holdouts, logged, criteria = storage.read(tables)
        return cls(grid, statuses, holdouts, logged, criteria, storage.read_form(tables, form, grid, statuses == "ok"))


def _random_walk(panel: Panel) -> tuple[np.ndarray, np.ndarray]:
    """The last known value, with a variance that grows by that of the changes at each step."""
    before = np.where(panel.positions > 0, np.roll(panel.latest, 1), 0)
    means = np.where(panel.positions > 0, panel.values[before], np.nan)
    ages = np.maximum(np.arange(len(means)) - before, 1)
    with np.errstate(over="ignore"):
        return means, ages * panel.spread(panel.means((panel.values - means) ** 2 / ages))
