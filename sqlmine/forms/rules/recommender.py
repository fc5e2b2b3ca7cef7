"""Finds the best rules for baskets.

There are two ways. Walking the part of the itemset tree that a basket holds is quick for a basket with few frequent
itemsets. Trying each missing item's rules from the best is quick for a basket with many. They take turns, with a
growing allowance of steps, until one of them is done.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sqlmine.data.kernels import helper, kernel
from sqlmine.data.scratch import Scratch
from sqlmine.data.teamwork import BATON, await_baton, pass_baton
from sqlmine.forms.rules.itemsets import Itemsets, first_at_least
from sqlmine.forms.rules.tables import NO_PREFIX

_NONE = 2**31 - 1  # a rank that is worse than any rule's
_HELD = -1  # in place of a rank, for an item that the basket has
_FIRST_STEPS = 256
_SCANNED = 4  # up to this many children for each item in the basket, testing them all beats searching for the items


class _Index(NamedTuple):
    """A rule is known here by its rank, and 0 is the best."""

    prefix: np.ndarray
    item: np.ndarray  # each itemset's last
    child_starts: np.ndarray
    best_below: np.ndarray  # the best rule of each itemset and of all that extend it
    antecedents: np.ndarray  # by rank
    consequents: np.ndarray
    by_antecedent: np.ndarray  # each itemset's rules, best first
    antecedent_starts: np.ndarray
    by_consequent: np.ndarray  # the rules of each item that has some, best first
    consequent_starts: np.ndarray


class _Room(NamedTuple):
    best: np.ndarray  # for each item: _HELD, _NONE, or the rule by which it is now among the chosen
    held: np.ndarray  # the basket's items
    waiting: np.ndarray  # itemsets that the basket holds, and that are yet to be visited


class Recommender:
    """`antecedents` and `consequents` are those of all rules, best first. Several threads may call at once."""

    def __init__(self, itemsets: Itemsets, starts: np.ndarray, antecedents: np.ndarray, consequents: np.ndarray):
        by_antecedent, by_consequent = _grouped(antecedents), _grouped(consequents)
        firsts = np.append(by_antecedent, _NONE)[starts[:-1]]
        best_below = np.where(starts[1:] > starts[:-1], firsts, _NONE).astype(np.int32)
        levels = list(pairwise(itemsets.size_starts()))
        for first, last in levels[:0:-1]:
            np.minimum.at(best_below, itemsets.prefix[first:last], best_below[first:last].copy())
        consequent_starts = np.unique(np.cumsum(np.bincount(consequents + 1, minlength=1)))
        tree = itemsets.prefix, itemsets.item, itemsets.child_starts(), best_below
        self._index = _Index(*tree, antecedents, consequents, by_antecedent, starts, by_consequent, consequent_starts)
        self._items, self._depth = int(self._index.child_starts[0]), len(levels)
        self._scratch = Scratch()

    def __call__(self, items: np.ndarray, starts: np.ndarray, top: int) -> tuple[np.ndarray, np.ndarray]:
        """For each basket, the ranks of its best rules, one for each item that it lacks, and where they start.

        Negative items are ignored.
        """
        top = max(1, min(top, len(self._index.consequent_starts) - 1))
        chosen, chosen_starts = np.empty(top * (len(starts) - 1), np.int32), np.zeros(len(starts), np.int32)
        with self._scratch.borrowed(self._new_room) as room:
            _recommend(self._index, room, items, starts, top, chosen, chosen_starts, BATON)
        return chosen[: chosen_starts[-1]], chosen_starts

    def _new_room(self) -> _Room:
        waiting = np.empty(min(self._items * self._depth, len(self._index.item)) + 1, np.int32)
        return _Room(np.full(self._items, _NONE, np.int32), np.empty(self._items, np.int32), waiting)


def _grouped(keys: np.ndarray) -> np.ndarray:
    """The ranks in the order of their keys. It is a stable argsort, several times quicker."""
    return np.sort(keys.astype(np.int64) << 32 | np.arange(len(keys))).astype(np.int32)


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
        own, steps, found, done = chosen[first : first + top], _FIRST_STEPS, np.int64(0), False
        while not done:
            found, done = _walk_tree(index, room, room.held[:size], own, found, steps)
            if not done:
                found, done = _try_items(index, room.best, own, found, steps)
            steps *= 4
        chosen_starts[basket + 1] = first + found
        for item in room.held[:size]:
            room.best[item] = _NONE
        for rank in chosen[first : first + found]:
            room.best[index.consequents[rank]] = _NONE
    await_baton(baton)


@helper
def _walk_tree(
    index: _Index, room: _Room, held: np.ndarray, chosen: np.ndarray, found: int, steps: int
) -> tuple[int, bool]:
    """Improve the first `found` rules in `chosen`. Returns their new number, and whether the steps were enough."""
    best, waiting, pending = room.best, room.waiting, len(held)
    for i in range(len(held)):
        waiting[i] = held[i]
    while pending and steps > 0:
        pending -= 1
        itemset = waiting[pending]
        if index.best_below[itemset] >= _cutoff(chosen, found):
            continue
        steps -= 1
        for rank in index.by_antecedent[index.antecedent_starts[itemset] : index.antecedent_starts[itemset + 1]]:
            if rank >= _cutoff(chosen, found):
                break
            if rank < best[index.consequents[rank]]:
                found = _insert(index.consequents, best, chosen, found, rank)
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
    return found, pending == 0


@helper
def _try_items(index: _Index, best: np.ndarray, chosen: np.ndarray, found: int, steps: int) -> tuple[int, bool]:
    """Like `_walk_tree`."""
    for group in range(len(index.consequent_starts) - 1):
        ranks = index.by_consequent[index.consequent_starts[group] : index.consequent_starts[group + 1]]
        to_beat = min(_cutoff(chosen, found), best[index.consequents[ranks[0]]])
        for rank in ranks:
            steps -= 1
            if steps < 0:
                return found, False
            if rank >= to_beat:
                break
            itemset = index.antecedents[rank]
            while itemset != NO_PREFIX and best[index.item[itemset]] == _HELD:
                itemset = index.prefix[itemset]
            if itemset == NO_PREFIX:
                found = _insert(index.consequents, best, chosen, found, rank)
                break
    return found, True


@helper
def _cutoff(chosen: np.ndarray, found: int) -> int:
    """The rank that a rule must beat to be chosen."""
    return chosen[found - 1] if found == len(chosen) else _NONE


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
