"""A depth-first search for frequent itemsets (Eclat), which threads share by the itemsets' first item."""

from concurrent.futures import wait
from typing import NamedTuple

import numpy as np

from sqlmine.data.executor import Executor
from sqlmine.data.kernels import helper, kernel, pointer
from sqlmine.data.machine import LINE
from sqlmine.data.teamwork import claim, new_board
from sqlmine.forms.rules.itemsets import Itemsets
from sqlmine.forms.rules.tables import MAX_SIZE, NO_PREFIX
from sqlmine.learners.apriori.covers import COUNT, ITEM, MEMBER, Covers
from sqlmine.learners.apriori.extensions import (
    FRAME,
    FREE,
    LINES,
    MEMBERS,
    NEXT,
    SIZE,
    STOP,
    Room,
    extend_by_bitsets,
    extend_by_lists,
)

ARENA = 1 << 26  # bytes for each thread at first. Only those that it uses become memory.
_PARTS = 256
_REPORT_EVERY = 64  # itemsets
_POLL = 0.05  # seconds


class Limits(NamedTuple):
    min_count: int
    max_size: int
    max_itemsets: int


class _Shared(NamedTuple):
    board: np.ndarray
    # How many itemsets each thread has found. All stop once the sum passes max_itemsets, so writing more stops them.
    ledger: np.ndarray
    spans: np.ndarray  # [parts, 3]: the thread that searched each part, and where the part starts and ends in its log


def find_itemsets(covers: Covers, limits: Limits, executor: Executor) -> Itemsets | None:
    """None if there are more than `limits.max_itemsets`."""
    items, arena = len(covers.members), ARENA
    parts, threads = min(items, _PARTS), min(items, executor.threads)
    # A log has a row of (depth, item, count) for each itemset, in the order of the search.
    logs = [np.empty((limits.max_itemsets + 1, 3), np.int32) for _ in range(threads)]
    while True:
        shared = _Shared(new_board(parts), np.zeros((threads + 1, 16), np.int64), np.zeros((parts, 3), np.int64))
        if _search_together(covers, limits, shared, logs, arena, executor):
            break
        arena *= 8
    total = int(shared.ledger.sum())
    if total > limits.max_itemsets:
        return None
    itemsets = Itemsets(np.empty(total, np.int32), np.empty(total, np.int32), np.empty(total, np.int64))
    addresses = np.array([log.ctypes.data for log in logs], np.int64)
    _arrange(addresses, shared.spans, np.zeros(MAX_SIZE + 1, np.int64), itemsets)
    return itemsets


def _search_together(
    covers: Covers, limits: Limits, shared: _Shared, logs: list[np.ndarray], arena: int, executor: Executor
) -> bool:
    """False if the arenas were too small."""
    items = len(covers.members)

    def search(thread: int) -> bool:
        room = Room(
            np.empty(arena, np.uint8),
            np.empty((MAX_SIZE + 1, FRAME), np.int64),
            np.empty_like(covers.stream),
            np.zeros(items + 1, np.int64),
            np.empty(items + 1, np.int32),
        )
        return _search(covers.members, covers.lines, covers.stream, limits, shared, thread, room, logs[thread])

    searches = [executor.submit(search, thread) for thread in range(len(logs))]
    try:
        while wait(searches, _POLL).not_done:
            executor.report(np.count_nonzero(shared.spans[:, 2]) / len(shared.spans), "finding itemsets")
    except BaseException:
        shared.ledger[-1, 0] = limits.max_itemsets + 1
        raise
    return all(search.result() for search in searches)


@kernel
def _search(
    roots: np.ndarray,
    lines: int,
    stream: np.ndarray,
    limits: Limits,
    shared: _Shared,
    thread: int,
    room: Room,
    log: np.ndarray,
) -> bool:
    frames, parts, too_many, found = room.frames, len(shared.spans), limits.max_itemsets + 1, 0
    root = frames[0]
    root[MEMBERS], root[SIZE], root[LINES] = roots.ctypes.data, len(roots), lines
    root[FREE] = (np.int64(room.arena.ctypes.data) + LINE - 1) & -LINE
    for part in range(parts):
        if not claim(shared.board, part, np.int64(0)):
            continue
        root[NEXT], root[STOP] = len(roots) * part // parts, len(roots) * (part + 1) // parts
        depth, first = 0, found
        while depth >= 0:
            frame = frames[depth]
            member, members = frame[NEXT], pointer(frame[MEMBERS], np.int64)
            if member == frame[STOP]:
                depth -= 1
                continue
            frame[NEXT] += 1
            log[found, 0] = depth
            log[found, 1], log[found, 2] = members[MEMBER * member + ITEM], members[MEMBER * member + COUNT]
            found += 1
            if max(found, (2 << depth) - 1) >= too_many:  # every subset of this itemset is frequent too
                shared.ledger[thread, 0] = too_many
                return True
            if found % _REPORT_EVERY == 0 and _report(shared.ledger, thread, found) >= too_many:
                return True
            if depth + 1 < limits.max_size and member + 1 < frame[SIZE]:
                depth += 1
                if frame[LINES]:
                    fitted = extend_by_bitsets(frame, member, limits.min_count, room, frames[depth])
                else:
                    last = depth + 1 == limits.max_size
                    fitted = extend_by_lists(frame, member, stream, limits.min_count, last, room, frames[depth])
                if not fitted:
                    shared.ledger[thread, 0] = too_many
                    return False
        shared.spans[part, 0], shared.spans[part, 1], shared.spans[part, 2] = thread, first, found
    shared.ledger[thread, 0] = found
    return True


@helper
def _report(ledger: np.ndarray, thread: int, found: int) -> int:
    """Returns what all threads have found."""
    ledger[thread, 0], total = found, 0
    for other in range(len(ledger)):
        total += ledger[other, 0]
    return total


@kernel
def _arrange(logs: np.ndarray, spans: np.ndarray, cursors: np.ndarray, itemsets: Itemsets) -> None:
    """Sort the parts' itemsets by size. The order no longer shows which thread found what."""
    for part in range(len(spans)):
        log = pointer(logs[spans[part, 0]], np.int32)
        for row in range(spans[part, 1], spans[part, 2]):
            cursors[log[3 * row] + 1] += 1
    for depth in range(1, len(cursors)):
        cursors[depth] += cursors[depth - 1]
    for part in range(len(spans)):
        log = pointer(logs[spans[part, 0]], np.int32)
        for row in range(spans[part, 1], spans[part, 2]):
            depth = log[3 * row]
            at = cursors[depth]
            itemsets.prefix[at] = cursors[depth - 1] - 1 if depth else NO_PREFIX
            itemsets.item[at], itemsets.baskets[at] = log[3 * row + 1], log[3 * row + 2]
            cursors[depth] += 1
