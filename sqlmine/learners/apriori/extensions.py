"""One step of the search: from an itemset to its frequent extensions by one higher item.

A frame holds the extensions of one itemset, as members (see covers.py) in a thread's arena. Frames stack up there.
"""

from typing import Any, NamedTuple

import numpy as np

from sqlmine.data.kernels import helper, pointer
from sqlmine.data.machine import LINE, prefetch
from sqlmine.learners.apriori.covers import COUNT, COVER, END, ITEM, MEMBER, bitset_lines
from sqlmine.learners.apriori.machine import copy_through_negative, intersect

# A frame's fields: its members' address and number, their bitsets' lines (0 for lists), the first free address
# above it, and the members that are still to be visited.
MEMBERS, SIZE, LINES, FREE, NEXT, STOP = range(6)
FRAME = 6

_AHEAD = 24  # baskets that are fetched before they are read


class Room(NamedTuple):
    """One thread's."""

    arena: np.ndarray  # uint8
    frames: np.ndarray  # int64 [depths, FRAME]
    followers: np.ndarray  # int32, as long as the stream
    tally: np.ndarray  # int64: a spare for END, then one for each item. All are 0 between steps.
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
    members, tally = pointer(frame[MEMBERS], np.int64), _tally(room)
    baskets, positions = members[MEMBER * member + COUNT], members[MEMBER * member + COVER]
    followers = room.followers[: _gather(stream, positions, baskets, room.followers)]
    items = room.met[: _count(followers, members[MEMBER * member + ITEM] + 1, min_count, room)]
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
        _write_bitsets(followers, room, start, free)
    elif covered:
        _write_lists(followers, positions, room)
    for item in items:
        tally[item] = 0
    _open(frame, len(items), lines, free, child)
    return True


@helper
def _tally(room: Room) -> Any:
    """As a pointer, for which END needs no test."""
    return pointer(np.int64(room.tally.ctypes.data) + 8, np.int64)


@helper
def _gather(stream: np.ndarray, positions: int, baskets: int, followers: np.ndarray) -> int:
    """Copy the rest of each basket, with its END, so that plain loops can read them. Returns their length."""
    listed, source, start = pointer(positions, np.int32), np.int64(stream.ctypes.data), np.int64(followers.ctypes.data)
    end = start
    for basket in range(baskets):
        prefetch(source + 4 * listed[min(basket + _AHEAD, baskets - 1)])
        end = copy_through_negative(source + 4 * listed[basket], end)
    return int(end - start) >> 2


@helper
def _count(followers: np.ndarray, lowest: int, min_count: int, room: Room) -> int:
    """Leave the frequent items in `room.met`, rising, and only their counts in the tally. Returns how many they are."""
    tally, frequent, items = _tally(room), 0, len(room.tally) - 1
    for item in followers:
        tally[item] += 1
    tally[END] = 0
    if items - lowest <= 2 * len(followers):
        for item in range(lowest, items):
            room.met[frequent] = item
            frequent += tally[item] >= min_count
            tally[item] *= tally[item] >= min_count
        return frequent
    for item in followers:  # a frequent item's count turns negative, so that it is listed once
        if tally[item] >= min_count:
            room.met[frequent], tally[item] = item, -tally[item]
            frequent += 1
        tally[item] = min(tally[item], 0)
    for item in room.met[:frequent]:
        tally[item] = -tally[item]
    _sort(room.met[:frequent])
    return frequent


@helper
def _write_bitsets(followers: np.ndarray, room: Room, start: int, end: int) -> None:
    """The tally holds each bitset's offset. Rare items and END have 0, where a spare bitset takes them."""
    offsets, bits, basket = _tally(room), pointer(start, np.uint8), 0
    for word in range((end - start) >> 3):
        pointer(start, np.int64)[word] = 0
    for item in followers:
        bits[offsets[item] + (basket >> 3)] |= 1 << (basket & 7)
        basket += item == END


@helper
def _write_lists(followers: np.ndarray, positions: int, room: Room) -> None:
    """The tally holds the address of each list's next position. Rare items and END have 0."""
    cursors, basket, passed = _tally(room), 0, 0
    for item in followers:
        passed += 1
        if cursors[item]:
            pointer(cursors[item], np.int32)[0] = pointer(positions, np.int32)[basket] + passed
            cursors[item] += 4
        basket += item == END
        passed *= item != END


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
