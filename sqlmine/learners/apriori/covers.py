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
from sqlmine.data.machine import LINE, aligned_zeros
from sqlmine.learners.apriori.machine import LINE_INTS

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
    if lines := bitset_lines.py_func(baskets.total, len(counts), entries):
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


def _bitsets(baskets: Baskets, lines: int, executor: Executor) -> np.ndarray:
    """A last bitset takes the dropped items, which saves a branch."""
    rows, width = len(baskets.counts) + 1, lines * LINE
    bitsets, first = aligned_zeros(rows * width, np.uint8).reshape(rows, width), 0
    for piece in baskets.each_piece():
        executor.check()
        set_bits(piece, first, bitsets)
        first += piece.baskets
    return bitsets


def _lists(baskets: Baskets, cursors: np.ndarray, entries: int, executor: Executor) -> tuple[np.ndarray, np.ndarray]:
    """`cursors` says where each item's list starts. Each piece has its own part of every list, and of the stream."""
    positions, stream = np.empty(entries, np.int32), np.empty(entries + baskets.total + LINE_INTS, np.int32)
    parts, filled = [], 0
    for piece in baskets.each_piece():
        places = np.empty(len(piece.items), np.uint32)
        parts.append((piece, places, filled))
        filled += piece.baskets + _reserve(piece, cursors, places)

    def write(part: tuple[Piece, np.ndarray, int]) -> None:
        piece, places, start = part
        kept = np.flatnonzero(piece.items != DROPPED)
        falling = np.sort(piece.items[kept].astype(np.int64) << 32 | kept)[::-1].astype(np.uint32)
        holders, ends = np.empty(len(piece.entries), np.uint32), np.empty(piece.baskets, np.uint32)
        _write_piece(
            piece, falling, places, start, np.cumsum(piece.counts, dtype=np.uint32), holders, ends, positions, stream
        )

    executor.map(write, parts)
    return positions, stream


@kernel
def set_bits(piece: Piece, first: int, bitsets: np.ndarray) -> None:
    for basket in range(len(piece.starts) - 1):
        byte, bit = np.uint64((first + basket) >> 3), np.uint8(1 << ((first + basket) & 7))
        for number in piece.entries[piece.starts[basket] : piece.starts[basket + 1]]:
            bitsets[piece.items[number], byte] |= bit


@kernel
def _reserve(piece: Piece, cursors: np.ndarray, places: np.ndarray) -> int:
    """Give each local number its place in its item's list. Returns how many entries are not dropped."""
    entries = 0
    for number, item in enumerate(piece.items):
        if item != DROPPED:
            places[number] = cursors[item]
            cursors[item] += piece.counts[number]
            entries += piece.counts[number]
    return entries


@kernel
def _write_piece(
    piece: Piece,
    falling: np.ndarray,
    places: np.ndarray,
    filled: int,
    cursors: np.ndarray,
    holders: np.ndarray,
    ends: np.ndarray,
    positions: np.ndarray,
    stream: np.ndarray,
) -> None:
    """List the baskets that hold each item. Writing the items back from the highest then sorts every basket."""
    for basket in range(len(ends)):
        for number in piece.entries[piece.starts[basket] : piece.starts[basket + 1]]:
            cursors[number] -= 1
            holders[cursors[number]] = basket
            filled += piece.items[number] != DROPPED
        stream[filled], ends[basket] = END, filled
        filled += 1
    for number in falling:
        item, first, count = piece.items[number], cursors[number], piece.counts[number]
        listed = positions[places[number] : places[number] + count]
        for i, basket in enumerate(holders[first : first + count][::-1]):
            listed[i] = ends[basket]
            ends[basket] -= 1
            stream[ends[basket]] = item
