"""predict and its relatives."""

import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sqlmine.data.columns import Columns
from sqlmine.errors import SqlmineError, listed, shown
from sqlmine.functions.matching import Batch, Match
from sqlmine.functions.outputs import OUTPUTS, Output, Request
from sqlmine.functions.phrases import labels_of, scored
from sqlmine.functions.scalars import MATCHING
from sqlmine.functions.session import Statement
from sqlmine.functions.sources import relation, row_of
from sqlmine.functions.types import NO_COLUMN, checked_type, columns_of, merged_wires
from sqlmine.functions.validation.intervals import intervals
from sqlmine.model.grouped import GroupedModel
from sqlmine.model.head import NO_CLASS
from sqlmine.model.model import Model
from sqlmine.options import checked, with_defaults
from sqlmine.sql import literal

_SLICE_ROWS, _SLICE_NUMBERS = 256, 200_000  # a slice of small rows has more of them, up to so many numbers


class _Scorer(NamedTuple):
    handle: int
    wire: str


def open_model(statement: Statement, request: Request) -> str:
    """Planner: fixes the model's version for the statement."""
    version, model = statement.version(request["model"]), _representative(statement, request["model"])
    if request.get("algorithm", version.algorithm) != version.algorithm:
        raise SqlmineError(
            f"the model {shown(version)} comes from train_{version.algorithm}, not train_{request['algorithm']}. "
            "Use predict, which takes any model."
        )
    _outputs(statement, [model], request)  # refuses what the model cannot give
    return "SELECT 1"


def labels(statement: Statement, model: object) -> str:
    """Planner: the classes as a JSON list of text."""
    head = _representative(statement, model).head  # a cluster's number and an outlier's flag need only a cast
    return json.dumps(head.classes.values.to_pylist() if head.task == "classification" else [])


def label_type(statement: Statement, model: object) -> str:
    """Planner: the type of the list of classes."""
    return json.dumps([checked_type(_representative(statement, model).head.type)])


def handle(statement: Statement, request: Request, row_type: str) -> int:
    """Planner: what the UDF calls."""
    return _scorer(statement, request, row_type).handle


def wire(statement: Statement, request: Request, row_type: str) -> str:
    """Planner: the struct type in which rows are sent."""
    return _scorer(statement, request, row_type).wire


def _representative(statement: Statement, model: object) -> Model:
    """The members of a model differ in their labels only by having fewer clusters."""
    return max(statement.members(model, Model), key=lambda member: len(member.head.classes))


def _outputs(statement: Statement, members: list[Model], request: Request) -> list[Output]:
    if request["output"] == "interval":  # the one that needs more than the model
        return intervals(statement, request["model"])
    return [OUTPUTS[request["output"]](member, statement.version(request["model"]).name, request) for member in members]


def _scorer(statement: Statement, request: Request, row_type: str) -> _Scorer:
    def make() -> _Scorer:
        name, stored, columns = (
            statement.version(request["model"]).name,
            statement.stored(request["model"]),
            columns_of(row_type),
        )
        members, options = (
            statement.members(request["model"], Model),
            with_defaults(MATCHING, checked(MATCHING, request)),
        )
        matches = [Match(name, member.encoding, columns, **options) for member in members]
        outputs = _outputs(statement, members, request)
        wire = merged_wires(match.wire for match in matches)

        def score(rows: pa.StructArray, *more: pa.Array, member: int = 0) -> pa.Array:
            return outputs[member](Batch(matches[member], rows), *more)

        call: Callable[..., pa.Array] = score
        if members[0].form.is_costly(members[0].encoding.numbers):
            most = _SLICE_NUMBERS // members[0].encoding.numbers
            call = partial(_in_slices, ThreadPoolExecutor(statement.threads, "sqlmine"), statement.threads, most, score)
        if isinstance(stored, GroupedModel):
            keys = group_columns(stored, name, columns)
            wire, call = (
                wire | dict.fromkeys(keys, "VARCHAR"),
                partial(_by_group, stored, keys, call, name * options["strict"]),
            )
        # A struct cast needs one field in common, even if every feature is absent.
        return _Scorer(
            statement.handle(call, raises="planned" not in request),
            json.dumps(wire or {columns[0].name if columns else NO_COLUMN: "VARCHAR"}),
        )

    return statement.remembered((json.dumps(request), row_type), make)


def _in_slices(
    pool: ThreadPoolExecutor, threads: int, most: int, score: Callable[..., pa.Array], *columns: pa.Array, **more: int
) -> pa.Array:
    """DuckDB gives a row group to one thread, and a table of images seldom has a second."""
    size = max(_SLICE_ROWS, min(most, -(-len(columns[0]) // threads)))

    def of_slice(first: int) -> pa.Array:
        return score(*(column[first : first + size] for column in columns), **more)

    starts = range(0, len(columns[0]), size)
    return pa.concat_arrays(list(pool.map(of_slice, starts))) if len(starts) > 1 else score(*columns, **more)


def group_columns(model: GroupedModel, name: str, columns: Columns) -> list[str]:
    found = {key: columns.find(key) for key in model.groups.types}
    if absent := [key for key, column in found.items() if column is None]:
        raise SqlmineError(f"the model {shown(name)} has groups, and the rows lack {listed(absent)}, which choose one.")
    return [column.name for column in found.values() if column]


def _by_group(
    model: GroupedModel,
    keys: list[str],
    score: Callable[..., pa.Array],
    strict: str,
    rows: pa.StructArray,
    *more: pa.Array,
) -> pa.Array:
    def of_member(member: int, chosen: np.ndarray) -> pa.Array:
        return score(*(column.take(chosen) for column in (rows, *more)), member=member)

    return model.dispatch([rows.field(key) for key in keys], of_member, strict)


def scored_source(statement: Statement, source: object, udf: str, request: Request) -> str:
    """The source's rows with one of the outputs, as `sqlmine_scored`. Only the features are read for it."""
    stored, members = statement.stored(request["model"]), statement.members(request["model"], Model)
    names = dict.fromkeys(feature.name for member in members for feature in member.encoding.features)
    row = row_of([*names, *(stored.groups.types if isinstance(stored, GroupedModel) else [])])
    value = scored(udf, f"{literal(json.dumps(request | {'planned': True}))}::JSON", "sqlmine_row")
    return f"""(SELECT * EXCLUDE (sqlmine_row), coalesce({value}, sqlmine_fail()) AS sqlmine_scored
                FROM (SELECT * EXCLUDE ({NO_COLUMN}), {row} AS sqlmine_row FROM {relation(source)}))"""


def predict(statement: Statement, model: object, source: object, **options: Any) -> str:
    """Planner: the prediction join."""
    loaded, request = _representative(statement, model), {"model": model, **checked(MATCHING, options)}
    udf, request["output"], columns = "number", "prediction", {"prediction": "sqlmine_scored"}
    if loaded.task == "clustering":
        columns["prediction"] = "sqlmine_scored::INTEGER"
    elif loaded.task == "outliers":
        udf, request["output"] = "numbers", "verdict"
        columns = {"prediction": "sqlmine_scored[1]::BOOLEAN", "score": "sqlmine_scored[2]"}
    elif loaded.task == "classification":
        label = f"{labels_of(literal(str(model)))}[sqlmine_scored[1]::INTEGER + 1]"
        udf, request["output"], columns = "numbers", "verdict", {"prediction": label, "confidence": "sqlmine_scored[2]"}
    if loaded.head.positive != NO_CLASS:
        columns["probability"] = "sqlmine_scored[3]"
    renamed = ", ".join(f"{name} AS source_{name}" for name in columns)
    added = ", ".join(f"{value} AS {name}" for name, value in columns.items())
    OUTPUTS[request["output"]](loaded, str(model), request)  # refuses what the model cannot give
    rows = scored_source(statement, source, udf, request)
    return f"SELECT * EXCLUDE (sqlmine_scored) RENAME ({renamed}), {added} FROM {rows}"
