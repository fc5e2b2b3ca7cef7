"""The family of algorithms that read baskets of items."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sqlmine.data.arrow import plain
from sqlmine.data.baskets import BasketBuilder, flattened
from sqlmine.data.columns import Column, Columns
from sqlmine.data.executor import Executor
from sqlmine.errors import SqlmineError
from sqlmine.functions.baskets.cases import cases_sql
from sqlmine.functions.baskets.columns import Contents, find_items
from sqlmine.functions.jobs import Feed
from sqlmine.functions.session import Statement
from sqlmine.functions.sources import value_of
from sqlmine.learners.base import Algorithm
from sqlmine.model.baskets.model import BasketModel
from sqlmine.options import Options
from sqlmine.training.baskets import train_on_baskets
from sqlmine.training.outcome import Outcome


class BasketTraining:
    """DuckDB gathers each basket's rows into a list, so a basket id can be of any type."""

    _basket: Column | None
    _contents: Contents

    def __init__(self, algorithm: Algorithm, source: object, options: Options, executor: Executor) -> None:
        if options["item"] is None:
            raise SqlmineError(
                f"train_{algorithm.name} needs the column of items. Add basket := 'its name', item := 'its name', "
                "or item alone for a LIST column."
            )
        self._algorithm, self._source, self._options, self._executor = algorithm, source, options, executor
        self._builder = BasketBuilder(executor.spill)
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
        if not self._basket:
            return {"members": wire}
        return {"is_null": "BOOLEAN", "members": wire + "[]"} | ({"number": "BIGINT"} if self._options["per"] else {})

    def _take(self, _: int, batch: pa.StructArray) -> None:
        lists = batch.field("members")
        unplaced = plain(batch.field("is_null")) if self._basket else lists.is_null()
        if unplaced.true_count:
            self._unplaced.append(len(lists.filter(unplaced).flatten()) if self._basket else unplaced.true_count)
            batch = batch.filter(pc.invert(unplaced))
        if len(batch):
            self._builder.add(_rejoined(batch) if self._basket and self._options["per"] else batch.field("members"))


def _rejoined(parts: pa.StructArray) -> pa.Array:
    """A group's baskets. One comes in several parts if its rows spell the group in several ways."""
    parts = parts.sort(by="number")
    firsts = np.flatnonzero(np.diff(parts.field("number").to_numpy(), prepend=0, append=0))
    members, starts = flattened(parts.field("members"))
    return pa.ListArray.from_arrays(starts[firsts], members)


training, cases = BasketTraining, cases_sql


def evaluate(statement: Statement, model: object, *_: object) -> str:
    raise statement.refusal(model, BasketModel.advice)


def shared_options(*_: object) -> Options:
    return {}


def settled_options(_: BasketModel) -> Options:
    return {}
