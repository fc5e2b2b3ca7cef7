"""From rows in any order to series on an even grid."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from sqlmine.data.series.clocks import STEPS, Clocks, find_clocks, weekly_shifts
from sqlmine.data.series.panel import MAX_STEPS, Panel, require_room, starts_of
from sqlmine.errors import SqlmineError, shown
from sqlmine.model.groups import Groups
from sqlmine.model.series.grid import Grid, Layout, of_series

Counts = Counter[tuple[str, str]]  # notes that add up over series: the words before each number, and after it


def said(counts: Counts) -> list[str]:
    return [f"{before}{count}{after}" for (before, after), count in counts.items() if count]


class Rows(NamedTuple):
    series: np.ndarray  # may be narrow and unsigned
    instants: np.ndarray
    walls: np.ndarray  # the instants as their time zone's clocks show them
    numbers: np.ndarray  # [rows, value and regressors]

    def at(self, index: np.ndarray) -> Rows:
        instants = self.instants[index]
        walls = instants if self.walls is self.instants else self.walls[index]
        return Rows(self.series[index], instants, walls, self.numbers[index])

    def ticks(self, clocks: Clocks) -> np.ndarray:
        return np.where(clocks.local[self.series], self.walls, self.instants)


def gridded(rows: Rows, layout: Layout, groups: Groups) -> tuple[Grid, np.ndarray, Counts]:
    """The grid, not yet filled; which series keep no even step, whose values are put in a row; and notes."""
    given, rows = len(rows.series), _distinct(rows, layout, groups)
    notes = Counter(
        {("Merged ", f" rows into others of the same time, by {layout.aggregate}."): given - len(rows.series)}
    )
    starts = np.concatenate([[0], np.flatnonzero(rows.series[1:] != rows.series[:-1]) + 1, [len(rows.series)]])
    dated = layout.time.notation != "integer"
    if dated and (shifts := weekly_shifts(starts, rows.walls)).any():
        notes["Moved ", " rows of weekly series to their usual day of the week."] = int(np.count_nonzero(shifts))
        rows = rows._replace(instants=rows.instants + shifts, walls=rows.walls + shifts)
    if int(rows.instants.max()) - int(rows.instants.min()) >= 2**63 - 1:
        raise SqlmineError(f"the values of {shown(layout.time.name)} lie too far apart to be times. Correct them.")
    walls = rows.walls if layout.time.zone else None
    clocks, uneven = find_clocks(starts, rows.instants, walls, dated, layout.fill is not None)
    first, inside, panel = _placed(rows, starts, clocks, uneven)
    notes["Skipped ", " rows without a value before a series' first value or after its last."] = (
        len(rows.series) - inside
    )
    fate = "count as missing" if layout.fill is None else f"were filled with {shown(layout.fill)}"
    notes["", f" steps have no row or no value, and {fate}."] = np.isnan(panel.values).sum()
    clocks = clocks._replace(start=clocks.ticks(np.arange(len(first)), first))
    return Grid(layout, groups, clocks, panel), uneven, notes


def _placed(rows: Rows, starts: np.ndarray, clocks: Clocks, uneven: np.ndarray) -> tuple[np.ndarray, int, Panel]:
    """The step of each series' first value, how many rows lie from there to its last, and the panel."""
    known, lasts, lengths = ~np.isnan(rows.numbers[:, 0]), starts[1:] - 1, np.diff(starts)
    last = np.where(uneven, lengths - 1, clocks.positions(rows.series[lasts], rows.at(lasts).ticks(clocks))[0])
    if known.all() and np.array_equal(last + 1, lengths):  # every step has its row
        require_room(lengths)
        first, count, numbers = np.zeros_like(last), len(known), rows.numbers
    else:
        positions = clocks.positions(rows.series, rows.ticks(clocks))[0]
        if uneven.any():
            positions = np.where(uneven[rows.series], np.arange(len(positions)) - starts[rows.series], positions)
        first = np.minimum.reduceat(np.where(known, positions, last[rows.series]), starts[:-1])
        lengths = np.maximum.reduceat(np.where(known, positions, first[rows.series]), starts[:-1]) - first + 1
        require_room(lengths)
        positions -= first[rows.series]
        inside, starts = (positions >= 0) & (positions < lengths[rows.series]), starts_of(lengths)
        count, numbers = int(inside.sum()), np.full((starts[-1], rows.numbers.shape[1]), np.nan)
        numbers[(starts[rows.series] + positions)[inside]] = rows.numbers[inside]
    return first, count, Panel(*_apart(numbers), starts, clocks.periods())


def _apart(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The values and the regressors."""
    return np.ascontiguousarray(numbers[:, 0]), numbers[:, 1:].copy()


def updated(grid: Grid, rows: Rows) -> tuple[Panel, np.ndarray]:
    """The series with more rows, not yet filled; and their lengths up to the last known value."""
    old, ticks = grid.panel, rows.ticks(grid.clocks)
    reach = (ticks.astype(np.float64) - grid.clocks.start[rows.series]) / grid.clocks.step[rows.series]
    reach *= grid.clocks.unit[rows.series] == STEPS  # only integers can lie so far apart as to overflow
    if len(far := np.flatnonzero(reach > MAX_STEPS)):
        raise SqlmineError(
            f"the source has a row at {_place(rows, far[0], grid.layout, grid.groups)}, more than "
            f"{MAX_STEPS:,} steps after the series' start. Correct it, or leave it out."
        )
    rows = rows.at(reach >= -MAX_STEPS)
    positions, on_step = grid.clocks.positions(rows.series, rows.ticks(grid.clocks))
    if len(astray := np.flatnonzero(~on_step & (positions >= old.lengths[rows.series] - 1))):
        raise SqlmineError(
            f"the source has a row at {_place(rows, astray[0], grid.layout, grid.groups)}, which is off the "
            f"frequency {shown(grid.clocks.frequencies()[rows.series[astray[0]]])}. Leave it out, or train again."
        )
    # A step such as a month holds many instants, so rows are told apart by their steps.
    rows = _distinct(rows._replace(instants=positions).at(on_step & (positions >= 0)), grid.layout, grid.groups)
    positions, lengths, ends = rows.instants, old.lengths.copy(), old.lengths.copy()
    observed = ~np.isnan(rows.numbers[:, 0])
    np.maximum.at(lengths, rows.series, positions + 1)
    np.maximum.at(ends, rows.series[observed], positions[observed] + 1)
    require_room(lengths)
    panel = old.resized(lengths)
    numbers, points = np.column_stack([panel.values, panel.regressors]), panel.starts[rows.series] + positions
    numbers[points] = np.where(np.isnan(rows.numbers), numbers[points], rows.numbers)
    return Panel(*_apart(numbers), panel.starts, panel.periods), ends


def _distinct(rows: Rows, layout: Layout, groups: Groups) -> Rows:
    """In order, with one row for each series and time. Regressors are averaged."""
    before, after = rows.series[:-1], rows.series[1:]
    if ((after > before) | ((after == before) & (rows.instants[1:] > rows.instants[:-1]))).all():
        return rows
    rows = rows.at(_order(rows, layout))
    repeated = np.append(False, (rows.series[1:] == rows.series[:-1]) & (rows.instants[1:] == rows.instants[:-1]))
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


def _order(rows: Rows, layout: Layout) -> np.ndarray:
    if layout.aggregate:  # by the numbers too, so that sums do not depend on the order of rows
        return np.lexsort((*rows.numbers.T, rows.instants, rows.series))
    # Unlike lexsort, this takes little time over the ordered runs that several threads make of ordered rows.
    order = np.argsort(rows.instants, kind="stable")
    if not rows.series.any():
        return order
    series = rows.series[order].astype(np.min_scalar_type(rows.series.max()))  # which sorts by radix, up to 16 bits
    return order[np.argsort(series, kind="stable")]


def _place(rows: Rows, row: int, layout: Layout, groups: Groups) -> str:
    time = layout.time.texts(rows.walls[[row]], np.ones(1, bool))[0].as_py()
    return time + of_series(groups, rows.series[row])
