"""A model of many series: their values, a form for those that could be fitted, and a fallback for the others."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
from scipy import special

from sqlmine.data.executor import Executor
from sqlmine.data.series.panel import Panel
from sqlmine.forms.content import CONTENT
from sqlmine.forms.forecaster import Forecaster
from sqlmine.forms.stored import Tables
from sqlmine.model.base import StoredModel
from sqlmine.model.groups import Groups
from sqlmine.model.series import storage
from sqlmine.model.series.grid import Grid

_CHUNK = 100_000  # points that one thread predicts at a time


class Prediction(NamedTuple):
    """For each point, Student's distribution of its value or of its logarithm."""

    means: np.ndarray
    deviations: np.ndarray
    logged: np.ndarray
    degrees: np.ndarray  # of freedom; infinite for the normal distribution

    def at(self, points: np.ndarray) -> "Prediction":
        return Prediction(*(part[points] for part in self))

    def quantile(self, z: np.ndarray | None = None) -> np.ndarray:
        """In the values' own units."""
        quantiles = self.means.copy() if z is None else self.means + z * self.deviations
        with np.errstate(over="ignore"):
            return np.exp(quantiles, out=quantiles, where=self.logged)

    def interval(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        distinct = pa.array(self.degrees).dictionary_encode()  # the quantile is slow, and there are few
        z = -special.stdtrit(distinct.dictionary.to_numpy(), (1 - level) / 2)[distinct.indices.to_numpy()]
        return self.quantile(-z), self.quantile(z)

    def std_errors(self) -> np.ndarray:
        with np.errstate(all="ignore"):
            variances = self.deviations**2
            return np.where(
                self.logged, np.exp(self.means + variances / 2) * np.sqrt(np.expm1(variances)), self.deviations
            )

    def scores(self, values: np.ndarray) -> np.ndarray:
        """How many standard deviations each value lies from its prediction."""
        with np.errstate(all="ignore"):
            return (np.where(self.logged, np.log(values), values) - self.means) / self.deviations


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
        return [(time.type, time.texts(tick, np.array([clocks.local.any()]))), *self.grid.groups.typed_values]

    @cached_property
    def fitted(self) -> np.ndarray:
        return self.statuses == "ok"

    @cached_property
    def degrees(self) -> np.ndarray:
        """Each series' degrees of freedom."""
        panel, degrees = self.grid.panel, np.full(len(self.fitted), np.inf)
        if self.fitted.any():
            degrees[self.fitted] = self.form.degrees(panel.resized(panel.lengths - self.holdouts).counts[self.fitted])
        return degrees

    def predict(self, panel: Panel, executor: Executor) -> Prediction:
        """Each point of the model's series, given the known values before it."""
        means, variances = np.empty((2, len(panel.values)))
        fitted, part = self.fitted[panel.owners], panel.where(self.fitted)
        if self.logged:
            part = part.having(np.log(np.where(part.values > 0, part.values, np.nan)))

        def run(series: slice, _: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            with np.errstate(all="ignore"):
                return type(self.form)(self.form.rows[series]).predict(part.part(series))

        if len(part):
            means[fitted], variances[fitted] = np.hstack(part.in_chunks(executor, _CHUNK, run))
        if not self.fitted.all():
            means[~fitted], variances[~fitted] = _random_walk(panel.where(~self.fitted))
        return Prediction(means, np.sqrt(np.maximum(variances, 0)), fitted & self.logged, self.degrees[panel.owners])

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
        labels = [f"{groups.label(s)}: " if groups.types else "" for s in range(count)]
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
        return means, ages * panel.means((panel.values - means) ** 2 / ages)[panel.owners]
