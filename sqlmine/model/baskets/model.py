"""A model of baskets, and its way into and out of tables."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sqlmine.data.arrow import from_numpy
from sqlmine.data.baskets import MAX_ENTRIES, flattened
from sqlmine.errors import DamagedError, shown
from sqlmine.forms.rules.form import Rules, Sizes
from sqlmine.forms.stored import Tables
from sqlmine.model.base import StoredModel
from sqlmine.model.baskets import content
from sqlmine.model.baskets.items import Items, Leniency
from sqlmine.model.baskets.tables import BASKETS, ITEMS

_RECOMMENDED = ("confidence", "lift", "support")


@dataclass(frozen=True)
class BasketModel(StoredModel):
    advice = "Use itemsets, rules or recommend."

    basket_column: str  # empty if each row is a basket
    item_column: str
    items: Items
    form: Rules

    @property
    def form_name(self) -> str:
        return self.form.name

    @property
    def task(self) -> str:
        return "association"

    @property
    def typed_values(self) -> list[tuple[str, pa.Array]]:
        return [(self.items.type, self.items.values)]

    def content(self) -> pa.Table:
        return content.nodes(self.form, self.items, None if self.basket_column else self.item_column)

    def recommend(self, baskets: pa.Array, leniency: Leniency, top: int) -> pa.Array:
        """For each list of texts, a list of (item, confidence, lift, support)."""
        texts, starts = flattened(baskets)
        ranks, starts = self.form.recommender(self.items.find(texts, leniency), starts, top)
        rules = self._ranked.take(from_numpy(ranks))
        fields = [self.items.values.take(rules.field("item")), *map(rules.field, _RECOMMENDED)]
        return pa.ListArray.from_arrays(from_numpy(starts), pa.StructArray.from_arrays(fields, rules.type.names))

    @cached_property
    def _ranked(self) -> pa.StructArray:
        ranking = self.form.ranking
        measures = self.form.measures(ranking)
        fields = {"item": self.form.consequents[ranking]} | {name: measures[name] for name in _RECOMMENDED}
        return pa.StructArray.from_arrays(list(fields.values()), list(fields))

    def to_tables(self) -> Tables:
        header = {
            "basket_column": self.basket_column,
            "item_column": self.item_column,
            "item_type": self.items.type,
            "matching": self.items.matching,
            **self.form.sizes._asdict(),
        }
        return (
            BASKETS.of(**{name: [value] for name, value in header.items()})
            | ITEMS.of(item=np.arange(len(self.items.values)), value=self.items.values)
            | self.form.to_tables()
        )

    @classmethod
    def from_tables(cls, tables: Tables, form: str) -> Self:
        if form != Rules.name:
            raise DamagedError(f"a model of baskets cannot have the form {shown(form)}")
        header = BASKETS.read(tables)
        sizes = Sizes(*map(header.only, Sizes._fields))
        header.require(0 < sizes.baskets <= MAX_ENTRIES, "baskets")
        stored = ITEMS.read(tables).counted("item", sizes.items)
        items = Items(stored.array("value"), header.only("item_type"), header.only("matching", get_args(Leniency)))
        stored.require(len(pc.unique(items.values)) == sizes.items, "value")
        basket_column = header.only("basket_column") and header.names("basket_column")[0]
        [item_column] = header.names("item_column")
        return cls(basket_column, item_column, items, Rules.from_tables(tables, sizes))
