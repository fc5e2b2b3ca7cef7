"""A model's items, and which of them a given value names."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pyarrow as pa

from sqlmine.data import arrow, text
from sqlmine.data.arrow import UNSEEN

# What else matches an item, beside its own spelling. "verbatim": nothing. "time": the same instant.
Leniency = Literal["verbatim", "time", text.Matching]


@dataclass(frozen=True, eq=False)
class Items:
    values: pa.Array  # as text
    type: str  # the SQL type that they cast to
    matching: Leniency  # for values of that same type
    _tables: dict[Leniency, np.ndarray] = field(default_factory=dict)

    def find(self, texts: pa.Array, leniency: Leniency) -> np.ndarray:
        """The item that each text names, or a negative number."""
        texts = arrow.plain(texts)
        items, some_unseen = arrow.find_codes(texts, self._table("verbatim"))
        if some_unseen and leniency != "verbatim":
            unseen = np.flatnonzero(items == UNSEEN)
            spellings, positions = arrow.spelled(texts.take(unseen))
            items[unseen] = arrow.find_codes(_keys(spellings, leniency), self._table(leniency))[0][positions]
        return items

    def lists(self, items: np.ndarray, starts: np.ndarray) -> pa.Array:
        """Lists of values, in which each value's text is held only once."""
        return pa.LargeListArray.from_arrays(starts, self.take(items))

    def take(self, items: np.ndarray) -> pa.Array:
        return pa.DictionaryArray.from_arrays(items, self.values)

    def _table(self, leniency: Leniency) -> np.ndarray:
        """Where several items have one key, it names the commonest."""
        if leniency not in self._tables:
            keys = _keys(self.values, leniency)
            items = np.flatnonzero(keys.is_valid().to_numpy(zero_copy_only=False))
            table = np.full((1 << (2 * len(items) + 64).bit_length(), 2), UNSEEN)
            arrow.fill_table(arrow.fingerprints(keys)[items], items, table)
            self._tables[leniency] = table
        return self._tables[leniency]


def _keys(texts: pa.Array, leniency: Leniency) -> pa.Array:
    if leniency == "time":
        return pa.array(text.parse(texts, "timestamp")[0], from_pandas=True).cast(pa.string())
    return texts if leniency == "verbatim" else text.category_keys(texts, leniency)
