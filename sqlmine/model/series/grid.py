"""From rows in any order to series on an even grid."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sqlmine.data.series.clocks import STEPS, Clocks, find_clocks, weekly_shifts
from sqlmine.data.series.panel import MAX_POINTS, Panel, starts_of
from sqlmine.data.series.times import Timeline
from sqlmine.errors import SqlmineError, shown
from sqlmine.model.groups import Groups
from sqlmine.sql import literal, quoted

Counts = Counter[tuple[str, str]]  # notes that add up over series: the words before each number, and after it


def said(counts: Counts) -> list[str]:
    return [f"{before}{count}{after}" for (before, after), count in counts.items() if count]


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

    def part(self, series: slice) -> "Grid":
        clocks = Clocks._make(column[series] for column in self.clocks)
        return Grid(self.layout, self.groups.part(series), clocks, self.panel.part(series))

    @classmethod
    def joined(cls, groups: Groups, parts: Sequence["Grid"]) -> "Grid":
        clocks = Clocks._make(map(np.concatenate, zip(*(part.clocks for part in parts), strict=True)))
        return cls(parts[0].layout, groups, clocks, Panel.joined([part.panel for part in parts]))

    def times(self, series: np.ndarray, positions: np.ndarray) -> pa.Array:
        if self.layout.time.notation == "integer":  # in Python's integers, which cannot overflow
            last = np.flatnonzero(np.diff(series, append=-1))
            starts, steps = (part[series[last]].astype(object) for part in (self.clocks.start, self.clocks.step))
            self.layout.time.require_room((starts + steps * positions[last].astype(object)).max(initial=0))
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

    def filled(self, panel: Panel, origins: np.ndarray | None = None) -> Panel:
        """A number stands for what happened, but 'previous' and 'linear' only guess.

        So they neither read nor write from a series' origin on: those steps are there to judge a forecast.
        """
        fill = self.layout.fill
        if not isinstance(fill, str):
            return panel if fill is None else panel.having(np.where(panel.known, panel.values, fill))
        ends = panel.lengths if origins is None else origins
        if fill == "linear":
            ends = panel.positions[panel.latest[panel.starts[:-1] + ends - 1]] + 1
        guesses = panel.interpolated() if fill == "linear" else panel.values[panel.latest]
        return panel.having(np.where(panel.positions < ends[panel.owners], guesses, panel.values))

    def updated(self, rows: Rows) -> tuple[Panel, np.ndarray]:
        """The series with more rows, not yet filled; and their lengths up to the last known value."""
        old, ticks = self.panel, rows.ticks(self.clocks)
        reach = (ticks.astype(np.float64) - self.clocks.start[rows.series]) / self.clocks.step[rows.series]
        reach *= self.clocks.unit[rows.series] == STEPS  # only integers can lie so far apart as to overflow
        if len(far := np.flatnonzero(reach > MAX_POINTS)):
            raise SqlmineError(
                f"the source has a row at {_place(rows, far[0], self.layout, self.groups)}, more than "
                f"{MAX_POINTS:,} steps after the series' start. Correct it, or leave it out."
            )
        rows = rows.at(reach >= -MAX_POINTS)
        positions, on_step = self.clocks.positions(rows.series, rows.ticks(self.clocks))
        if len(astray := np.flatnonzero(~on_step & (positions >= old.lengths[rows.series] - 1))):
            raise SqlmineError(
                f"the source has a row at {_place(rows, astray[0], self.layout, self.groups)}, which is off the "
                f"frequency {shown(self.clocks.frequencies()[rows.series[astray[0]]])}. Leave it out, or train again."
            )
        # A step such as a month holds many instants, so rows are told apart by their steps.
        rows = _distinct(rows._replace(instants=positions).at(on_step & (positions >= 0)), self.layout, self.groups)
        positions, lengths, ends = rows.instants, old.lengths.copy(), old.lengths.copy()
        observed = ~np.isnan(rows.numbers[:, 0])
        np.maximum.at(lengths, rows.series, positions + 1)
        np.maximum.at(ends, rows.series[observed], positions[observed] + 1)
        panel = old.resized(lengths)
        numbers, points = np.column_stack([panel.values, panel.regressors]), panel.starts[rows.series] + positions
        numbers[points] = np.where(np.isnan(rows.numbers), numbers[points], rows.numbers)
        panel = replace(panel, values=numbers[:, 0].copy(), regressors=numbers[:, 1:].copy())
        return panel, ends


def _of_series(groups: Groups, series: int) -> str:
    return f" where {groups.label(series)}" if groups.types else ""


def gridded(rows: Rows, layout: Layout, groups: Groups) -> tuple[Grid, np.ndarray, Counts]:
    """The grid, not yet filled; which series keep no even step, whose values are put in a row; and notes."""
    given, rows = len(rows.series), _distinct(rows, layout, groups)
    notes = Counter(
        {("Merged ", f" rows into others of the same time, by {layout.aggregate}."): given - len(rows.series)}
    )
    starts = starts_of(np.bincount(rows.series))
    dated = layout.time.notation != "integer"
    if dated and (shifts := weekly_shifts(starts, rows.walls)).any():
        notes["Moved ", " rows of weekly series to their usual day of the week."] = int(np.count_nonzero(shifts))
        rows = rows._replace(instants=rows.instants + shifts, walls=rows.walls + shifts)
    if int(rows.instants.max()) - int(rows.instants.min()) >= 2**63 - 1:
        raise SqlmineError(f"the values of {shown(layout.time.name)} lie too far apart to be times. Correct them.")
    walls = rows.walls if layout.time.zone else None
    clocks, uneven = find_clocks(starts, rows.instants, walls, dated, layout.fill is not None)
    positions = clocks.positions(rows.series, rows.ticks(clocks))[0]
    positions = np.where(uneven[rows.series], np.arange(len(positions)) - starts[rows.series], positions)

    known = ~np.isnan(rows.numbers[:, 0])
    first = np.minimum.reduceat(np.where(known, positions, positions[starts[1:] - 1][rows.series]), starts[:-1])
    lengths = np.maximum.reduceat(np.where(known, positions, first[rows.series]), starts[:-1]) - first + 1
    positions -= first[rows.series]
    inside = (positions >= 0) & (positions < lengths[rows.series])
    notes["Skipped ", " rows without a value before a series' first value or after its last."] = (~inside).sum()
    starts = starts_of(lengths)
    numbers = np.full((starts[-1], rows.numbers.shape[1]), np.nan)
    numbers[(starts[rows.series] + positions)[inside]] = rows.numbers[inside]
    panel = Panel(numbers[:, 0].copy(), numbers[:, 1:].copy(), starts, clocks.periods())
    fate = "count as missing" if layout.fill is None else f"were filled with {shown(layout.fill)}"
    notes["", f" steps have no row or no value, and {fate}."] = (~panel.known).sum()
    clocks = clocks._replace(start=clocks.ticks(np.arange(len(first)), first))
    return Grid(layout, groups, clocks, panel), uneven, notes


def _distinct(rows: Rows, layout: Layout, groups: Groups) -> Rows:
    """In order, with one row for each series and time. Regressors are averaged."""
    strides = np.diff(rows.series)
    if ((strides > 0) | ((strides == 0) & (rows.instants[1:] > rows.instants[:-1]))).all():
        return rows
    ties = rows.numbers.T if layout.aggregate else ()  # so that sums do not depend on the order of rows
    rows = rows.at(np.lexsort((*ties, rows.instants, rows.series)))
    repeated = np.append(False, (np.diff(rows.series) == 0) & (np.diff(rows.instants) == 0))
    if not repeated.any():
        return rows
    if not layout.aggregate:
        raise SqlmineError(
            f"{shown(layout.time.name)} is repeated within a step, "
            f"first at {_place(rows, int(repeated.argmax()), layout, groups)}. "
            "Combine such rows by training with aggregate := 'sum' or 'avg', or tell their series apart with per."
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
