"""How a source's baskets and items are found, and in which types they travel."""

import re
from typing import NamedTuple

from sqlmine.data.columns import Column, Columns
from sqlmine.errors import SqlmineError, shown
from sqlmine.functions.sources import required
from sqlmine.functions.types import exact_wire_type, is_storable, kind_of


class Contents(NamedTuple):
    """What a column of items holds."""

    item: Column  # with the type of one item
    in_lists: bool

    def wire(self, natively: bool = False) -> str:
        """Items travel as text, which is exact. Integers may stay as they are, which is quicker."""
        item = exact_wire_type(self.item) if natively and self.item.kind == "integer" else "VARCHAR"
        return item + "[]" * self.in_lists


def contents_of(name: str, sql_type: str) -> Contents:
    item_type = re.sub(r"\[\d*\]$", "", sql_type)
    return Contents(Column(name, item_type, kind_of(item_type)), item_type != sql_type)


def find_items(columns: Columns, basket: str | None, item: str) -> tuple[Column | None, Contents]:
    basket_column = required(columns, basket, "basket") if basket is not None else None
    item_column = required(columns, item, "item")
    contents = contents_of(item_column.name, item_column.type)
    if basket_column == item_column:
        raise SqlmineError(f"basket and item both name {shown(item)}. They must be two different columns.")
    if not basket and not contents.in_lists:
        raise SqlmineError(
            f"{shown(item)} is a {item_column.type}, so a row is not a whole basket. "
            "Train with basket := 'the column that identifies one', or give a LIST column."
        )
    if not is_storable(contents.item.type):
        raise SqlmineError(f"{shown(item)} is a {item_column.type}, which cannot be stored. Cast it to VARCHAR.")
    return basket_column, contents
