"""Moves one part's rows down the tree."""

import numpy as np

from sqlmine.data.kernels import helper, pointer
from sqlmine.data.machine import prefetch
from sqlmine.forms.trees.nodes import NONE
from sqlmine.learners.trees.bins import Bins
from sqlmine.learners.trees.histograms import AHEAD, add_rows, clear
from sqlmine.learners.trees.workspace import (
    BY_PARTS,
    CURRENT,
    FRESH,
    LABELLING,
    NODES,
    SMALLER,
    STATUS,
    STRIPE,
    WAYS,
    WINNER,
    Growth,
    span,
)


@helper
def divide(bins: Bins, growth: Growth, part: int) -> None:
    state, parts, spans = growth.state, len(growth.counters), growth.spans
    if state[CURRENT] == NONE:
        _deal(growth, part)
    for shard in range(part, 2 * parts, parts):
        if state[STATUS] == LABELLING:
            for node in range(state[NODES]):
                if growth.nodes[node].column == NONE:
                    for row in growth.order[span(growth, node, shard)]:
                        growth.leaves[np.uint32(row)] = node
        elif state[WINNER] != NONE:
            node, children = state[CURRENT], spans[state[NODES] - state[WAYS] : state[NODES], shard]
            column, branches = bins.by_column[growth.nodes[node].column], growth.branches[state[WINNER]]
            rows, out = (
                growth.order[span(growth, node, shard)],
                growth.order[(1 - growth.nodes[node].depth % 2) * len(growth.leaves) :],
            )
            _partition(rows, column, branches, spans[node, shard, 0], out, children, growth.counters[part])
    if state[FRESH] != NONE and state[BY_PARTS]:
        for column in range(len(bins.sizes)):
            clear(growth.partial[part, column], bins.sizes[column])
        add_rows(
            bins.by_row,
            np.int64(0),
            len(bins.sizes),
            growth.order[span(growth, state[SMALLER], part)],
            growth.examples,
            growth.partial[part],
        )


@helper
def _deal(growth: Growth, part: int) -> None:
    """Give the root this part's rows, and add them up."""
    parts, order, examples = len(growth.counters), growth.order, growth.examples
    start, stop = growth.regions[part], growth.regions[part + 1]
    front, back, mass, total = np.uint64(start), np.uint64(stop), 0, 0
    for first in range(part * STRIPE, len(examples), parts * STRIPE):
        for row in range(np.uint64(first), np.uint64(min(first + STRIPE, len(examples)))):
            order[front] = order[back - np.uint64(1)] = row
            shapes = np.uint64(examples[row, 0] != 0)
            front, back = front + shapes, back + shapes - np.uint64(1)
            mass, total = mass + examples[row, 0], total + examples[row, 1]
    spans, growth.counters[part, 0], growth.counters[part, 1] = growth.spans[0], mass, total
    spans[part, 0], spans[part, 1], spans[parts + part, 0], spans[parts + part, 1] = start, front, front, stop


@helper
def _partition(
    rows: np.ndarray,
    column: np.ndarray,
    branches: np.ndarray,
    start: int,
    out: np.ndarray,
    spans: np.ndarray,
    counters: np.ndarray,
) -> None:
    if len(spans) == 2:  # each row is written at both ends, and stays at one
        front, back = np.uint64(start), np.uint64(start + len(rows) - 1)
        for i in range(len(rows)):
            prefetch(np.intp(column.ctypes.data) + pointer(rows.ctypes.data, np.int32)[i + AHEAD])
            row = np.uint32(rows[i])
            right = np.uint64(branches[column[row]])
            out[front] = out[back] = row
            front, back = front + np.uint64(1) - right, back - right
        spans[0, 0], spans[0, 1], spans[1, 0], spans[1, 1] = start, front, front, start + len(rows)
        return
    for way in range(len(spans)):
        counters[way] = 0
    for row in rows:
        counters[branches[column[row]]] += 1
    for way in range(len(spans)):
        spans[way, 0], spans[way, 1] = start, start + counters[way]
        start, counters[way] = start + counters[way], start
    for row in rows:
        out[counters[branches[column[row]]]] = row
        counters[branches[column[row]]] += 1
