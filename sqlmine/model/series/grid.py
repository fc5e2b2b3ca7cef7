"""From rows in any order to series on an even grid."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sqlmine.data.series.clocks import Clocks, find_clocks
from sqlmine.data.series.panel import Panel, starts_of
from sqlmine.data.series.times import Timeline
from sqlmine.errors import SqlmineError, shown
from sqlmine.model.groups import Groups
from sqlmine.sql import literal, quoted


class Layout(NamedTuple):
    """The columns that make a source into series, and what becomes of repeated times and of gaps."""

    time: Timeline
    value: str
    regressors: list[str]
    aggregate: str | None
    fill: str | float | None


class Rows(NamedTuple):
    series: np.ndarray
    instants: np.ndarray
    walls: np.ndarray  # the instants as their time zone's clocks show them
    numbers: np.ndarray  # [rows, value and regressors]

    def at(self, index: np.ndarray) -> "Rows":
        return Rows(*(part[index] for part in self))

    def ticks(self, clocks: Clocks) -> np.ndarray:
        return np.where(clocks.local[self.series], self.walls, self.instants)


@dataclass(frozen=True)
class Grid:
    """A series runs from its first known value to its last."""

    layout: Layout
    groups: Groups
    clocks: Clocks
    panel: Panel

    def times(self, series: np.ndarray, positions: np.ndarray) -> pa.Array:
        return self.layout.time.texts(self.clocks.ticks(series, positions), self.clocks.local[series])

    def place(self, series: int, position: int) -> str:
        """A step, as messages name it."""
        return self.times(np.array([series]), np.array([position]))[0].as_py() + self.of_series(series)

    def of_series(self, series: int) -> str:
        return _of_series(self.groups, series)

    def rules(self) -> list[str]:
        """For each series, a SQL predicate that picks its rows."""
        tests = [
            [f"{quoted(name)} {'IS NULL' if text is None else '= ' + literal(text)}" for text in texts.to_pylist()]
            for name, texts in zip(self.groups.types, self.groups.values(np.arange(len(self.groups))), strict=True)
        ]
        return [" AND ".join(each) for each in zip(*tests, strict=True)] or ["true"]

    def updated(self, rows: Rows) -> tuple[Panel, np.ndarray]:
        """The series with more rows, numbered by these series; and their lengths up to the last known value."""
        rows, old = _distinct(rows, self.layout, self.groups), self.panel
        positions, on_step = self.clocks.positions(rows.series, rows.ticks(self.clocks))
        if len(astray := np.flatnonzero(~on_step & (positions >= old.lengths[rows.series] - 1))):
            raise SqlmineError(
                f"the source has a row at {_place(rows, astray[0], self.layout, self.groups)}, which is off the "
                f"frequency {shown(self.clocks.frequencies()[rows.series[astray[0]]])}. Leave it out, or train again."
            )
        kept = on_step & (positions >= 0)
        rows, positions, lengths, ends = rows.at(kept), positions[kept], old.lengths.copy(), old.lengths.copy()
        observed = ~np.isnan(rows.numbers[:, 0])
        np.maximum.at(lengths, rows.series, positions + 1)
        np.maximum.at(ends, rows.series[observed], positions[observed] + 1)
        panel = old.resized(lengths)
        numbers, points = np.column_stack([panel.values, panel.regressors]), panel.starts[rows.series] + positions
        numbers[points] = np.where(np.isnan(rows.numbers), numbers[points], rows.numbers)
        panel = replace(panel, values=numbers[:, 0].copy(), regressors=numbers[:, 1:].copy())
        return _filled(panel, self.layout.fill).hidden_from(ends), ends


def _of_series(groups: Groups, series: int) -> str:
    return f" where {groups.label(series)}" if groups.types else ""


def gridded(rows: Rows, layout: Layout, groups: Groups, note: Callable[[str], None]) -> tuple[Grid, np.ndarray]:
    """The grid, and which series keep no even step: their values are simply put one after another."""
    given, rows = len(rows.series), _distinct(rows, layout, groups)
    if given > len(rows.series):
        note(f"Merged {given - len(rows.series)} rows into others of the same time, by {layout.aggregate}.")
    starts = starts_of(np.bincount(rows.series))
    walls = rows.walls if layout.time.zone else None
    clocks, uneven = find_clocks(starts, rows.instants, walls, layout.time.notation != "integer")
    positions = clocks.positions(rows.series, rows.ticks(clocks))[0]
    positions = np.where(uneven[rows.series], np.arange(len(positions)) - starts[rows.series], positions)

    known = ~np.isnan(rows.numbers[:, 0])
    first = np.minimum.reduceat(np.where(known, positions, positions[starts[1:] - 1][rows.series]), starts[:-1])
    lengths = np.maximum.reduceat(np.where(known, positions, first[rows.series]), starts[:-1]) - first + 1
    positions -= first[rows.series]
    inside = (positions >= 0) & (positions < lengths[rows.series])
    if not inside.all():
        note(f"Skipped {(~inside).sum()} rows without a value before a series' first value or after its last.")
    starts = starts_of(lengths)
    numbers = np.full((starts[-1], rows.numbers.shape[1]), np.nan)
    numbers[(starts[rows.series] + positions)[inside]] = rows.numbers[inside]
    panel = Panel(numbers[:, 0].copy(), numbers[:, 1:].copy(), starts, clocks.periods())
    if gaps := np.count_nonzero(~panel.known):
        fate = "count as missing" if layout.fill is None else f"were filled with {shown(layout.fill)}"
        note(f"{gaps} steps have no row or no value, and {fate}.")
    clocks = clocks._replace(start=clocks.ticks(np.arange(len(first)), first))
    return Grid(layout, groups, clocks, _filled(panel, layout.fill)), uneven


def _filled(panel: Panel, fill: str | float | None) -> Panel:
    if fill is None:
        return panel
    if isinstance(fill, str):
        return panel.having(panel.interpolated() if fill == "linear" else panel.values[panel.latest])
    return panel.having(np.where(panel.known, panel.values, fill))


def _distinct(rows: Rows, layout: Layout, groups: Groups) -> Rows:
    """In order, with one row for each series and time. Regressors are averaged."""
    strides = np.diff(rows.series)
    if ((strides > 0) | ((strides == 0) & (np.diff(rows.instants) > 0))).all():
        return rows
    ties = rows.numbers.T if layout.aggregate else ()  # so that sums do not depend on the order of rows
    rows = rows.at(np.lexsort((*ties, rows.instants, rows.series)))
    repeated = np.append(False, (np.diff(rows.series) == 0) & (np.diff(rows.instants) == 0))
    if not repeated.any():
        return rows
    if not layout.aggregate:
        raise SqlmineError(
            f"{shown(layout.time.name)} is repeated, first at {_place(rows, int(repeated.argmax()), layout, groups)}. "
            "Combine such rows with aggregate := 'sum' or 'avg', or tell their series apart with per."
        )
    firsts = np.flatnonzero(~repeated)
    counts = np.add.reduceat(~np.isnan(rows.numbers), firsts, dtype=np.float64)
    counts[counts == 0] = np.nan
    if layout.aggregate == "sum":
        counts[:, 0] = np.sign(counts[:, 0])
    return rows.at(firsts)._replace(numbers=np.add.reduceat(np.nan_to_num(rows.numbers), firsts) / counts)


def _place(rows: Rows, row: int, layout: Layout, groups: Groups) -> str:
    time = layout.time.texts(rows.walls[[row]], np.ones(1, bool))[0].as_py()
    return time + _of_series(groups, rows.series[row])
