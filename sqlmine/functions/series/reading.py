"""How a source's rows become series."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sqlmine.data import text
from sqlmine.data.arrow import plain
from sqlmine.data.columns import Column, Columns, folded
from sqlmine.data.series.times import Notation, Timeline, notation_of
from sqlmine.errors import SqlmineError, listed, shown
from sqlmine.functions.jobs import Feed
from sqlmine.functions.sources import relation, required, value_of
from sqlmine.functions.types import NO_COLUMN, is_storable
from sqlmine.model.groups import Groups, described
from sqlmine.model.series.grid import Grid, Layout, Rows, gridded
from sqlmine.options import Options
from sqlmine.sql import literal

_NEVER = 2**62  # DuckDB's infinite timestamps lie beyond this
_FROM_TEXT = {"BIGINT": pa.int64(), "DATE": pa.date32(), "TIMESTAMP": pa.timestamp("us")}


class _Reader:
    """Collects a source's times, numbers and groups."""

    _time: Column
    _per: list[Column]
    _numbers: list[Column | None]

    def __init__(self, source: object, time: str, numbers: list[str], per: list[str], zone: str = "") -> None:
        """Wall clocks are read in `zone`, or in the session's."""
        self._names, self._batches = (time, numbers, per), list[pa.StructArray]()
        wall = f"timezone({literal(zone)}, TRY_CAST({value_of(time)} AS TIMESTAMPTZ))" if zone else value_of(time)
        fields = {"instant": value_of(time), "wall": wall} | {f"number{i}": value_of(n) for i, n in enumerate(numbers)}
        fields |= {f"key{i}": value_of(name) for i, name in enumerate(per)}
        # One expression cannot pick columns in several ways, so each field is first a column of its own.
        picked = ", ".join(f"{value} AS sqlmine_{name}" for name, value in fields.items())
        widened = f"SELECT * EXCLUDE ({NO_COLUMN}), {picked} FROM {relation(source)}"
        row = "{" + ", ".join(f"{name}: sqlmine_{name}" for name in fields) + "}"
        self.feed = Feed(widened, row, self._bind, lambda _, batch: self._batches.append(batch), ordered=False)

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
        return wire

    def _collected(self) -> tuple[pa.Table, int]:
        """The rows that have a time, and how many have none."""
        batches, self._batches = self._batches, []
        if not batches:
            raise SqlmineError("the source has no rows. Check its name and its WHERE clause.")
        rows = pa.concat_arrays(batches)
        columns = {field.name: plain(rows.field(field.name)) for field in rows.type}
        if columns["instant"].type == pa.string():
            columns["instant"] = _parsed_times(columns["instant"], self._time)
        times = columns["instant"]
        timed = (
            times.is_valid()
            if times.type in (pa.int64(), pa.date32())
            else pc.less(pc.abs(times.cast(pa.int64())), _NEVER)
        )
        table = pa.table(columns).filter(timed)
        if not len(table):
            raise SqlmineError(f"{shown(self._time.name)} is NULL in every row. Check the column that time names.")
        return table, len(rows) - len(table)

    def _keys(self, table: pa.Table) -> list[pa.Array]:
        return [table[f"key{i}"].combine_chunks() for i in range(len(self._per))]

    def _rows(self, table: pa.Table, series: np.ndarray, time: Timeline) -> Rows:
        instants = time.ticks(_integers(table["instant"]))
        walls = _integers(table["wall"]) if time.zone else instants
        numbers = [_floats(table[f"number{i}"].combine_chunks(), column) for i, column in enumerate(self._numbers)]
        return Rows(series, instants, walls, np.column_stack(numbers))


class NewSeries(_Reader):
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

    def grid(self, note: Callable[[str], None] = lambda _: None) -> tuple[Grid, np.ndarray]:
        """As `gridded` gives it."""
        table, untimed = self._collected()
        if untimed:
            note(f"Skipped {untimed} rows where {shown(self._time.name)} is NULL.")
        groups, series = Groups.of({column.name: column.type for column in self._per}, self._keys(table), len(table))
        value, *regressors = (column.name for column in self._numbers if column)
        layout = Layout(
            self._timeline(table["instant"]), value, regressors, self._options["aggregate"], self._options["fill"]
        )
        rows = self._rows(table, series, layout.time)
        if np.isnan(rows.numbers[:, 0]).all():
            raise SqlmineError(f"{shown(value)} is NULL in every row. Check the column that value names.")
        return gridded(rows, layout, groups, note)

    def _timeline(self, times: pa.ChunkedArray) -> Timeline:
        name, sql_type, kind = self._time
        if kind == "text":
            sql_type = next(each for each, arrow_type in _FROM_TEXT.items() if arrow_type == times.type)
        dated: Notation = "date" if sql_type == "DATE" else "timestamp"
        notation = notation_of(_integers(times)) if times.type == pa.int64() else dated
        return Timeline(name, sql_type, notation, getattr(times.type, "tz", None) or "")


class NewerRows(_Reader):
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

    def rows(self) -> Rows:
        time, groups = self._grid.layout.time, self._grid.groups
        if not self._batches:  # nothing is new
            none = np.zeros(0, np.int64)
            return Rows(none, none, none, np.zeros((0, len(self._numbers))))
        table, _ = self._collected()
        if (table["instant"].type == pa.int64()) == (time.notation in ("date", "timestamp")):
            raise SqlmineError(
                f"{shown(time.name)} is a {self._time.type}, but was a {time.type} in training. Cast it."
            )
        series = groups.find(keys := self._keys(table), len(table))
        if series.min() < 0:
            label = described(groups.types, [key[int(series.argmin())].as_py() for key in keys])
            raise SqlmineError(f"the model has no series {label}. Leave its rows out of the source, or retrain.")
        return self._rows(table, series, time)


def _has_zone(sql_type: str) -> bool:
    return "TZ" in sql_type or "ZONE" in sql_type


def _not_a_time(column: Column, fault: str) -> SqlmineError:
    return SqlmineError(f"{shown(column.name)} {fault}, and time must be a DATE, a TIMESTAMP or an integer. Cast it.")


def _parsed_times(texts: pa.Array, column: Column) -> pa.Array:
    texts = pc.replace_substring_regex(text.trimmed(texts), r"^(-?\d+)\.0*$", r"\1")
    texts = pc.if_else(pc.equal(texts, ""), None, texts)
    for arrow_type in _FROM_TEXT.values():
        try:
            return texts.cast(arrow_type)
        except pa.ArrowInvalid:
            continue
    raise _not_a_time(column, "holds values that are neither whole numbers nor ISO dates")


def _integers(times: pa.ChunkedArray) -> np.ndarray:
    return (times.cast(pa.timestamp("us")) if times.type == pa.date32() else times).cast(pa.int64()).to_numpy()


def _floats(values: pa.Array, column: Column | None) -> np.ndarray:
    if column and column.kind == "text":
        numbers, stray = text.parse(values, "number")
        if stray.any():
            raise SqlmineError(
                f"{shown(column.name)} holds {shown(values[int(stray.argmax())])}, which is no number. Correct it."
            )
        return numbers
    numbers = values.to_numpy(zero_copy_only=False)
    return np.where(np.isinf(numbers), np.nan, numbers)
