"""How a source's rows become series."""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sqlmine.data import notation, text
from sqlmine.data.arrow import decoded, spelled
from sqlmine.data.blocks import Blocks
from sqlmine.data.columns import Column, Columns, folded
from sqlmine.data.executor import Executor
from sqlmine.data.series.panel import HAND_POINTS, MAX_SERIES
from sqlmine.data.series.times import Notation, Timeline, are_serial_days, notation_of
from sqlmine.errors import NO_ROWS, SqlmineError, listed, shown
from sqlmine.functions.intake import Intake
from sqlmine.functions.jobs import Feed
from sqlmine.functions.sources import relation, required, value_of
from sqlmine.functions.types import NO_COLUMN, is_storable
from sqlmine.model.groups import Groups, described
from sqlmine.model.series.grid import Counts, Grid, Layout, Rows, gridded, said
from sqlmine.options import Options
from sqlmine.sql import literal, quoted
from sqlmine.training.regrouping import Dealer, Part

_NEVER = 2**62  # DuckDB's infinite timestamps lie beyond this
_FROM_TEXT = {"BIGINT": pa.int64(), "DATE": pa.date32(), "TIMESTAMP": pa.timestamp("us")}
_UNREADABLE = "holds values that are neither whole numbers nor ISO dates"


class _Times(NamedTuple):
    """What some rows' times are like."""

    lacking: int
    types: set[pa.DataType]  # text may be read differently from block to block
    notations: set[Notation]  # likewise integers

    @classmethod
    def of(cls, column: Column, new: bool, rows: pa.StructArray, _: int) -> "_Times":
        times = _parsed_times(rows.field("instant"), column)
        if not len(times := times.filter(_known(times))):
            return cls(len(rows), set(), set())
        if new and times.type == pa.int64() and are_serial_days(column.name, _integers(times)):
            raise SqlmineError(
                f"{shown(column.name)} holds {times[0]} and the like, which is how spreadsheets number days. "
                f"Replace the column in the source by DATE '1899-12-30' + {quoted(column.name)}::INTEGER."
            )
        notations = {notation_of(_integers(times))} if times.type == pa.int64() else set()
        return cls(len(rows) - len(times), {times.type}, notations)

    def merged(self, other: "_Times") -> "_Times":
        return _Times(self.lacking + other.lacking, self.types | other.types, self.notations | other.notations)

    @property
    def type(self) -> pa.DataType:
        return max(self.types, key=lambda kind: kind.bit_width)

    @property
    def notation(self) -> Notation:
        return min(self.notations) if len(self.notations) == 1 else "integer"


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
            raise _not_a_time(self._time, f"is a {self._time.type}")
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

    def _timed(self, blocks: Blocks, executor: Executor, new: bool = False) -> tuple[Blocks, _Times]:
        """The rows that have a time, and what those are like. Unless they are `new`, a model says what they mean."""
        times = blocks.reduce(partial(_Times.of, self._time, new), _Times.merged, executor, ["instant"])
        if not times.types:
            raise SqlmineError(f"{shown(self._time.name)} is NULL in every row. Check the column that time names.")
        if len(times.types) > 1 and pa.int64() in times.types:
            raise _not_a_time(self._time, _UNREADABLE)
        if times.lacking:
            blocks = blocks.where(partial(_has_time, self._time), executor, ["instant"])
        return blocks, times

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
        value, *regressors = (column.name for column in self._numbers if column)
        layout = Layout(self._timeline(times), value, regressors, self._options["aggregate"], self._options["fill"])
        dealer = Dealer(groups, sizes, self._keys, math.ceil(blocks.rows / math.ceil(blocks.rows / HAND_POINTS)))
        lay_out = partial(_laid_out, self._time, self._numbers, layout, groups)
        grids, uneven, counts = zip(*dealer.deal(blocks, HAND_POINTS, lay_out, executor), strict=True)
        grid = Grid.joined(groups, grids)
        if np.isnan(np.fmax.reduce(grid.panel.values)):
            raise SqlmineError(f"{shown(value)} is NULL in every row. Check the column that value names.")
        untimed = Counts({("Skipped ", f" rows where {shown(self._time.name)} is NULL."): times.lacking})
        return grid, np.concatenate(uneven), said(sum(counts, untimed))

    def _timeline(self, times: _Times) -> Timeline:
        name, sql_type, kind = self._time
        if kind == "text":
            sql_type = next(each for each, arrow_type in _FROM_TEXT.items() if arrow_type == times.type)
        dated: Notation = "date" if sql_type == "DATE" else "timestamp"
        written = times.notation if times.type == pa.int64() else dated
        return Timeline(name, sql_type, written, getattr(times.type, "tz", None) or "")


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
        table = pa.table({name: pa.concat_arrays([*map(decoded, blocks.column(name))]) for name in self._wired})
        series = groups.find(keys := [table[key].combine_chunks() for key in self._keys], len(table))
        if series.min() < 0:
            label = described(groups.types, [key[int(series.argmin())].as_py() for key in keys])
            raise SqlmineError(f"the model has no series {label}. Leave its rows out of the source, or retrain.")
        return _rows(self._time, self._numbers, time, table, series)


def _laid_out(
    time: Column,
    numbers: list[Column | None],
    layout: Layout,
    groups: Groups,
    hand: slice,
    parts: Iterable[Part],
    _: Executor,
) -> tuple[Grid, np.ndarray, Counts]:
    batches, series = zip(*parts, strict=True)
    table = pa.Table.from_struct_array(pa.concat_arrays(batches))
    rows = _rows(time, numbers, layout.time, table, np.concatenate(series, dtype=np.int64) - hand.start)
    grid, uneven, counts = gridded(rows, layout, groups.part(hand))
    return replace(grid, panel=replace(grid.panel)), uneven, counts  # without what the panel has cached


def _rows(time: Column, numbers: list[Column | None], line: Timeline, table: pa.Table, series: np.ndarray) -> Rows:
    instants = line.ticks(_integers(_parsed_times(table["instant"].combine_chunks(), time)))
    walls = _integers(table["wall"]) if line.zone else instants
    columns = [_floats(table[f"number{i}"].combine_chunks(), column) for i, column in enumerate(numbers)]
    return Rows(series, instants, walls, np.column_stack(columns))


def _has_time(column: Column, rows: pa.StructArray, _: int) -> np.ndarray:
    return _known(_parsed_times(rows.field("instant"), column))


def _known(times: pa.Array) -> np.ndarray:
    if times.type in (pa.int64(), pa.date32()):
        return times.is_valid().to_numpy(zero_copy_only=False)
    return np.abs(times.cast(pa.int64()).fill_null(_NEVER).to_numpy()) < _NEVER


def _has_zone(sql_type: str) -> bool:
    return "TZ" in sql_type or "ZONE" in sql_type


def _not_a_time(column: Column, fault: str) -> SqlmineError:
    return SqlmineError(f"{shown(column.name)} {fault}, and time must be a DATE, a TIMESTAMP or an integer. Cast it.")


def _parsed_times(texts: pa.Array, column: Column) -> pa.Array:
    if (texts := decoded(texts)).type != pa.string():
        return texts
    spellings, positions = spelled(texts)
    words = text.lowered(spellings)
    times = pc.replace_substring_regex(text.trimmed(spellings), r"^(-?\d+)\.0*$", r"\1")
    times = pc.if_else(text.means_unknown(words), None, times)
    for arrow_type in _FROM_TEXT.values():
        try:
            return times.cast(arrow_type).take(positions)
        except pa.ArrowInvalid:
            continue
    if (dates := notation.is_local(words, "timestamp") | text.matches(words, notation.MONTH)).any():
        raise notation.unreadable(column.name, spellings, dates, "timestamp")
    notation.refuse_local(column.name, spellings, "number")
    whole, dated = text.matches(times, r"^-?\d+$"), ~np.isnan(text.parse(times, "timestamp")[0])
    if len(odd := times.filter(~whole & ~dated).drop_null()):
        raise _not_a_time(column, f"holds {shown(odd[0])}")
    both = [times[int(rows.argmax())] for rows in (whole, dated) if rows.any()]
    raise _not_a_time(column, f"holds both {' and '.join(map(shown, both))}" if len(both) > 1 else _UNREADABLE)


def _integers(times: pa.ChunkedArray) -> np.ndarray:
    return (times.cast(pa.timestamp("us")) if times.type == pa.date32() else times).cast(pa.int64()).to_numpy()


def _floats(values: pa.Array, column: Column | None) -> np.ndarray:
    if column and column.kind == "text":
        numbers, stray = text.parse(values, "number")
        if stray.any():
            notation.refuse_local(column.name, spelled(values)[0], "number")
            raise SqlmineError(
                f"{shown(column.name)} holds {shown(values[int(stray.argmax())])}, which is no number. Correct it."
            )
        return numbers
    numbers = values.to_numpy(zero_copy_only=False)
    return np.where(np.isinf(numbers), np.nan, numbers)
