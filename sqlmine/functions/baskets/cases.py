"""model_cases for baskets."""

import numpy as np
import pyarrow as pa

from sqlmine.data.baskets import flattened
from sqlmine.data.columns import Columns
from sqlmine.errors import SqlmineError, shown
from sqlmine.functions.baskets.columns import find_items
from sqlmine.functions.baskets.recommending import leniency_for
from sqlmine.functions.jobs import as_id, wired
from sqlmine.functions.phrases import or_fail
from sqlmine.functions.scoring import group_columns
from sqlmine.functions.session import Statement
from sqlmine.functions.sources import key_columns, key_names, relation, row_of, value_of
from sqlmine.functions.types import NO_COLUMN, merged_wires
from sqlmine.model.baskets.content import items_of
from sqlmine.model.baskets.items import Leniency
from sqlmine.model.baskets.model import BasketModel
from sqlmine.model.grouped import GroupedModel
from sqlmine.options import Options

_ALL_BITS = 2**52 - 1  # as many as a DOUBLE carries


class _NodeItems:
    """Gives each row a bit for each of a node's items that it holds, and all the bits that no item has."""

    _leniency: Leniency
    _in_lists: bool

    def __init__(self, model: BasketModel, node: int) -> None:
        items = items_of(model.form, node)
        self._spare_bits = _ALL_BITS - (2 ** len(items) - 1)
        self._model, self._bits = model, np.zeros(len(model.items.values) + 2, np.int64)  # unknown items are -1 and -2
        self._bits[items] = 2 ** np.arange(len(items))

    def bind(self, _: Columns, whole: Columns) -> dict[str, str]:
        contents = find_items(whole, self._model.basket_column or None, self._model.item_column)[1]
        self._leniency, self._in_lists = leniency_for(self._model.items, contents.item), contents.in_lists
        return {"members": contents.wire()}

    def __call__(self, rows: pa.StructArray) -> pa.Array:
        members = rows.field("members")
        texts, starts = flattened(members) if self._in_lists else (members, np.arange(len(rows) + 1))
        held = np.full(len(rows), self._spare_bits)
        bits = self._bits[self._model.items.find(texts, self._leniency)]
        np.bitwise_or.at(held, np.repeat(np.arange(len(rows)), np.diff(starts)), bits)
        return pa.array(held.astype(np.float64))


def cases_sql(statement: Statement, model: object, source: object, node: int, _: Options) -> str:
    """Every row of each basket that holds all the node's items."""
    stored, members = statement.stored(model), statement.members(model, BasketModel)
    lasts = [member.form.sizes.itemsets + member.form.sizes.rules for member in members]
    if node > max(lasts):
        raise SqlmineError(f"the model {shown(model)} has no node {node}. model_content lists nodes 0 to {max(lasts)}.")
    wanted = {i: _NodeItems(member, node) for i, member in enumerate(members) if node <= lasts[i]}
    grouped, loaded = stored if isinstance(stored, GroupedModel) else None, members[0]

    def bind(read: Columns, whole: Columns) -> dict[str, str]:
        if grouped:
            group_columns(grouped, str(model), whole)
        return merged_wires(each.bind(read, whole) for each in wanted.values())

    def bits(rows: pa.StructArray, *keys: pa.Array) -> pa.Array:
        if not grouped:
            return wanted[0](rows)
        return grouped.dispatch(
            list(keys), lambda i, own: wanted[i](rows.take(own)) if i in wanted else pa.array(own * 0.0)
        )

    items = wired(statement, bind, "{members: sqlmine_items}")
    per = list(grouped.groups.types) if grouped else []
    keys = key_names(per)
    held = or_fail(f"sqlmine_number({statement.handle(bits)}, {items}{keys})") + "::BIGINT"
    basket, basket_id, group = loaded.basket_column, as_id("sqlmine_basket"), "0"
    if grouped:  # its number, since a group may have several spellings
        groups = grouped.groups
        number = statement.handle(lambda rows, *values: pa.array(groups.find(values, len(rows)), pa.float64()))
        group = or_fail(f"sqlmine_number({number}, {items}{keys})")
    test = f"QUALIFY bit_or({held}) OVER (PARTITION BY {basket_id}, sqlmine_group)" if basket else f"AND {held}"
    return f"""
        SELECT * EXCLUDE ({NO_COLUMN}, sqlmine_whole, sqlmine_items, sqlmine_basket, sqlmine_group{keys})
        FROM (SELECT *, {group} AS sqlmine_group
              FROM (SELECT *, {row_of()} AS sqlmine_whole, {value_of(loaded.item_column)} AS sqlmine_items,
                           {value_of(basket or loaded.item_column)} AS sqlmine_basket{key_columns(per)}
                    FROM {relation(source)}))
        WHERE {basket_id} IS NOT NULL {test} = {_ALL_BITS}"""
