"""An itemset's cover is the baskets that hold it. This builds the covers of single items, in one of two layouts.

Dense: a bitset, with a bit for each basket.
Sparse: a list of positions in a stream of all baskets. A basket there is its items, rising, and then END. A position
is the one after the itemset's last item, so the items that could extend the itemset follow from it.
"""

from typing import NamedTuple

import numpy as np

from sqlmine.data.baskets import DROPPED, Baskets, Piece
from sqlmine.data.executor import Executor
from sqlmine.data.kernels import helper, kernel
from sqlmine.learners.apriori.machine import LINE

END = -1
ITEM, COUNT, COVER = range(3)  # a member's fields. The last is an address.
MEMBER = 3


class Covers(NamedTuple):
    members: np.ndarray  # int64 [items, MEMBER]
    lines: int  # of each bitset, or 0 for lists
    memory: np.ndarray  # what the members point into
    stream: np.ndarray  # int32, and empty for bitsets


def covers_of(baskets: Baskets, executor: Executor) -> Covers:
    counts, entries = baskets.counts, int(baskets.counts.sum())
    if lines := _bitset_lines(baskets.total, len(counts), entries):
        memory, stream = _bitsets(baskets, lines, executor), np.empty(0, np.int32)
        offsets = np.arange(len(counts)) * lines * LINE
    else:
        starts = np.cumsum(counts) - counts
        memory, stream = _lists(baskets, starts.copy(), entries, executor)
        offsets = starts * memory.itemsize
    members = np.column_stack([np.arange(len(counts)), counts, memory.ctypes.data + offsets])
    return Covers(members, lines, memory, stream)


@helper
def bitset_lines(baskets: int, items: int, entries: int) -> int:
    """The size of each item's bitset, or 0 if lists will count the pairs of items sooner. Costs are nanoseconds."""
    lines = -(-baskets // (8 * LINE))
    by_bitsets = 0.5 * items * items * (3 + 1.2 * lines)
    by_lists = entries * (8 + 0.5 * entries / baskets)
    return lines if by_bitsets <= by_lists else 0


_bitset_lines = bitset_lines.py_func


def _bitsets(baskets: Baskets, lines: int, executor: Executor) -> np.ndarray:
    """A last bitset takes the dropped items, which saves a branch."""
    rows, width = len(baskets.counts) + 1, lines * LINE
    memory = np.zeros(rows * width + LINE, np.uint8)
    bitsets = memory[-memory.ctypes.data % LINE :][: rows * width].reshape(rows, width)
    first = 0
    for piece in baskets.pieces:
        executor.check()
        _set_bits(piece, first, bitsets)
        first += piece.baskets
    return bitsets


def _lists(baskets: Baskets, cursors: np.ndarray, entries: int, executor: Executor) -> tuple[np.ndarray, np.ndarray]:
    """A last position takes the dropped items, which saves a branch."""
    positions, stream = np.empty(entries + 1, np.int32), np.empty(entries + baskets.total, np.int32)
    cursors, filled = np.append(cursors, entries), 0
    for piece in baskets.pieces:
        executor.check()
        ends = np.empty(piece.baskets, np.int32)
        filled = _extend_stream(piece, np.argsort(piece.items), cursors, positions, stream, filled, ends)
    return positions, stream


@kernel
def _set_bits(piece: Piece, first: int, bitsets: np.ndarray) -> None:
    for basket in range(len(piece.starts) - 1):
        byte, bit = (first + basket) >> 3, np.uint8(1 << ((first + basket) & 7))
        for number in piece.entries[piece.starts[basket] : piece.starts[basket + 1]]:
            bitsets[piece.items[number], byte] |= bit


@kernel
def _extend_stream(
    piece: Piece,
    rising: np.ndarray,
    cursors: np.ndarray,
    positions: np.ndarray,
    stream: np.ndarray,
    filled: int,
    ends: np.ndarray,
) -> int:
    """Add a piece's baskets. Listing them by item, then writing the items back one by one, sorts every basket."""
    for basket in range(len(ends)):
        for number in piece.entries[piece.starts[basket] : piece.starts[basket + 1]]:
            item = piece.items[number]
            positions[cursors[item]] = basket
            cursors[item] += item != DROPPED
            filled += item != DROPPED
        stream[filled], ends[basket] = END, filled
        filled += 1
    for number in rising[::-1]:
        item = piece.items[number]
        if item == DROPPED:
            break
        for i in range(cursors[item] - piece.counts[number], cursors[item]):
            basket = positions[i]
            positions[i] = ends[basket]
            ends[basket] -= 1
            stream[ends[basket]] = item
    return filled
