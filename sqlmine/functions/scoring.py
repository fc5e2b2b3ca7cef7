"""predict and its relatives."""

import json
from typing import Any, NamedTuple

from sqlmine.errors import SqlmineError, shown
from sqlmine.functions.matching import Batch, Match
from sqlmine.functions.outputs import OUTPUTS, Request
from sqlmine.functions.phrases import labels_of, scored
from sqlmine.functions.scalars import MATCHING
from sqlmine.functions.session import Statement
from sqlmine.functions.sources import relation, row_of
from sqlmine.functions.types import NO_COLUMN, checked_type, columns_of
from sqlmine.model.head import NO_CLASS
from sqlmine.model.model import Model
from sqlmine.options import checked, with_defaults
from sqlmine.sql import literal


class _Scorer(NamedTuple):
    handle: int
    wire: str


def open_model(statement: Statement, request: Request) -> str:
    """Planner: fixes the model's version for the statement. The answer is a DOUBLE if predictions are not labels."""
    version, model = statement.version(request["model"]), statement.model(request["model"], Model)
    if request.get("algorithm", version.algorithm) != version.algorithm:
        raise SqlmineError(
            f"the model {shown(version)} comes from train_{version.algorithm}, not train_{request['algorithm']}. "
            "Use predict, which takes any model."
        )
    OUTPUTS[request["output"]](model, version.name, request)  # refuses what the model cannot give
    return "SELECT true" if model.task == "classification" else "SELECT 0::DOUBLE"


def labels(statement: Statement, model: object) -> str:
    """Planner: the classes as a JSON list of text."""
    return json.dumps(statement.model(model, Model).head.classes.values.to_pylist())


def label_type(statement: Statement, model: object) -> str:
    """Planner: the type of the list of classes."""
    return json.dumps([checked_type(statement.model(model, Model).head.type)])


def handle(statement: Statement, request: Request, row_type: str) -> int:
    """Planner: what the UDF calls."""
    return _scorer(statement, request, row_type).handle


def wire(statement: Statement, request: Request, row_type: str) -> str:
    """Planner: the struct type in which rows are sent."""
    return _scorer(statement, request, row_type).wire


def _scorer(statement: Statement, request: Request, row_type: str) -> _Scorer:
    def make() -> _Scorer:
        model, columns = statement.model(request["model"], Model), columns_of(row_type)
        options = with_defaults(MATCHING, checked(MATCHING, request))
        name = statement.version(request["model"]).name
        match, output = (
            Match(name, model.encoding, columns, **options),
            OUTPUTS[request["output"]](model, name, request),
        )
        handle = statement.handle(lambda rows, *more: output(Batch(match, rows), *more))
        # A struct cast needs one field in common, even if every feature is absent.
        return _Scorer(handle, json.dumps(match.wire or {columns[0].name if columns else NO_COLUMN: "VARCHAR"}))

    return statement.remembered((json.dumps(request), row_type), make)


def scored_source(model: Model, source: object, udf: str, request: Request) -> str:
    """The source's rows with one of the outputs, as `sqlmine_scored`. Only the features are read for it."""
    row = row_of(feature.name for feature in model.encoding.features)
    value = scored(udf, f"{literal(json.dumps(request))}::JSON", "sqlmine_row")
    return f"""(SELECT * EXCLUDE (sqlmine_row), {value} AS sqlmine_scored
                FROM (SELECT * EXCLUDE ({NO_COLUMN}), {row} AS sqlmine_row FROM {relation(source)}))"""


def predict(statement: Statement, model: object, source: object, **options: Any) -> str:
    """Planner: the prediction join."""
    loaded, request = statement.model(model, Model), {"model": model, **checked(MATCHING, options)}
    udf, request["output"], columns = "number", "prediction", {"prediction": "sqlmine_scored"}
    if loaded.task == "clustering":
        columns["prediction"] = "sqlmine_scored::INTEGER"
    elif loaded.task == "outliers":
        outlying = f"sqlmine_scored > {literal(repr(loaded.head.threshold))}::DOUBLE"
        request["output"], columns = "strangeness", {"prediction": outlying, "score": "sqlmine_scored"}
    elif loaded.task == "classification":
        label = f"{labels_of(literal(str(model)))}[sqlmine_scored[1]::INTEGER + 1]"
        udf, request["output"], columns = "numbers", "verdict", {"prediction": label, "confidence": "sqlmine_scored[2]"}
    if loaded.head.positive != NO_CLASS:
        columns["probability"] = "sqlmine_scored[3]"
    renamed = ", ".join(f"{name} AS source_{name}" for name in columns)
    added = ", ".join(f"{value} AS {name}" for name, value in columns.items())
    rows = scored_source(loaded, source, udf, request)
    return f"SELECT * EXCLUDE (sqlmine_scored) RENAME ({renamed}), {added} FROM {rows}"
