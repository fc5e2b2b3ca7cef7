"""The rules form."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sqlmine.forms.rules.itemsets import Itemsets
from sqlmine.forms.rules.recommender import Recommender
from sqlmine.forms.rules.tables import RULES
from sqlmine.forms.stored import Tables


class Sizes(NamedTuple):
    baskets: int
    items: int
    itemsets: int
    rules: int


@dataclass(frozen=True)
class Rules:
    """A rule's number is its position in `consequents`."""

    name = "rules"

    baskets: int
    itemsets: Itemsets
    starts: np.ndarray  # int32: the rules whose antecedent is itemset i run from starts[i] to starts[i + 1]
    consequents: np.ndarray  # int32 items
    counts: np.ndarray  # int32: the baskets with both the antecedent and the consequent

    @property
    def sizes(self) -> Sizes:
        items = int(np.searchsorted(self.itemsets.prefix, np.int32(0)))
        return Sizes(self.baskets, items, len(self.itemsets.item), len(self.counts))

    @cached_property
    def antecedents(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.starts) - 1, dtype=np.int32), np.diff(self.starts))

    @cached_property
    def ranking(self) -> np.ndarray:
        """The rules from best to worst: by confidence, then lift, then support, then the consequent."""
        keys = {
            "confidence": self.counts / self.itemsets.baskets[self.antecedents],
            "rarity": -self.itemsets.baskets[self.consequents],  # orders equal confidences as lift does, but exactly
            "count": self.counts,
            "consequent": -self.consequents,
        }
        return pc.sort_indices(pa.table(keys), [(key, "descending") for key in keys]).to_numpy().astype(np.int32)

    @cached_property
    def recommender(self) -> Recommender:
        return Recommender(self.itemsets, self.starts, self.antecedents[self.ranking], self.consequents[self.ranking])

    def measures(self, rules: np.ndarray) -> dict[str, np.ndarray]:
        """Differences are taken between whole numbers, so that independent items get exactly 1 and 0."""
        both, total = self.counts[rules].astype(np.int64), self.baskets
        before, after = self.itemsets.baskets[self.antecedents[rules]], self.itemsets.baskets[self.consequents[rules]]
        misses = (before - both) * total
        return {
            "support": both / total,
            "confidence": both / before,
            "lift": both * total / (before * after),
            "leverage": (both * total - before * after) / total**2,
            "conviction": np.divide(before * (total - after), misses, np.full(len(both), np.inf), where=misses > 0),
        }

    def to_tables(self) -> Tables:
        antecedents = np.flatnonzero(self.starts[1:] != self.starts[:-1]).astype(np.int32)
        starts = pa.array(np.append(self.starts[antecedents], self.starts[-1]))
        return self.itemsets.to_tables() | RULES.of(
            antecedent=antecedents,
            consequents=pa.ListArray.from_arrays(starts, self.consequents),
            counts=pa.ListArray.from_arrays(starts, self.counts),
        )

    @classmethod
    def from_tables(cls, tables: Tables, sizes: Sizes) -> Self:
        """Raises DamagedError unless the rows are safe to recommend from."""
        itemsets, stored = Itemsets.from_tables(tables, *sizes[:3]), RULES.read(tables)
        antecedents = stored.numbers("antecedent")
        stored.require(np.diff(antecedents, prepend=-1, append=sizes.itemsets) > 0, "antecedent")
        (consequents, starts), (counts, count_starts) = stored.lists("consequents"), stored.lists("counts")
        stored.require(len(consequents) == sizes.rules, "consequents")
        stored.require((consequents >= 0) & (consequents < sizes.items), "consequents")
        stored.require(np.array_equal(starts, count_starts), "counts")
        lengths = np.zeros(sizes.itemsets + 1, np.int32)
        lengths[antecedents + 1] = np.diff(starts)
        form = cls(sizes.baskets, itemsets, np.cumsum(lengths, dtype=np.int32), consequents, counts)
        most = np.minimum(itemsets.baskets[form.antecedents], itemsets.baskets[consequents])
        stored.require((counts > 0) & (counts <= most), "counts")
        return form
