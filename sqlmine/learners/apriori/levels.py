"""Finds the itemsets that the depth-first search would, when their covers do not fit in memory.

It passes over the baskets once for each size of itemset, and holds only a piece of them at a time.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from sqlmine.data.baskets import DROPPED, Baskets, Piece
from sqlmine.data.executor import Executor
from sqlmine.data.kernels import kernel
from sqlmine.data.machine import LINE
from sqlmine.forms.rules.itemsets import Itemsets
from sqlmine.forms.rules.tables import NO_PREFIX
from sqlmine.learners.apriori.covers import set_bits
from sqlmine.learners.apriori.machine import intersect
from sqlmine.learners.apriori.search import Limits

_CANDIDATES = 1 << 21  # that one pass counts


def find_by_levels(baskets: Baskets, limits: Limits, executor: Executor) -> Itemsets | None:
    """None if there are more than `limits.max_itemsets`."""
    items = len(baskets.counts)
    found, first = Itemsets(np.full(items, NO_PREFIX, np.int32), np.arange(items, dtype=np.int32), baskets.counts), 0
    for size in range(2, limits.max_size + 1):
        known = found
        for longer in _extensions(baskets, known, first, limits.min_count, executor):
            found = Itemsets(*map(np.concatenate, zip(found, longer, strict=True)))
            executor.report(1 - 1 / size, f"itemsets of {size}")
            if len(found.item) > limits.max_itemsets:
                return None
        if (first := len(known.item)) == len(found.item):
            break
    return found if len(found.item) <= limits.max_itemsets else None


def _extensions(
    baskets: Baskets, known: Itemsets, first: int, min_count: int, executor: Executor
) -> Iterator[Itemsets]:
    """Each itemset from `first` on is tried with the last item of each later one that shares its prefix."""
    sets = np.arange(first, len(known.item))
    tried = np.searchsorted(known.prefix, known.prefix[first:], "right") - sets - 1
    sets, tried = sets[tried > 0], tried[tried > 0]
    for band in np.split(np.arange(len(sets)), np.flatnonzero(np.diff(np.cumsum(tried) // _CANDIDATES)) + 1):
        if not len(band):
            continue
        own, starts = sets[band], np.concatenate([[0], np.cumsum(tried[band])])
        count = partial(_add_intersections, known, own, starts) if first else partial(_add_pairs, own[0], starts)
        counts = _summed(baskets, count, starts[-1], executor)
        frequent = np.flatnonzero(counts >= min_count)
        which = np.searchsorted(starts, frequent, "right") - 1
        items = known.item[own[which] + 1 + frequent - starts[which]]
        yield Itemsets(own[which].astype(np.int32), items, counts[frequent])


def _summed(baskets: Baskets, add: Callable[[Piece, np.ndarray], None], size: int, executor: Executor) -> np.ndarray:
    def of_thread(thread: int) -> np.ndarray:
        counts = np.zeros(size, np.int64)
        for piece in baskets.pieces[thread :: executor.threads]:
            executor.check()
            add(piece.open(), counts)
        return counts

    return np.add.reduce(executor.map(of_thread, range(min(executor.threads, len(baskets.pieces)))))


def _add_pairs(first: int, starts: np.ndarray, piece: Piece, counts: np.ndarray) -> None:
    """Most pairs never meet, so they are counted basket by basket."""
    _count_pairs(piece, first, starts, np.empty(len(piece.items), np.int32), counts)


def _add_intersections(known: Itemsets, sets: np.ndarray, starts: np.ndarray, piece: Piece, counts: np.ndarray) -> None:
    """Bitsets are made for the piece's own items. Three more are for absent items, a cover and dropped items."""
    own = np.flatnonzero(piece.items != DROPPED)
    rows, places = np.full(len(piece.items), DROPPED, np.int32), np.full(known.size_starts()[1], len(own))
    rows[own] = places[piece.items[own]] = np.arange(len(own))
    bitsets = np.zeros((len(own) + 3, -(-piece.baskets // (8 * LINE)) * LINE), np.uint8)
    set_bits(piece._replace(items=rows), 0, bitsets)
    _count_intersections(known, sets, starts, places, bitsets, counts)


@kernel
def _count_pairs(piece: Piece, first: int, starts: np.ndarray, kept: np.ndarray, counts: np.ndarray) -> None:
    for basket in range(len(piece.starts) - 1):
        size = 0
        for number in piece.entries[piece.starts[basket] : piece.starts[basket + 1]]:
            if piece.items[number] >= first:
                kept[size] = piece.items[number]
                size += 1
        for i in range(size):
            for j in range(i):
                low, high = min(kept[i], kept[j]), max(kept[i], kept[j])
                if low - first < len(starts) - 1:
                    counts[starts[low - first] + high - low - 1] += 1


@kernel
def _count_intersections(
    known: Itemsets, sets: np.ndarray, starts: np.ndarray, places: np.ndarray, bitsets: np.ndarray, counts: np.ndarray
) -> None:
    base, width = np.int64(bitsets.ctypes.data), bitsets.shape[1]
    cover, spare, lines = base + (len(bitsets) - 2) * width, base + (len(bitsets) - 1) * width, width // LINE
    for i in range(len(sets)):
        left, prefix, held = base + places[known.item[sets[i]]] * width, known.prefix[sets[i]], 1
        while held and prefix != NO_PREFIX:
            held = intersect(left, base + places[known.item[prefix]] * width, cover, lines)
            left, prefix = cover, known.prefix[prefix]
        for j in range(starts[i + 1] - starts[i] if held else 0):
            counts[starts[i] + j] += intersect(cover, base + places[known.item[sets[i] + 1 + j]] * width, spare, lines)
