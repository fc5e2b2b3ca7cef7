"""One step of the search: from an itemset to its frequent extensions by one higher item.

A frame holds the extensions of one itemset, as members (see covers.py) in a thread's arena. Frames stack up there.
"""

from typing import NamedTuple

import numpy as np

from sqlmine.data.kernels import helper, pointer
from sqlmine.learners.apriori.covers import COUNT, COVER, END, ITEM, MEMBER, bitset_lines
from sqlmine.learners.apriori.machine import LINE, intersect, prefetch

# A frame's fields: its members' address and number, their bitsets' lines (0 for lists), the first free address
# above it, and the members that are still to be visited.
MEMBERS, SIZE, LINES, FREE, NEXT, STOP = range(6)
FRAME = 6

_AHEAD = 12  # baskets that are fetched before they are read


class Room(NamedTuple):
    """One thread's."""

    arena: np.ndarray  # uint8
    frames: np.ndarray  # int64 [depths, FRAME]
    tally: np.ndarray  # int64 [items], all 0 between steps
    met: np.ndarray  # int32 [items + 1]


@helper
def extend_by_bitsets(frame: np.ndarray, member: int, min_count: int, room: Room, child: np.ndarray) -> bool:
    """Fill `child` by intersecting a member with each later one. False if the arena is too small."""
    members, later, lines = pointer(frame[MEMBERS], np.int64), frame[SIZE] - member - 1, frame[LINES]
    found, size, free = pointer(frame[FREE], np.int64), 0, _above_members(frame, later)
    if not _fits(room, free + later * lines * LINE):
        return False
    own = members[MEMBER * member + COVER]
    for other in range(member + 1, frame[SIZE]):
        count = intersect(own, members[MEMBER * other + COVER], free, lines)
        found[MEMBER * size + ITEM] = members[MEMBER * other + ITEM]
        found[MEMBER * size + COUNT], found[MEMBER * size + COVER] = count, free
        size += count >= min_count
        free += lines * LINE * (count >= min_count)
    _open(frame, size, lines, free, child)
    return True


@helper
def extend_by_lists(
    frame: np.ndarray, member: int, stream: np.ndarray, min_count: int, last: bool, room: Room, child: np.ndarray
) -> bool:
    """Fill `child` by counting what follows a member in its baskets. False if the arena is too small.

    The extensions get covers over these baskets alone, unless they are the `last` and will not be extended in turn.
    """
    members, tally = pointer(frame[MEMBERS], np.int64), room.tally
    baskets, positions = members[MEMBER * member + COUNT], members[MEMBER * member + COVER]
    items = room.met[: _count_followers(stream, positions, baskets, min_count, room)]
    entries = 0
    for item in items:
        entries += tally[item]
    lines, covered = bitset_lines(baskets, len(items), entries), len(items) > 1 and not last
    start = _above_members(frame, len(items))
    free = start + covered * ((len(items) + 1) * lines * LINE if lines else _whole_lines(4 * entries))
    if not _fits(room, free):
        return False

    found, cover = pointer(frame[FREE], np.int64), start + lines * LINE
    for i, item in enumerate(items):
        found[MEMBER * i + ITEM], found[MEMBER * i + COUNT], found[MEMBER * i + COVER] = item, tally[item], cover
        tally[item], cover = cover - start * (lines > 0), cover + (lines * LINE if lines else 4 * tally[item])
    if covered and lines:
        _write_bitsets(stream, positions, baskets, tally, start, free)
    elif covered:
        _write_lists(stream, positions, baskets, tally)
    for item in items:
        tally[item] = 0
    _open(frame, len(items), lines, free, child)
    return True


@helper
def _count_followers(stream: np.ndarray, positions: int, baskets: int, min_count: int, room: Room) -> int:
    """Leave the frequent items in `room.met`, rising, and their counts in `room.tally`. Returns how many they are."""
    tally, met, distinct = room.tally, room.met, 0
    for basket in range(baskets):
        at = _position(stream, positions, basket, baskets)
        while stream[at] != END:
            item = np.uint32(stream[at])
            met[np.uint64(distinct)] = item
            distinct += tally[item] == 0
            tally[item] += 1
            at += np.uint64(1)
    frequent = 0
    for i in range(distinct):
        met[frequent] = item = met[i]
        frequent += tally[item] >= min_count
        tally[item] *= tally[item] >= min_count
    _sort(met[:frequent])
    return frequent


@helper
def _write_bitsets(stream: np.ndarray, positions: int, baskets: int, offsets: np.ndarray, start: int, end: int) -> None:
    """Rare items have the offset 0, where a spare bitset takes them."""
    for word in range((end - start) // 8):
        pointer(start, np.int64)[word] = 0
    for basket in range(baskets):
        at = _position(stream, positions, basket, baskets)
        byte, bit = pointer(start + (basket >> 3), np.uint8), np.uint8(1 << (basket & 7))
        while stream[at] != END:
            byte[offsets[np.uint32(stream[at])]] |= bit
            at += np.uint64(1)


@helper
def _write_lists(stream: np.ndarray, positions: int, baskets: int, cursors: np.ndarray) -> None:
    """Rare items have the cursor 0."""
    for basket in range(baskets):
        at = _position(stream, positions, basket, baskets)
        while stream[at] != END:
            item = np.uint32(stream[at])
            at += np.uint64(1)
            if cursors[item]:
                pointer(cursors[item], np.int32)[0] = at
                cursors[item] += 4


@helper
def _position(stream: np.ndarray, positions: int, basket: int, baskets: int) -> np.uint64:
    """Unsigned, so that indexing with it needs no test for a negative."""
    listed = pointer(positions, np.int32)
    prefetch(np.int64(stream.ctypes.data) + 4 * listed[min(basket + _AHEAD, baskets - 1)])
    return np.uint64(listed[basket])


@helper
def _sort(values: np.ndarray) -> None:
    """Shell sort, which needs no memory."""
    gap = len(values)
    while gap > 1:
        gap = gap // 3 + 1 if gap > 12 else 1
        for i in range(gap, len(values)):
            value = values[i]
            while i >= gap and values[i - gap] > value:
                values[i] = values[i - gap]
                i -= gap
            values[i] = value


@helper
def _open(parent: np.ndarray, size: int, lines: int, free: int, child: np.ndarray) -> None:
    child[MEMBERS], child[SIZE], child[LINES], child[FREE] = parent[FREE], size, lines, free
    child[NEXT], child[STOP] = 0, size


@helper
def _above_members(frame: np.ndarray, members: int) -> int:
    return frame[FREE] + _whole_lines(8 * MEMBER * members)


@helper
def _whole_lines(size: int) -> int:
    return (size + LINE - 1) & -LINE


@helper
def _fits(room: Room, end: int) -> bool:
    return bool(end <= np.int64(room.arena.ctypes.data) + len(room.arena))
