"""How a source's rows become series."""

import math
from collections.abc import Iterable
from functools import partial

import numpy as np
import pyarrow as pa

from sqlmine.data.arrow import decoded
from sqlmine.data.blocks import Blocks
from sqlmine.data.columns import Column, Columns, folded
from sqlmine.data.executor import Executor
from sqlmine.data.series.panel import HAND_POINTS, MAX_SERIES, require_room
from sqlmine.data.series.parsing import UNREADABLE, TimeSurvey, floats, has_time, integers, not_a_time, parsed_times
from sqlmine.data.series.times import Timeline
from sqlmine.errors import NO_ROWS, SqlmineError, listed, shown
from sqlmine.functions.intake import Intake
from sqlmine.functions.jobs import Feed
from sqlmine.functions.sources import relation, required, value_of
from sqlmine.functions.types import NO_COLUMN, is_storable
from sqlmine.model.groups import Groups, described
from sqlmine.model.series.grid import Grid, Layout
from sqlmine.model.series.placing import Counts, Rows, gridded, said
from sqlmine.options import Options
from sqlmine.sql import literal
from sqlmine.training.regrouping import Dealer, Part

type _Hand = tuple[Grid, np.ndarray, Counts]


class Reader:
    """Collects a source's times, numbers and groups."""

    _intake: Intake
    _time: Column
    _per: list[Column]
    _wired: list[str]
    _numbers: list[Column | None]

    def __init__(self, source: object, time: str, numbers: list[str], per: list[str], zone: str = "") -> None:
        """Wall clocks are read in `zone`, or in the session's."""
        self._names = time, numbers, per
        wall = f"timezone({literal(zone)}, TRY_CAST({value_of(time)} AS TIMESTAMPTZ))" if zone else value_of(time)
        fields = {"instant": value_of(time), "wall": wall} | {f"number{i}": value_of(n) for i, n in enumerate(numbers)}
        fields |= {f"key{i}": value_of(name) for i, name in enumerate(per)}
        # One expression cannot pick columns in several ways, so each field is first a column of its own.
        picked = ", ".join(f"{value} AS sqlmine_{name}" for name, value in fields.items())
        self.source = f"SELECT * EXCLUDE ({NO_COLUMN}), {picked} FROM {relation(source)}"
        self._row = "{" + ", ".join(f"{name}: sqlmine_{name}" for name in fields) + "}"

    def feed(self, executor: Executor) -> Feed:
        self._intake = Intake(executor)
        return self._intake.feed(Feed(self.source, self._row, self._bind, self._intake.add, ordered=False))

    def _find_numbers(self, whole: Columns, names: list[str]) -> list[Column | None]:
        return [required(whole, name, "regressors" if i else "value") for i, name in enumerate(names)]

    def _time_wire(self) -> dict[str, str]:
        if self._time.kind != "timestamp":
            return {"instant": "BIGINT" if self._time.kind == "integer" else "VARCHAR"}
        return (
            {"instant": "TIMESTAMPTZ", "wall": "TIMESTAMP"} if _has_zone(self._time.type) else {"instant": "TIMESTAMP"}
        )

    def _bind(self, picked: Columns, widened: Columns) -> dict[str, str]:
        whole = Columns(widened[: -len(picked)])
        time, numbers, per = self._names
        self._time, self._numbers = required(whole, time, "time"), self._find_numbers(whole, numbers)
        self._per = [required(whole, name, "per") for name in per]
        if self._time.kind not in ("timestamp", "integer", "number", "text"):
            raise not_a_time(self._time, f"is a {self._time.type}")
        wire = self._time_wire() | {f"key{i}": "VARCHAR" for i in range(len(per))}
        for i, column in enumerate(self._numbers):
            if column and column.kind not in ("boolean", "integer", "number", "text"):
                raise SqlmineError(f"{shown(column.name)} is a {column.type}, and must hold numbers. Cast it.")
            wire[f"number{i}"] = "VARCHAR" if column and column.kind == "text" else "DOUBLE"
        for column in self._per:
            if not is_storable(column.type):
                raise SqlmineError(
                    f"{shown(column.name)} is a {column.type}, which cannot be stored. Cast it to VARCHAR."
                )
        self._wired = list(wire)
        return wire

    def _timed(self, blocks: Blocks, executor: Executor, new: bool = False) -> tuple[Blocks, TimeSurvey]:
        """The rows that have a time, and what those are like. Unless they are `new`, a model says what they mean."""
        times = blocks.reduce(partial(TimeSurvey.of, self._time, new), TimeSurvey.merged, executor, ["instant"])
        if not times.types:
            raise SqlmineError(f"{shown(self._time.name)} is NULL in every row. Check the column that time names.")
        if len(times.types) > 1 and pa.int64() in times.types:
            raise not_a_time(self._time, UNREADABLE)
        if times.lacking:
            blocks = blocks.where(partial(has_time, self._time), executor, ["instant"])
        return blocks, times

    def _whole(self, blocks: Blocks) -> pa.StructArray:
        """This uses `blocks` up."""
        columns = [pa.concat_arrays([*map(decoded, blocks.column(name))]) for name in self._wired]
        blocks.release()
        return pa.StructArray.from_arrays(columns, self._wired)

    @property
    def _keys(self) -> list[str]:
        return [f"key{i}" for i in range(len(self._per))]


class NewSeries(Reader):
    """Finds the series in a source, and their clocks."""

    def __init__(self, function: str, source: object, options: Options) -> None:
        for name in ("time", "value"):
            if options[name] is None:
                raise SqlmineError(f"{function} needs the column of {name}s. Add {name} := 'its name'.")
        numbers, per = [options["value"], *(options.get("regressors") or [])], options["per"] or []
        names = [folded(name) for name in [options["time"], *numbers, *per]]
        if repeated := sorted({name for name in names if names.count(name) > 1}):
            raise SqlmineError(
                f"{listed(repeated)} is named twice among time, value, per and regressors. Name it once."
            )
        super().__init__(source, options["time"], numbers, per)
        self._options = options

    def grid(self, executor: Executor) -> tuple[Grid, np.ndarray, list[str]]:
        """As `gridded` gives it. Many series are laid out some at a time, so only their values need fit in memory."""
        if not (blocks := self._intake.blocks()).rows:
            raise SqlmineError(NO_ROWS)
        blocks, times = self._timed(blocks, executor, new=True)
        types, advice = {column.name: column.type for column in self._per}, "Train on some of them at a time."
        groups, sizes = Groups.among(types, blocks, self._keys, MAX_SERIES, advice, executor)
        if not self._options["aggregate"]:
            require_room(sizes)
        value, *regressors = (column.name for column in self._numbers if column)
        layout = Layout(
            times.timeline(self._time), value, regressors, self._options["aggregate"], self._options["fill"]
        )
        hands, points = [], 0
        for hand in self._hands(blocks, layout, groups, sizes, executor):
            require_room(hand[0].panel.lengths, points)  # gaps may make far more steps than there are rows
            hands.append(hand)
            points += len(hand[0].panel.values)
        grids, uneven, counts = zip(*hands, strict=True)
        grid = Grid.joined(groups, grids)
        if np.isnan(np.fmax.reduce(grid.panel.values)):
            raise SqlmineError(f"{shown(value)} is NULL in every row. Check the column that value names.")
        untimed = Counts({("Skipped ", f" rows where {shown(self._time.name)} is NULL."): times.lacking})
        return grid, np.concatenate(uneven), said(sum(counts, untimed))

    def _hands(
        self, blocks: Blocks, layout: Layout, groups: Groups, sizes: np.ndarray, executor: Executor
    ) -> Iterable[_Hand]:
        if len(groups) == 1:  # there is nothing to deal
            one = np.zeros(blocks.rows, np.uint8)
            return [gridded(_rows(self._time, self._numbers, layout.time, self._whole(blocks), one), layout, groups)]
        dealer = Dealer(groups, sizes, self._keys, math.ceil(blocks.rows / math.ceil(blocks.rows / HAND_POINTS)))
        return dealer.deal(blocks, HAND_POINTS, partial(_laid_out, self._time, self._numbers, layout, groups), executor)


class NewerRows(Reader):
    """Reads more rows of a model's series. They may bring values, regressors or both."""

    def __init__(self, source: object, grid: Grid) -> None:
        layout, self._grid = grid.layout, grid
        super().__init__(
            source, layout.time.name, [layout.value, *layout.regressors], [*grid.groups.types], layout.time.zone
        )

    def _find_numbers(self, whole: Columns, names: list[str]) -> list[Column | None]:
        if len(names) > 1 and not whole.find(names[0]):
            return [None, *(required(whole, name, "regressors") for name in names[1:])]
        return super()._find_numbers(whole, names)

    def _time_wire(self) -> dict[str, str]:
        if self._grid.layout.time.zone and self._time.kind in ("timestamp", "text"):
            return {"instant": "TIMESTAMPTZ", "wall": "TIMESTAMP"}
        return {"instant": "TIMESTAMP"} if self._time.kind == "timestamp" else super()._time_wire()

    def rows(self, executor: Executor) -> Rows:
        time, groups = self._grid.layout.time, self._grid.groups
        if not (blocks := self._intake.blocks()).rows:  # nothing is new
            none = np.zeros(0, np.int64)
            return Rows(none, none, none, np.zeros((0, len(self._numbers))))
        blocks, times = self._timed(blocks, executor)
        if (times.type == pa.int64()) == (time.notation in ("date", "timestamp")):
            raise SqlmineError(
                f"{shown(time.name)} is a {self._time.type}, but was a {time.type} in training. Cast it."
            )
        whole = self._whole(blocks)
        series = groups.find(keys := [*map(whole.field, self._keys)], len(whole))
        if series.min() < 0:
            label = described(groups.types, [key[int(series.argmin())].as_py() for key in keys])
            raise SqlmineError(f"the model has no series {label}. Leave its rows out of the source, or retrain.")
        return _rows(self._time, self._numbers, time, whole, series)


def _laid_out(
    time: Column,
    numbers: list[Column | None],
    layout: Layout,
    groups: Groups,
    hand: slice,
    parts: Iterable[Part],
    _: Executor,
) -> _Hand:
    batches, series = zip(*parts, strict=True)
    rows = _rows(time, numbers, layout.time, pa.concat_arrays(batches), np.concatenate(series) - int(hand.start))
    return gridded(rows, layout, groups.part(hand))


def _rows(time: Column, numbers: list[Column | None], line: Timeline, rows: pa.StructArray, series: np.ndarray) -> Rows:
    instants = line.ticks(integers(parsed_times(rows.field("instant"), time)))
    walls = integers(rows.field("wall")) if line.zone else instants
    columns = [floats(rows.field(f"number{i}"), column) for i, column in enumerate(numbers)]
    return Rows(series, instants, walls, np.column_stack(columns))


def _has_zone(sql_type: str) -> bool:
    return "TZ" in sql_type or "ZONE" in sql_type
