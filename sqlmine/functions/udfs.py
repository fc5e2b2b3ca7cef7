"""The few UDFs that a host registers. Everything else is macros."""

import json
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

import pyarrow as pa

from sqlmine.errors import SqlmineError
from sqlmine.functions.registry import FUNCTIONS
from sqlmine.functions.session import HANDLERS, SESSIONS
from sqlmine.sql import exact_literal

_CHECK = "session.check"
# Planners are imported when first called, and SQL can call only these.
_PLANNERS = {
    *(function.serves for function in FUNCTIONS if function.kind == "table"),
    *(planner for function in FUNCTIONS for planner in function.planners),
    *(f"scoring.{name}" for name in ("open_model", "handle", "wire", "labels", "label_type")),
    "jobs.wire",
    _CHECK,
    "stored_sources.readable",
    "types.uncollated",
}


# DuckDB puts an exception's type before its message, so this one reads "sqlmine: ..." like all the others.
_BareError = type("sqlmine", (Exception,), {})
_LET_GO = "the connection's Python object is gone. Keep it in a variable while it is used or its results are read."


class Udf(NamedTuple):
    name: str
    call: Callable[..., Any]
    parameters: list[str] | None  # None: a handle, then any columns, all as Arrow arrays
    result: str
    pure: bool = True


def _plan(
    token: int, query_id: int | None, database: str, schema: str, threads: int, planner: str, arguments: str
) -> str | None:
    if (session := SESSIONS.get(token)) is None:
        raise _BareError(_LET_GO)
    if planner not in _PLANNERS:
        raise SqlmineError(f"there is no planner {planner!r}.")
    if query_id is not None and planner != _CHECK:  # which asks about the planners before it
        session.enter(query_id, database, schema, threads)
    module, _, name = planner.rpartition(".")
    given = {key.lower(): value for key, value in json.loads(arguments).items()}  # see preserve_identifier_case
    try:
        return str(getattr(import_module(f"sqlmine.functions.{module}"), name)(session.statement, **given))
    except SqlmineError as error:
        session.statement.forget()  # the corrected relation may bind under the same query id
        if query_id is not None:
            return f"FROM query(error({exact_literal(str(error))}))"
        session.statement.fault = error.args
        return None


def _failure(token: int) -> str | None:
    """None where a NULL is the answer and no fault, which `error()` lets pass."""
    return SESSIONS[token].failure


def _dispatch(handles: pa.Array, *columns: pa.Array) -> pa.Array:
    if (handler := HANDLERS.get(handles[0].as_py())) is None:
        raise _BareError(_LET_GO)
    try:
        return handler.call(*columns)
    except SqlmineError as error:
        if handler.raises:
            raise _BareError(*error.args) from None
        SESSIONS[handler.session].failure = str(error)
        return pa.nulls(len(handles))


UDFS = (
    Udf("sqlmine_plan", _plan, ["BIGINT", "UBIGINT", "VARCHAR", "VARCHAR", "BIGINT", "VARCHAR", "VARCHAR"], "VARCHAR"),
    Udf("sqlmine_failure", _failure, ["BIGINT"], "VARCHAR", pure=False),
    Udf("sqlmine_step", _dispatch, None, "DOUBLE", pure=False),  # of a job
    Udf("sqlmine_number", _dispatch, None, "DOUBLE"),
    Udf("sqlmine_numbers", _dispatch, None, "DOUBLE[]"),
    Udf("sqlmine_text", _dispatch, None, "VARCHAR"),
    Udf("sqlmine_texts", _dispatch, None, "VARCHAR[]"),
    Udf("sqlmine_ranking", _dispatch, None, "STRUCT(item INTEGER, weight DOUBLE)[]"),
    Udf("sqlmine_explanation", _dispatch, None, 'STRUCT(feature VARCHAR, "value" VARCHAR, contribution DOUBLE)[]'),
    Udf(
        "sqlmine_recommendations",
        _dispatch,
        None,
        "STRUCT(item VARCHAR, confidence DOUBLE, lift DOUBLE, support DOUBLE)[]",
    ),
)
