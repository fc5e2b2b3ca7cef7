"""From baskets to their frequent itemsets and rules.

A threshold is compared with the rounded quotient of two counts. Rounding keeps order, so 7 of 25 reaches 0.28, although
0.28 * 25 is a little over 7.
"""

from bisect import bisect_left

import numpy as np

from sqlmine.data.baskets import Baskets
from sqlmine.data.executor import Executor
from sqlmine.errors import SqlmineError
from sqlmine.forms.rules.form import Rules
from sqlmine.forms.rules.itemsets import Itemsets
from sqlmine.forms.rules.tables import MAX_ITEMSETS
from sqlmine.learners.apriori.confidence import find_rules
from sqlmine.learners.apriori.covers import covers_of
from sqlmine.learners.apriori.levels import find_by_levels
from sqlmine.learners.apriori.search import Limits, find_itemsets
from sqlmine.options import Options


def _min_count(baskets: int, min_support: float) -> int:
    return bisect_left(range(baskets + 1), min_support, key=lambda count: count / baskets)


def fit(frequent: Baskets, options: Options, executor: Executor) -> Rules:
    """`frequent` has only the items that reach min_support."""
    baskets, items = frequent.total, len(frequent.counts)
    limits = Limits(_min_count(baskets, options["min_support"]), options["max_size"] or items, options["max_itemsets"])
    itemsets: Itemsets | None = Itemsets(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.int64))
    spill, entries = executor.spill, baskets + int(frequent.counts.sum())
    if items and spill.fits(4 * (3 + executor.threads) * entries) and not any(each.spilled for each in frequent.pieces):
        itemsets = find_itemsets(covers_of(frequent, executor), limits, executor)
    elif items:
        itemsets = find_by_levels(frequent, limits, executor)
    if itemsets is None:
        further = ", or raise max_itemsets if memory allows" if limits.max_itemsets < MAX_ITEMSETS else ""
        raise SqlmineError(
            f"there are more than max_itemsets = {limits.max_itemsets:,} itemsets in at least {limits.min_count:,} of "
            f"the {baskets:,} baskets. Raise min_support from {options['min_support']}, limit the items in an itemset "
            f"with max_size{further}."
        )
    return find_rules(itemsets, baskets, options["min_confidence"], executor)
