"""recommend."""

import json

from sqlmine.data.columns import Column
from sqlmine.errors import SqlmineError, shown
from sqlmine.functions.baskets.columns import contents_of
from sqlmine.functions.outputs import Request
from sqlmine.functions.scalars import TOP
from sqlmine.functions.session import Statement
from sqlmine.functions.types import checked_type, kind_of
from sqlmine.model.baskets.items import Items, Leniency
from sqlmine.model.baskets.model import BasketModel
from sqlmine.options import checked


def open_model(statement: Statement, request: Request) -> str:
    """Planner: fixes the model's version for the statement."""
    checked_type(statement.model(request["model"], BasketModel).items.type)
    checked([TOP], request)
    return "SELECT true"


def result_type(statement: Statement, request: Request) -> str:
    """Planner."""
    item_type = checked_type(statement.model(request["model"], BasketModel).items.type)
    return json.dumps([{"item": item_type, "confidence": "DOUBLE", "lift": "DOUBLE", "support": "DOUBLE"}])


def handle(statement: Statement, request: Request, given_type: str) -> int:
    """Planner: what the UDF calls."""

    def make() -> int:
        model, given = statement.model(request["model"], BasketModel), contents_of("items", given_type)
        if not given.in_lists and given_type != '"NULL"':
            raise SqlmineError(
                f"recommend takes a list of items, and was given a {shown(given_type)}. "
                "Write [item] for one item, or list(item) with GROUP BY for the rows of a basket."
            )
        leniency, top = leniency_for(model.items, given.item), checked([TOP], request).get("top", TOP.default)
        return statement.handle(lambda baskets: model.recommend(baskets, leniency, top))

    return statement.remembered((json.dumps(request), given_type), make)


def leniency_for(items: Items, given: Column) -> Leniency:
    """Values arrive as text. Those of another type than the items' are spelled differently: 7.0 for 7."""
    kinds = {kind_of(items.type), given.kind}
    if given.type == items.type or kinds == {"integer"} or kinds <= {"text", "label"}:
        return items.matching
    if "timestamp" in kinds:
        return "time"
    return "number" if kinds & {"boolean", "integer", "number"} else items.matching
