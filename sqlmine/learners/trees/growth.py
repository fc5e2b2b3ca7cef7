"""Grows one tree, depth first, with a team of threads.

Each node takes four turns: one thread picks it, all search a share of its columns, one decides, and all divide their
own share of its rows. A large node keeps its histograms, so that only its smaller child's need adding up. A small node,
or one that tries only some columns, adds up a few columns at a time and forgets them.
"""

import numpy as np

from sqlmine.data.kernels import helper, kernel, scramble
from sqlmine.data.teamwork import await_turn, claim, finish
from sqlmine.forms.trees.nodes import NONE
from sqlmine.learners.trees.bins import Bins
from sqlmine.learners.trees.deciding import decide
from sqlmine.learners.trees.dividing import divide
from sqlmine.learners.trees.histograms import add_columns, add_rows, add_times, clear
from sqlmine.learners.trees.splits import Criterion, Scratch, search
from sqlmine.learners.trees.workspace import (
    BY_PARTS,
    CHOSEN,
    CURRENT,
    DRAWN,
    FRESH,
    GROWN,
    HEIGHT,
    LABELLING,
    SEED,
    SMALLER,
    STATUS,
    STOP,
    WINNER,
    WORK,
    Growth,
    row_count,
    span,
)


@kernel
def grow(bins: Bins, criterion: Criterion, growth: Growth, board: np.ndarray, own: int) -> None:
    """Every thread of the team calls this. It returns when the tree is grown or full, or for a pause."""
    parts, state, turn = len(board) - 1, growth.state, 0
    while turn < state[STOP]:
        for offset in range(parts):
            part = (own + offset) % parts
            if not claim(board, part, turn):
                continue
            if turn % 4 == 0:
                divide(bins, growth, part)
            elif turn % 4 == 2:
                _search(bins, criterion, growth, part)
            elif part == 0 and turn % 4 == 1:
                _pick(bins, criterion, growth, turn)
            elif part == 0:
                decide(bins, criterion, growth, turn)
            finish(board)
        turn += 1
        await_turn(board, turn)


@kernel
def split_root(bins: Bins, criterion: Criterion, growth: Growth) -> None:
    """Make the children of a root whose histograms are given, and whose rows are elsewhere."""
    state = growth.state
    state[CURRENT], state[FRESH], growth.nodes[0].keeps_histograms = 0, NONE, True
    while state[HEIGHT] and state[WINNER] == NONE:
        state[CHOSEN] = 0
        _choose_columns(bins, growth)
        _search(bins, criterion, growth, np.int64(0))
        decide(bins, criterion, growth, np.int64(0))


@helper
def _is_pure(growth: Growth, node: int) -> bool:
    seen = np.nan
    for part in range(len(growth.counters)):
        for row in growth.order[span(growth, node, part)]:
            if growth.target[row] < seen or growth.target[row] > seen:
                return False
            seen = growth.target[row]
    return True


@helper
def _pick(bins: Bins, criterion: Criterion, growth: Growth, turn: int) -> None:
    """Take leaves off the stack until a node can be split, and choose its columns."""
    state = growth.state
    state[CHOSEN] = 0
    if state[STATUS] == LABELLING:
        state[STATUS], state[STOP] = GROWN, turn + 1
        return
    if state[CURRENT] == NONE:
        for part in range(len(growth.counters)):
            growth.nodes[0].mass += growth.counters[part, 0]
            growth.nodes[0].total += growth.counters[part, 1]
    while state[HEIGHT]:
        node = state[CURRENT] = growth.stack[state[HEIGHT] - 1]
        rows = row_count(growth, node)
        if growth.nodes[node].depth < growth.max_depth and rows >= 2 * criterion.min_leaf:  # noqa: SIM102
            if criterion.gradients or not _is_pure(growth, node):
                break
        state[HEIGHT] -= 1
    else:
        state[STATUS], state[FRESH] = LABELLING, NONE
        return
    for part in range(len(growth.counters) * criterion.gain_ratio):  # which needs the mass after any split
        growth.nodes[node].mass *= part > 0
        for row in growth.order[span(growth, node, part)]:
            growth.nodes[node].mass += growth.examples[row, 0]
    _choose_columns(bins, growth)
    state[WORK] -= (rows + 500 * growth.passing.shape[3]) * state[CHOSEN]


@helper
def _choose_columns(bins: Bins, growth: Growth) -> None:
    state, inputs = growth.state, growth.inputs
    if growth.inputs_tried < len(inputs) and not state[DRAWN]:
        state[SEED] = growth.nodes[state[CURRENT]].seed
        for i in range(len(inputs)):
            inputs[i] = i
    for i in range(state[DRAWN], min(len(inputs), state[DRAWN] + growth.inputs_tried)):
        if growth.inputs_tried < len(inputs):
            state[SEED] += 1
            other = i + np.int64(scramble(np.uint64(state[SEED])) >> np.uint64(1)) % (len(inputs) - i)
            inputs[i], inputs[other] = inputs[other], inputs[i]
        for column in range(bins.starts[inputs[i]], bins.starts[inputs[i] + 1]):
            growth.chosen[state[CHOSEN]] = column
            state[CHOSEN] += 1


@helper
def _complete_histograms(bins: Bins, growth: Growth, first: int, last: int) -> None:
    """Of some columns: the smaller child's, and by subtraction its sibling's."""
    parts, fresh, by_parts = len(growth.counters), growth.state[FRESH], growth.state[BY_PARTS]
    for column in range(first, last):
        clear(growth.kept[fresh, column], bins.sizes[column])
        for part in range(parts if by_parts else 0):
            add_times(np.int64(1), growth.partial[part, column], growth.kept[fresh, column], bins.sizes[column])
    for part in range(0 if by_parts else parts):
        rows = growth.order[span(growth, growth.state[SMALLER], part)]
        add_rows(bins.by_row, first, last, rows, growth.examples, growth.kept[fresh])
    for column in range(first, last if fresh else first):
        add_times(np.int64(-1), growth.kept[fresh, column], growth.kept[fresh - 1, column], bins.sizes[column])


@helper
def _search(bins: Bins, criterion: Criterion, growth: Growth, part: int) -> None:
    state, parts, passing = growth.state, len(growth.counters), growth.passing[part]
    scratch = Scratch(growth.scratch.order[part], growth.scratch.keys[part], growth.scratch.sums[part])
    first, last = state[CHOSEN] * part // parts, state[CHOSEN] * (part + 1) // parts
    node = state[CURRENT]
    keeps = growth.nodes[node].keeps_histograms
    if state[FRESH] != NONE:
        _complete_histograms(bins, growth, first, last)
    for i in range(first, last):
        column, turn = growth.chosen[i], (i - first) % len(passing)
        if not keeps and turn == 0:
            columns = growth.chosen[i : min(last, i + len(passing))]
            for c in range(len(columns)):
                clear(passing[c], bins.sizes[columns[c]])
            for shard in range(parts):
                add_columns(bins.by_row, columns, growth.order[span(growth, node, shard)], growth.examples, passing)
        cells, found = growth.kept[state[HEIGHT] - 1, column] if keeps else passing[turn], growth.found[i]
        category = bins.first_codes[column] >= 0
        found.gain, found.spread = search(cells, bins.sizes[column], category, criterion, scratch, growth.branches[i])
        found.mass, found.total = scratch.sums[1, 0], scratch.sums[1, 1]
