"""The family of algorithms that read baskets of items."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sqlmine.data.arrow import plain
from sqlmine.data.baskets import BasketBuilder, flattened
from sqlmine.data.columns import Column, Columns
from sqlmine.data.executor import Executor
from sqlmine.errors import SqlmineError, shown
from sqlmine.functions.baskets.columns import Contents, find_items
from sqlmine.functions.baskets.recommending import leniency_for
from sqlmine.functions.jobs import Feed, wired
from sqlmine.functions.phrases import or_fail
from sqlmine.functions.scoring import group_columns
from sqlmine.functions.session import Statement
from sqlmine.functions.sources import key_columns, key_names, relation, row_of, value_of
from sqlmine.functions.types import NO_COLUMN, merged_wires
from sqlmine.learners.base import Algorithm
from sqlmine.model.baskets.content import items_of
from sqlmine.model.baskets.items import Leniency
from sqlmine.model.baskets.model import BasketModel
from sqlmine.model.grouped import GroupedModel
from sqlmine.options import Options
from sqlmine.training.baskets import train_on_baskets
from sqlmine.training.outcome import Outcome

_ALL_BITS = 2**52 - 1  # as many as a DOUBLE carries


class BasketTraining:
    """DuckDB gathers each basket's rows into a list, so basket ids of any type are equal exactly when SQL says so."""

    _basket: Column | None
    _contents: Contents

    def __init__(self, algorithm: Algorithm, source: object, options: Options, executor: Executor) -> None:
        if options["item"] is None:
            raise SqlmineError(
                f"train_{algorithm.name} needs the column of items. Add basket := 'its name', item := 'its name', "
                "or item alone for a LIST column."
            )
        self._algorithm, self._source, self._options, self._executor = algorithm, source, options, executor
        self._builder = BasketBuilder()
        self._unplaced: list[int] = []  # several threads count the rows without a basket

    @property
    def feed(self) -> Feed:
        basket, items = self._options["basket"], value_of(self._options["item"])
        row, group = (items, value_of(basket)) if basket is not None else (f"{{members: {items}}}", "")
        return Feed(self._source, row, self._bind, self._take, ordered=False, group=group)

    def fit(self) -> Outcome:
        columns = self._basket, self._contents.item
        return train_on_baskets(
            self._algorithm, self._builder, *columns, sum(self._unplaced), self._options, self._executor
        )

    def _bind(self, _: Columns, whole: Columns) -> dict[str, str]:
        self._basket, self._contents = find_items(whole, self._options["basket"], self._options["item"])
        wire = self._contents.wire(natively=True)
        return {"is_null": "BOOLEAN", "members": wire + "[]"} if self._basket else {"members": wire}

    def _take(self, _: int, batch: pa.StructArray) -> None:
        lists = batch.field("members")
        unplaced = plain(batch.field("is_null")) if self._basket else lists.is_null()
        if unplaced.true_count:
            self._unplaced.append(len(lists.filter(unplaced).flatten()) if self._basket else unplaced.true_count)
            lists = lists.filter(pc.invert(unplaced))
        if len(lists):
            self._builder.add(lists)


training = BasketTraining


def shared_options(*_: object) -> Options:
    return {}


def settled_options(_: BasketModel) -> Options:
    return {}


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
        leniency = leniency_for(self._model.items, contents.item)
        # Training counted each spelling by itself, and the rows must add up to the node's support.
        self._leniency, self._in_lists = "exact" if leniency == "text" else leniency, contents.in_lists
        return {"members": contents.wire()}

    def __call__(self, rows: pa.StructArray) -> pa.Array:
        members = rows.field("members")
        texts, starts = flattened(members) if self._in_lists else (members, np.arange(len(rows) + 1))
        held = np.full(len(rows), self._spare_bits)
        bits = self._bits[self._model.items.find(texts, self._leniency)]
        np.bitwise_or.at(held, np.repeat(np.arange(len(rows)), np.diff(starts)), bits)
        return pa.array(held.astype(np.float64))


def cases(statement: Statement, model: object, source: object, node: int, _: Options) -> str:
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
    basket = loaded.basket_column
    test = f"QUALIFY bit_or({held}) OVER (PARTITION BY sqlmine_basket{keys})" if basket else f"AND {held}"
    return f"""
        SELECT * EXCLUDE ({NO_COLUMN}, sqlmine_whole, sqlmine_items, sqlmine_basket{keys})
        FROM (SELECT *, {row_of()} AS sqlmine_whole, {value_of(loaded.item_column)} AS sqlmine_items,
                     {value_of(basket or loaded.item_column)} AS sqlmine_basket{key_columns(per)}
              FROM {relation(source)})
        WHERE sqlmine_basket IS NOT NULL {test} = {_ALL_BITS}"""
