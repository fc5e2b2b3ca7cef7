"""Sends binned rows down a tree that is known by its records."""

import numpy as np

from sqlmine.data.kernels import helper, kernel
from sqlmine.forms.trees.nodes import NONE
from sqlmine.learners.trees.bins import Bins
from sqlmine.learners.trees.histograms import AHEAD

# `bins` has a bit for each bin of the parent's column that leads here. A node's children follow one another.
_STEP = np.dtype([("column", np.int32), ("first", np.int32), ("bins", np.uint64, 4)])
_TILE = 512  # rows that take each step together, so that none waits for the one before


def steps_of(bins: Bins, records: np.ndarray) -> np.ndarray:
    steps = np.zeros(len(records), _STEP)
    steps["column"] = records["column"]
    _chart(bins, records, steps)
    return steps


def leaves_in(steps: np.ndarray, by_row: np.ndarray) -> np.ndarray:
    leaves = np.zeros(len(by_row), np.int32)
    _route(steps, by_row, np.empty(_TILE, np.uint32), leaves)
    return leaves


def gathered(slots: np.ndarray, count: int, leaves: np.ndarray, examples: np.ndarray) -> list[np.ndarray]:
    """The rows that shape the tree at each of `count` nodes. `slots` numbers those, and has `count` for all others."""
    order, ends = np.zeros(len(leaves) + AHEAD, np.int32), np.zeros(count + 2, np.int64)
    _sort(slots, leaves, examples, ends, order)
    return np.split(order, ends[:count])[:count]


@kernel
def _chart(bins: Bins, records: np.ndarray, steps: np.ndarray) -> None:
    end = len(records)
    for first in range(len(records) - 1, 0, -1):
        if records[first - 1].parent == records[first].parent:
            continue
        step, children = steps[records[first].parent], records[first:end]
        step.first, end = first, first
        for bin_ in range(bins.sizes[step.column]):
            steps[first + _way(bins, step.column, bin_, children)].bins[bin_ // 64] |= np.uint64(1 << (bin_ % 64))


@helper
def _way(bins: Bins, column: int, bin_: int, children: np.ndarray) -> int:
    unknown = 0
    for way in range(len(children)):
        child = children[way]
        if bin_ and bins.first_codes[column] < 0:
            if bin_ == 1 or bins.ruler.edges[column, bin_ - 2] < child.at_most:
                return way
        elif child.listed[bin_ // 8] >> (bin_ % 8) & 1:
            return way
        unknown += way * child.takes_unknown
    return unknown


@helper
def _misses(steps: np.ndarray, node: np.uint64, bin_: np.uint64) -> np.uint64:
    return ~steps[node].bins[bin_ >> np.uint64(6)] >> (bin_ & np.uint64(63)) & np.uint64(1)


@kernel
def _route(steps: np.ndarray, by_row: np.ndarray, moving: np.ndarray, leaves: np.ndarray) -> None:
    for start in range(0, len(leaves) if len(steps) > 1 else 0, _TILE):
        count = min(_TILE, len(leaves) - start)
        for i in range(count):
            moving[i] = start + i
        while count:
            still = 0
            for row in moving[:count]:
                step = steps[np.uint32(leaves[row])]
                bin_, node = np.uint64(by_row[row, np.uint32(step.column)]), np.uint64(step.first)
                node += _misses(steps, node, bin_)
                while _misses(steps, node, bin_):  # only where a node has more than two children
                    node += np.uint64(1)
                leaves[row], moving[np.uint64(still)] = node, row
                still += steps[node].column != NONE
            count = still


@kernel
def _sort(slots: np.ndarray, leaves: np.ndarray, examples: np.ndarray, ends: np.ndarray, order: np.ndarray) -> None:
    others = len(ends) - 2
    for row in range(len(leaves)):
        leaves[row] = slots[np.uint32(leaves[row])] if examples[row, 0] else others
        ends[np.uint32(leaves[row] + 1)] += 1
    for slot in range(1, len(ends)):
        ends[slot] += ends[slot - 1]
    for row in range(len(leaves)):
        own = np.uint32(leaves[row])
        order[np.uint64(ends[own])] = row
        ends[own] += 1
