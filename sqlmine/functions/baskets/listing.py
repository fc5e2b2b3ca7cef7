"""itemsets and rules."""

from collections.abc import Callable

import pyarrow as pa

from sqlmine.forms.rules.form import Rules
from sqlmine.functions.reports import Report, Subject, reported
from sqlmine.functions.session import Statement
from sqlmine.functions.types import checked_type
from sqlmine.model.baskets.content import itemset_rows, rule_rows
from sqlmine.model.baskets.items import Items
from sqlmine.model.baskets.model import BasketModel

_LIST = pa.list_(pa.string())
_ITEMSETS = pa.schema(
    {"items": _LIST, "size": pa.int32(), "count": pa.int64(), "support": pa.float64(), "node": pa.int64()}
)
_RULES = pa.schema(
    {"antecedent": _LIST, "consequent": pa.string(), "count": pa.int64()}
    | dict.fromkeys(["support", "confidence", "lift", "leverage", "conviction"], pa.float64())
    | {"node": pa.int64()}
)


def itemsets(statement: Statement, model: object) -> str:
    """Planner."""
    return _listing(statement, model, _ITEMSETS, itemset_rows)


def rules(statement: Statement, model: object) -> str:
    """Planner."""
    return _listing(statement, model, _RULES, rule_rows)


def _listing(statement: Statement, model: object, schema: pa.Schema, rows: Callable[[Rules, Items], pa.Table]) -> str:
    """The first column is a list of items. DuckDB sorts it, since only DuckDB knows the order of every type."""
    items = schema.names[0]

    def plan(subject: Subject[BasketModel]) -> Report:
        item_type = checked_type(subject.model.items.type)
        types = {items: item_type + "[]"} | ({"consequent": item_type} if "consequent" in schema.names else {})
        return Report(schema, lambda _: rows(subject.model.form, subject.model.items), types=types)

    unsorted = reported(statement, model, BasketModel, plan)
    return f"SELECT * REPLACE (list_sort({items}, 'ASC') AS {items}) FROM ({unsorted})"
