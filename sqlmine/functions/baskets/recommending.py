"""recommend."""

import json

import pyarrow as pa

from sqlmine.data.columns import Column
from sqlmine.errors import SqlmineError, shown
from sqlmine.functions.baskets.columns import contents_of
from sqlmine.functions.outputs import Request
from sqlmine.functions.scalars import TOP
from sqlmine.functions.scoring import group_columns
from sqlmine.functions.session import Statement
from sqlmine.functions.types import checked_type, columns_of, kind_of
from sqlmine.model.baskets.items import Items, Leniency
from sqlmine.model.baskets.model import BasketModel
from sqlmine.model.grouped import GroupedModel
from sqlmine.options import checked


def open_model(statement: Statement, request: Request) -> str:
    """Planner: fixes the model's version for the statement."""
    checked_type(statement.members(request["model"], BasketModel)[0].items.type)
    checked([TOP], request)
    return "SELECT true"


def result_type(statement: Statement, request: Request) -> str:
    """Planner."""
    item_type = checked_type(statement.members(request["model"], BasketModel)[0].items.type)
    return json.dumps([{"item": item_type, "confidence": "DOUBLE", "lift": "DOUBLE", "support": "DOUBLE"}])


def handle(statement: Statement, request: Request, given_type: str, per_type: str) -> int:
    """Planner: what the UDF calls."""

    def make() -> int:
        members, given = statement.members(request["model"], BasketModel), contents_of("items", given_type)
        if not given.in_lists and given_type != '"NULL"':
            raise SqlmineError(
                f"recommend takes a list of items, and was given a {shown(given_type)}. "
                "Write [item] for one item, or list(item) with GROUP BY for the rows of a basket."
            )
        top, stored = checked([TOP], request).get("top", TOP.default), statement.stored(request["model"])
        leniencies, keys = (
            [leniency_for(member.items, given.item) for member in members],
            _keys(statement, request, per_type),
        )

        def recommend(baskets: pa.Array, per: pa.Array) -> pa.Array:
            if not isinstance(stored, GroupedModel):
                return members[0].recommend(baskets, leniencies[0], top)
            values = [per.field(key) for key in keys] or [per]
            return stored.dispatch(values, lambda i, rows: members[i].recommend(baskets.take(rows), leniencies[i], top))

        return statement.handle(recommend, raises=True)

    return statement.remembered((json.dumps(request), given_type, per_type), make)


def wire(statement: Statement, request: Request, given_type: str, per_type: str) -> str:
    """Planner: the type in which `per` is sent."""
    handle(statement, request, given_type, per_type)  # its faults can be raised cleanly only while binding
    return json.dumps(dict.fromkeys(_keys(statement, request, per_type), "VARCHAR") or "VARCHAR")


def _keys(statement: Statement, request: Request, per_type: str) -> list[str]:
    """The fields of `per` that hold the group. None if it is the one column's value itself."""
    name, stored = str(request["model"]), statement.stored(request["model"])
    if not isinstance(stored, GroupedModel):
        if per_type != '"NULL"':
            raise SqlmineError(f"per does not apply, since the model {shown(name)} has no groups. Leave it out.")
        return []
    if per_type.startswith("STRUCT("):
        return group_columns(stored, name, columns_of(per_type))
    if per_type == '"NULL"' or len(stored.groups.types) > 1:
        fields = ", ".join(f"{column}: ..." for column in stored.groups.types)
        raise SqlmineError(f"the model {shown(name)} has groups. Say which with per := {{{fields}}}.")
    return []


def leniency_for(items: Items, given: Column) -> Leniency:
    """Values arrive as text. Those of another type than the items' are spelled differently: 7.0 for 7."""
    kinds = {kind_of(items.type), given.kind}
    if given.type == items.type or kinds == {"integer"} or kinds <= {"text", "label"}:
        return items.matching
    if "timestamp" in kinds:
        return "time"
    return "number" if kinds & {"boolean", "integer", "number"} else items.matching
