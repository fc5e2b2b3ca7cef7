"""Slow and obvious twins of the search and of recommend, and ways to train on Python lists."""

from collections import Counter
from fractions import Fraction
from itertools import combinations

import pyarrow as pa
from support import rows, train


def brute_itemsets(baskets, min_support, max_size=None):
    """Thresholds are decimals in text, and are compared as fractions."""
    counts = Counter(
        subset
        for basket in map(set, baskets)
        for size in range(1, (max_size or len(basket)) + 1)
        for subset in combinations(sorted(basket), size)
    )
    least = Fraction(min_support) * len(baskets)
    return {items: count for items, count in counts.items() if count >= least}


def brute_rules(itemsets, min_confidence):
    splits = (
        (items[:i] + items[i + 1 :], items[i], count) for items, count in itemsets.items() for i in range(len(items))
    )
    least = Fraction(min_confidence)
    return {(given, item): count for given, item, count in splits if given and count >= least * itemsets[given]}


def brute_recommend(itemsets, rules, total, basket, top):
    """(item, confidence, lift, support), best first."""
    fired = sorted(
        (-Fraction(count, itemsets[given]), -Fraction(count * total, itemsets[given] * itemsets[(item,)]), -count, item)
        for (given, item), count in rules.items()
        if set(given) <= set(basket) and item not in basket
    )
    best = {}
    for confidence, lift, count, item in fired:
        best.setdefault(item, (item, float(-confidence), float(-lift), -count / total))
    return list(best.values())[:top]


def put_baskets(con, baskets, name="baskets"):
    con.register(name, pa.table({"id": range(len(baskets)), "items": pa.array(baskets, pa.list_(pa.int32()))}))


def mine(con, source, name="m", **options):
    return train(con, source, name, "apriori", **options)


def mine_lists(con, baskets, **options):
    put_baskets(con, baskets)
    return mine(con, "baskets", item="items", **options)


def found_itemsets(con, model="m"):
    found = rows(con, "SELECT items, count FROM itemsets(?)", model)
    itemsets = {tuple(items): count for items, count in found}
    assert len(itemsets) == len(found)
    return itemsets


def found_rules(con, model="m"):
    found = rows(con, "SELECT antecedent, consequent, count FROM rules(?)", model)
    rules = {(tuple(given), item): count for given, item, count in found}
    assert len(rules) == len(found)
    return rules
