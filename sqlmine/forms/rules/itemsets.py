"""The prefix tree of frequent itemsets."""

from typing import NamedTuple, Self

import numpy as np

from sqlmine.data.kernels import helper
from sqlmine.forms.rules.tables import ITEMSETS, MAX_SIZE, NO_PREFIX
from sqlmine.forms.stored import Tables


class Itemsets(NamedTuple):
    """The columns of tables.ITEMSETS."""

    prefix: np.ndarray  # int32
    item: np.ndarray  # int32
    baskets: np.ndarray  # int64: how many hold the itemset

    def size_starts(self) -> list[int]:
        """The first itemset of 1, 2, ... items, and then the number of itemsets."""
        starts = [0]
        while starts[-1] < len(self.prefix) and len(starts) <= MAX_SIZE:
            starts.append(int(np.searchsorted(self.prefix, np.int32(starts[-1]))))
        return starts

    def sizes(self) -> np.ndarray:
        counts = np.diff(self.size_starts())
        return np.repeat(np.arange(1, len(counts) + 1, dtype=np.int32), counts)

    def child_starts(self) -> np.ndarray:
        """The itemsets whose prefix is i run from `starts[i]` to `starts[i + 1]`."""
        return np.cumsum(np.bincount(self.prefix + 1, minlength=len(self.prefix) + 1), dtype=np.int32)

    def members(self, itemsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """All the items of some itemsets, and where each one's start."""
        starts = np.concatenate([[0], np.cumsum(np.searchsorted(self.size_starts(), itemsets, "right"))])
        items, places = np.empty(starts[-1], np.int32), starts[:-1]
        while len(itemsets):
            items[places] = self.item[itemsets]
            longer = self.prefix[itemsets] != NO_PREFIX
            itemsets, places = self.prefix[itemsets[longer]], places[longer] + 1
        return items, starts

    def to_tables(self) -> Tables:
        numbers = np.arange(len(self.item), dtype=np.int32)
        return ITEMSETS.of(itemset=numbers, prefix=self.prefix, item=self.item, count=self.baskets)

    @classmethod
    def from_tables(cls, tables: Tables, baskets: int, items: int, itemsets: int) -> Self:
        stored = ITEMSETS.read(tables).counted("itemset", itemsets)
        prefix, item, count = map(stored.numbers, ("prefix", "item", "count"))
        stored.require((prefix >= NO_PREFIX) & (prefix < np.arange(itemsets)), "prefix")
        stored.require(np.count_nonzero(prefix == NO_PREFIX) == items, "prefix")
        stored.require((item >= 0) & (item < items), "item")
        stored.require(np.diff(prefix.astype(np.int64) * items + item) > 0, "prefix")
        stored.require(item[items:] > item[prefix[items:]], "item")
        stored.require((count > 0) & (count <= np.append(count, baskets)[prefix]) & (count <= count[item]), "count")
        tree = cls(prefix, item, count)
        stored.require(tree.size_starts()[-1] == itemsets, "prefix")
        return tree


@helper
def first_at_least(values: np.ndarray, start: int, stop: int, wanted: int) -> int:
    """Binary search among rising values, such as the items of one prefix's itemsets."""
    while start < stop:
        middle = (start + stop) >> 1
        below = values[middle] < wanted
        start, stop = (middle + 1, stop) if below else (start, middle)
    return start
