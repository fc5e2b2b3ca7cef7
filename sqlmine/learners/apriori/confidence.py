"""From itemsets to rules: each item of an itemset may follow from the others."""

from itertools import pairwise

import numpy as np

from sqlmine.data.executor import Executor
from sqlmine.data.kernels import kernel
from sqlmine.forms.rules.form import Rules
from sqlmine.forms.rules.itemsets import Itemsets, first_at_least


def find_rules(itemsets: Itemsets, baskets: int, min_confidence: float, executor: Executor) -> Rules:
    levels, child_starts = list(pairwise(itemsets.size_starts())), itemsets.child_starts()
    # For each size, a row for each itemset: the itemset without its last item, without the one before, and so on.
    subsets = [np.empty((last - first, size), np.int32) for size, (first, last) in enumerate(levels, 1)]
    starts = np.zeros(len(itemsets.item) + 1, np.int32)
    for size in range(1, len(levels)):
        executor.check()
        smaller, larger = levels[size - 1][0], levels[size][0]
        _find_subsets(itemsets, child_starts, smaller, subsets[size - 1], larger, subsets[size])
        _count_rules(itemsets.baskets, larger, subsets[size], min_confidence, starts[1:])
    np.cumsum(starts, out=starts)
    (consequents, counts), cursors = np.empty((2, starts[-1]), np.int32), starts.copy()

    def write(size: int) -> None:
        _write_rules(itemsets, levels[size][0], subsets[size], min_confidence, cursors, consequents, counts)

    executor.map(write, range(1, len(levels)))
    return Rules(baskets, itemsets, starts, consequents, counts)


@kernel
def _find_subsets(
    itemsets: Itemsets, child_starts: np.ndarray, first_known: int, known: np.ndarray, first: int, subsets: np.ndarray
) -> None:
    """An itemset without an earlier item is the prefix without that item, extended by the itemset's last."""
    for row in range(len(subsets)):
        prefix, item = itemsets.prefix[first + row], itemsets.item[first + row]
        subsets[row, 0] = prefix
        if subsets.shape[1] == 2:
            subsets[row, 1] = item
            continue
        follows_sibling = row > 0 and subsets[row - 1, 0] == prefix
        for column in range(1, subsets.shape[1]):
            parent = known[prefix - first_known, column - 1]
            subset = subsets[row - 1, column] + 1 if follows_sibling else child_starts[parent]
            if itemsets.item[subset] != item:
                subset = first_at_least(itemsets.item, subset + 1, child_starts[parent + 1], item)
            subsets[row, column] = subset


@kernel
def _count_rules(baskets: np.ndarray, first: int, subsets: np.ndarray, least: float, rules: np.ndarray) -> None:
    for row in range(len(subsets)):
        for subset in subsets[row]:
            rules[subset] += baskets[first + row] / baskets[subset] >= least


@kernel
def _write_rules(
    itemsets: Itemsets,
    first: int,
    subsets: np.ndarray,
    least: float,
    cursors: np.ndarray,
    consequents: np.ndarray,
    counts: np.ndarray,
) -> None:
    for row in range(len(subsets)):
        count, ancestor = itemsets.baskets[first + row], first + row
        for subset in subsets[row]:
            if count / itemsets.baskets[subset] >= least:
                consequents[cursors[subset]], counts[cursors[subset]] = itemsets.item[ancestor], count
                cursors[subset] += 1
            ancestor = itemsets.prefix[ancestor]
