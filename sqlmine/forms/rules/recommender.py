"""Finds the best rules for baskets, by walking the part of the itemset tree that each basket holds."""

import threading
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sqlmine.data.kernels import helper, kernel
from sqlmine.data.teamwork import BATON, await_baton, pass_baton
from sqlmine.forms.rules.itemsets import Itemsets, first_at_least

_NONE = 2**31 - 1  # a rank that is worse than any rule's
_HELD = -1  # in place of a rank, for an item that the basket has
_SCANNED = 4  # up to this many children for each item in the basket, testing them all beats searching for the items


class _Index(NamedTuple):
    """A rule is known here by its rank, and 0 is the best."""

    item: np.ndarray  # each itemset's last
    child_starts: np.ndarray
    best_below: np.ndarray  # the best rule of each itemset and of all that extend it
    rule_starts: np.ndarray
    ranks: np.ndarray  # each itemset's rules, best first
    consequents: np.ndarray  # by rank


class _Room(NamedTuple):
    best: np.ndarray  # for each item: _HELD, _NONE, or the rule by which it is now among the chosen
    held: np.ndarray  # the basket's items
    waiting: np.ndarray  # itemsets that the basket holds, and that are yet to be visited


class Recommender:
    """`antecedents` and `consequents` are those of all rules, best first. Several threads may call at once."""

    def __init__(self, itemsets: Itemsets, starts: np.ndarray, antecedents: np.ndarray, consequents: np.ndarray):
        ranks = np.argsort(antecedents, kind="stable").astype(np.int32)
        best_below = np.where(starts[1:] > starts[:-1], np.append(ranks, _NONE)[starts[:-1]], _NONE).astype(np.int32)
        levels = list(pairwise(itemsets.size_starts()))
        for first, last in levels[:0:-1]:
            np.minimum.at(best_below, itemsets.prefix[first:last], best_below[first:last].copy())
        self._index = _Index(itemsets.item, itemsets.child_starts(), best_below, starts, ranks, consequents)
        self._items, self._depth = int(self._index.child_starts[0]), len(levels)
        self._implied = int(np.count_nonzero(np.bincount(consequents)))
        self._scratch = threading.local()

    def __call__(self, items: np.ndarray, starts: np.ndarray, top: int) -> tuple[np.ndarray, np.ndarray]:
        """For each basket, the ranks of its best rules, one for each item that it lacks, and where they start.

        Negative items are ignored.
        """
        if not hasattr(self._scratch, "room"):
            waiting = np.empty(min(self._items * self._depth, len(self._index.item)) + 1, np.int32)
            self._scratch.room = _Room(np.full(self._items, _NONE, np.int32), np.empty(self._items, np.int32), waiting)
        top = max(1, min(top, self._implied))
        chosen, chosen_starts = np.empty(top * (len(starts) - 1), np.int32), np.zeros(len(starts), np.int32)
        _recommend(self._index, self._scratch.room, items, starts, top, chosen, chosen_starts, BATON)
        return chosen[: chosen_starts[-1]], chosen_starts


@kernel
def _recommend(
    index: _Index,
    room: _Room,
    items: np.ndarray,
    starts: np.ndarray,
    top: int,
    chosen: np.ndarray,
    chosen_starts: np.ndarray,
    baton: np.ndarray,
) -> None:
    pass_baton(baton)
    for basket in range(len(starts) - 1):
        size = 0
        for item in items[starts[basket] : starts[basket + 1]]:
            if item >= 0 and room.best[item] != _HELD:
                room.best[item], room.held[size] = _HELD, item
                size += 1
        first = chosen_starts[basket]
        found = _choose(index, room, room.held[:size], chosen[first : first + top])
        chosen_starts[basket + 1] = first + found
        for item in room.held[:size]:
            room.best[item] = _NONE
        for rank in chosen[first : first + found]:
            room.best[index.consequents[rank]] = _NONE
    await_baton(baton)


@helper
def _choose(index: _Index, room: _Room, held: np.ndarray, chosen: np.ndarray) -> int:
    """Fill `chosen`, best first, as far as there are rules. Returns how far."""
    best, waiting = room.best, room.waiting
    found, cutoff, pending = 0, _NONE, len(held)
    for i in range(len(held)):
        waiting[i] = held[i]
    while pending:
        pending -= 1
        itemset = waiting[pending]
        if index.best_below[itemset] >= cutoff:
            continue
        for rank in index.ranks[index.rule_starts[itemset] : index.rule_starts[itemset + 1]]:
            if rank >= cutoff:
                break
            if rank < best[index.consequents[rank]]:
                found = _insert(index.consequents, best, chosen, found, rank)
                cutoff = chosen[found - 1] if found == len(chosen) else _NONE
        first, last = index.child_starts[itemset], index.child_starts[itemset + 1]
        if last - first <= _SCANNED * len(held):
            for child in range(first, last):
                waiting[pending] = child
                pending += best[index.item[child]] == _HELD
        else:
            for item in held:
                if item > index.item[itemset]:
                    waiting[pending] = child = first_at_least(index.item, first, last - 1, item)
                    pending += index.item[child] == item
    return found


@helper
def _insert(consequents: np.ndarray, best: np.ndarray, chosen: np.ndarray, found: int, rank: int) -> int:
    """Put a rule among the chosen, in place of a worse one for its item, or else of the worst if there is no room."""
    item, place = consequents[rank], found
    if best[item] != _NONE:
        place = first_at_least(chosen, np.int64(0), found, best[item])
    elif found == len(chosen):
        place -= 1
        best[consequents[chosen[place]]] = _NONE
    else:
        found += 1
    while place and chosen[place - 1] > rank:
        chosen[place] = chosen[place - 1]
        place -= 1
    chosen[place] = best[item] = rank
    return found
