"""A model of series into tables and out of them."""

import re
from typing import get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sqlmine.data.series.clocks import MONTH_END, STEPS, UNITS, Clocks
from sqlmine.data.series.panel import Panel, starts_of
from sqlmine.data.series.times import Notation, Timeline
from sqlmine.errors import DamagedError, SqlmineError, shown
from sqlmine.forms import form_class
from sqlmine.forms.forecaster import Forecaster
from sqlmine.forms.stored import StoredRows, Tables
from sqlmine.learners.series import AGGREGATES, FILL, MAX_PERIOD
from sqlmine.model.groups import Groups
from sqlmine.model.series.grid import Grid, Layout
from sqlmine.model.series.tables import SERIES, SERIES_LAYOUTS

# Why a series was not fitted, as a note words it.
FAULTS = {
    "empty": "no values",
    "too_short": "too few values for the model",
    "constant": "a constant value",
    "irregular": "no even step (round their times, and aggregate)",
    "not_positive": "a value of 0 or less, and so no logarithm",
    "failed": "a fit that failed",
}
_CRITERIA = ("log_likelihood", "aic", "bic")
_LISTS = ("observations", "regressors")


def write(grid: Grid, statuses: np.ndarray, holdouts: np.ndarray, logged: bool, criteria: np.ndarray) -> Tables:
    layout, panel = grid.layout, grid.panel
    header = dict(zip(("time_column", "time_type", "notation", "time_zone"), layout.time, strict=True)) | {
        "value_column": layout.value,
        "aggregate": layout.aggregate or "",
        "fill": "" if layout.fill is None else str(layout.fill),
        "regressors": layout.regressors,
        "logged": logged,
    }
    series = SERIES.of(
        series=np.arange(len(panel)),
        status=pa.array(statuses, pa.string()),
        **grid.clocks._asdict() | {"unit": pa.array(UNITS).take(grid.clocks.unit)},
        period=panel.periods,
        holdout=holdouts,
        **{name: pa.array(values, from_pandas=True) for name, values in zip(_CRITERIA, criteria.T, strict=True)},
        observations=_lists(panel.starts, panel.values),
        regressors=_lists(panel.starts * len(layout.regressors), panel.regressors.ravel()),
    )
    return grid.groups.to_tables() | SERIES_LAYOUTS.of(**{name: [value] for name, value in header.items()}) | series


def read(tables: Tables) -> tuple[Grid, np.ndarray, np.ndarray, bool, np.ndarray]:
    """What `write` was given."""
    header, groups = SERIES_LAYOUTS.read(tables), Groups.from_tables(tables)
    layout, rows = _layout(header), _in_order(tables[SERIES.name])
    stored = StoredRows(SERIES.name, rows).counted("series", len(groups))
    units = pc.index_in(stored.array("unit"), pa.array(UNITS)).fill_null(-1).to_numpy()
    stored.require((units >= 0) & ((units == STEPS) == (layout.time.notation == "integer")), "unit")
    clocks = Clocks(units, *map(stored.numbers, Clocks._fields[1:]))
    stored.require(clocks.step > 0, "step")
    stored.require((clocks.day >= 0) & (clocks.day <= MONTH_END), "day")
    (values, lengths), (regressors, cells) = (_items(rows, stored, name) for name in _LISTS)
    stored.require(lengths > 0, "observations")
    stored.require(cells == lengths * len(layout.regressors), "regressors")
    periods, holdouts = stored.numbers("period").astype(np.int64), stored.numbers("holdout").astype(np.int64)
    stored.require((periods > 0) & (periods <= MAX_PERIOD), "period")
    stored.require((holdouts >= 0) & (holdouts < lengths), "holdout")
    panel = Panel(values, regressors.reshape(len(values), len(layout.regressors)), starts_of(lengths), periods)
    criteria = np.column_stack([rows[name].to_numpy() for name in _CRITERIA])
    statuses = np.array(stored.values("status", {"ok", *FAULTS}), object)
    return Grid(layout, groups, clocks, panel), statuses, holdouts, header.only("logged"), criteria


def read_form(tables: Tables, name: str, grid: Grid, fitted: np.ndarray) -> Forecaster:
    if not issubclass(kind := form_class(name), Forecaster):
        raise DamagedError(f"a model of series cannot have the form {shown(name)}")
    rows = _in_order(tables[kind.table.name]).combine_chunks()
    stored, form = StoredRows(kind.table.name, rows), kind(rows)
    stored.require(np.array_equal(stored.numbers("series"), np.flatnonzero(fitted)), "series")
    if fitted.any():
        for column, arrow_type in kind.table.columns.items():
            if column != "std_errors":
                (stored.lists if pa.types.is_list(arrow_type) else stored.numbers)(column)
        form.validate(stored, grid.panel.where(fitted))
        terms = ~np.isnan(form.terms(grid.layout.regressors).estimates)
        stored.require(_items(rows, stored, "std_errors")[1] == terms.sum(axis=1), "std_errors")
    return form


def _layout(header: StoredRows) -> Layout:
    notation, zone, regressors = (
        header.only("notation", get_args(Notation)),
        header.only("time_zone"),
        header.only("regressors"),
    )
    header.require(re.fullmatch(r"[\w/+:-]*", zone) is not None, "time_zone")
    header.require(all(name and "\0" not in name for name in regressors), "regressors")
    try:
        fill = FILL.check(text) if (text := header.only("fill")) else None
    except SqlmineError as error:
        raise DamagedError(f"{SERIES_LAYOUTS.name}.fill has an impossible value") from error
    [time_column], [value_column] = map(header.names, ["time_column", "value_column"])
    time = Timeline(time_column, header.only("time_type"), notation, zone)
    return Layout(time, value_column, regressors, header.only("aggregate", ["", *AGGREGATES]) or None, fill)


def _lists(starts: np.ndarray, items: np.ndarray) -> pa.Array:
    return pa.ListArray.from_arrays(starts, pa.array(items, from_pandas=True))


def _in_order(rows: pa.Table) -> pa.Table:
    """Sorting would copy all values twice, and they are mostly in order already."""
    return rows if (np.diff(rows["series"].to_numpy()) > 0).all() else rows.sort_by("series")


def _items(rows: pa.Table, stored: StoredRows, column: str) -> tuple[np.ndarray, np.ndarray]:
    """A list column's items, with NaN for NULL, and each row's number of them. They are copied only once."""
    lists = rows[column]
    stored.require(lists.null_count == 0, column)
    items = np.concatenate([chunk.flatten().to_numpy(zero_copy_only=False) for chunk in lists.chunks])
    stored.require(not np.isinf(items).any(), column)
    return items, pc.list_value_length(lists).to_numpy().astype(np.int64)
