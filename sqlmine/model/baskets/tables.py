"""The tables that a model of baskets has, beside those of its form."""

import pyarrow as pa

from sqlmine.forms.stored import Table

BASKETS = Table(
    "baskets",
    {
        "basket_column": pa.string(),  # empty if each row was a basket
        "item_column": pa.string(),
        "item_type": pa.string(),  # of one item, also where the column holds lists
        "matching": pa.string(),
    }
    | dict.fromkeys(["baskets", "items", "itemsets", "rules"], pa.int64()),
    keys=0,
)
# The frequent items, from the rarest. A value is text that casts to `item_type`.
ITEMS = Table("items", {"item": pa.int32(), "value": pa.string()})

TABLES = (BASKETS, ITEMS)
