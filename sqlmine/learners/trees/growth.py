"""Grows one tree, depth first, with a team of threads.

Each node takes four turns: one thread picks it, all search a share of its columns, one decides, and all divide their
own share of its rows. A large node keeps its histograms, so that only its smaller child's need adding up. A small node,
or one that tries only some columns, adds up a few columns at a time and forgets them.
"""

from typing import NamedTuple

import numpy as np

from sqlmine.data.kernels import helper, kernel, pointer, scramble
from sqlmine.data.teamwork import await_turn, claim, finish
from sqlmine.forms.trees.nodes import NONE
from sqlmine.learners.trees.bins import Bins
from sqlmine.learners.trees.histograms import AHEAD, add_columns, add_rows, add_times, clear, count_in, prefetch
from sqlmine.learners.trees.splits import ABSENT, NO_SPLIT, Criterion, Scratch, search

STRIPE = 4096  # rows are dealt to the parts in stripes, so that a sorted table is shared evenly too

NODE = np.dtype(
    [
        *((name, np.int32) for name in ("parent", "column", "depth")),
        *((name, np.bool_) for name in ("takes_unknown", "keeps_histograms")),
        *((name, np.float64) for name in ("at_most", "gain")),
        *((name, np.int64) for name in ("mass", "total")),  # of a root, or after a split in two
        ("listed", np.uint8, 32),  # a bit for each bin of a category that leads here
    ],
    align=True,
)
FOUND = np.dtype([("gain", np.float64), ("spread", np.float64), ("mass", np.int64), ("total", np.int64)])

# The fields of Growth.state. FRESH is the place on the stack for which the parts have just added up histograms.
(NODES, HEIGHT, CURRENT, CHOSEN, DRAWN, WINNER, WAYS, FRESH, SMALLER, WORK, STOP, STATUS, SEED) = range(13)
GROWING, LABELLING, GROWN, FULL = range(4)


class Growth(NamedTuple):
    max_depth: int
    inputs_tried: int  # at each node
    keep_from: int  # rows
    target: np.ndarray  # float64, to tell when a node is pure
    examples: np.ndarray  # int64 [rows, 2]: see histograms
    order: np.ndarray  # int32, twice the rows: a node's rows stand together, in the half for its depth's parity
    spans: np.ndarray  # int32 [nodes, 2 * parts, 2]: where, for each part's own rows and then for its passengers
    regions: np.ndarray  # each part's share of `order`
    leaves: np.ndarray  # int32: each row's, in the end
    nodes: np.ndarray
    stack: np.ndarray
    state: np.ndarray
    inputs: np.ndarray  # shuffled as they are drawn
    chosen: np.ndarray  # the columns to search
    found: np.ndarray  # for each of those
    branches: np.ndarray  # int16 [chosen, 256]
    kept: np.ndarray  # histograms for each place on the stack
    partial: np.ndarray  # and for each part
    passing: np.ndarray  # a few for each part
    counters: np.ndarray  # int64 [parts, 256]
    scratch: Scratch  # each array has a row for each part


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
                _divide(bins, growth, part)
            elif turn % 4 == 2:
                _search(bins, criterion, growth, part)
            elif part == 0 and turn % 4 == 1:
                _pick(bins, criterion, growth, turn)
            elif part == 0:
                _decide(bins, criterion, growth, turn)
            finish(board)
        turn += 1
        await_turn(board, turn)


@helper
def _span(growth: Growth, node: int, shard: int) -> slice:
    half = growth.nodes[node].depth % 2 * len(growth.leaves)
    return slice(half + growth.spans[node, shard, 0], half + growth.spans[node, shard, 1])


@helper
def _row_count(growth: Growth, node: int) -> int:
    count = 0
    for part in range(len(growth.counters)):
        count += growth.spans[node, part, 1] - growth.spans[node, part, 0]
    return count


@helper
def _is_pure(growth: Growth, node: int) -> bool:
    seen = np.nan
    for part in range(len(growth.counters)):
        for row in growth.order[_span(growth, node, part)]:
            if growth.target[row] < seen or growth.target[row] > seen:
                return False
            seen = growth.target[row]
    return True


@helper
def _pick(bins: Bins, criterion: Criterion, growth: Growth, turn: int) -> None:
    """Take leaves off the stack until a node can be split, and choose its columns."""
    state, inputs = growth.state, growth.inputs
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
        rows = _row_count(growth, node)
        if growth.nodes[node].depth < growth.max_depth and rows >= 2 * criterion.min_leaf:  # noqa: SIM102
            if criterion.gradients or not _is_pure(growth, node):
                break
        state[HEIGHT] -= 1
    else:
        state[STATUS], state[FRESH] = LABELLING, NONE
        return
    for i in range(state[DRAWN], min(len(inputs), state[DRAWN] + growth.inputs_tried)):
        if growth.inputs_tried < len(inputs):
            state[SEED] += 1
            other = i + np.int64(scramble(np.uint64(state[SEED])) >> np.uint64(1)) % (len(inputs) - i)
            inputs[i], inputs[other] = inputs[other], inputs[i]
        for column in range(bins.starts[inputs[i]], bins.starts[inputs[i] + 1]):
            growth.chosen[state[CHOSEN]] = column
            state[CHOSEN] += 1
    state[WORK] -= (rows + 500 * growth.passing.shape[3]) * state[CHOSEN]


@helper
def _search(bins: Bins, criterion: Criterion, growth: Growth, part: int) -> None:
    state, parts, passing = growth.state, len(growth.counters), growth.passing[part]
    scratch = Scratch(growth.scratch.order[part], growth.scratch.keys[part], growth.scratch.sums[part])
    first, last = state[CHOSEN] * part // parts, state[CHOSEN] * (part + 1) // parts
    node, fresh = state[CURRENT], state[FRESH]
    keeps = growth.nodes[node].keeps_histograms
    for i in range(first, last):
        column, turn = growth.chosen[i], (i - first) % len(passing)
        size = bins.sizes[column]
        if fresh != NONE:
            clear(growth.kept[fresh, column], size)
            for other in range(parts):
                add_times(np.int64(1), growth.partial[other, column], growth.kept[fresh, column], size)
            if fresh:
                add_times(np.int64(-1), growth.kept[fresh, column], growth.kept[fresh - 1, column], size)
        if not keeps and turn == 0:
            columns = growth.chosen[i : min(last, i + len(passing))]
            for c in range(len(columns)):
                clear(passing[c], bins.sizes[columns[c]])
            for shard in range(parts):
                add_columns(bins.by_row, columns, growth.order[_span(growth, node, shard)], growth.examples, passing)
        cells, found = growth.kept[state[HEIGHT] - 1, column] if keeps else passing[turn], growth.found[i]
        category = bins.first_codes[column] >= 0
        found.gain, found.spread = search(cells, size, category, criterion, scratch, growth.branches[i])
        found.mass, found.total = scratch.sums[1, 0], scratch.sums[1, 1]


@helper
def _best_gain(criterion: Criterion, found: np.ndarray) -> int:
    best, winner = 0.0 if criterion.gradients else NO_SPLIT, NONE
    for i in range(len(found)):
        if found[i].gain > best:
            best, winner = found[i].gain, i
    return winner


@helper
def _best_gain_ratio(bins: Bins, criterion: Criterion, growth: Growth) -> int:
    """C4.5's choice: a number pays for its choice of thresholds, and only an input of at least average gain can win."""
    found, node = growth.found, growth.state[CURRENT]
    rows, weight = _row_count(growth, node), 0.0
    for part in range(len(growth.counters)):
        for row in growth.order[_span(growth, node, part)]:
            weight += growth.examples[row, 0] >> criterion.units.count_bits
    row_weight, total, count = weight / criterion.units.weight / rows, 0.0, 0
    for slot in range(len(bins.starts) - 1):
        first, last = bins.starts[slot], bins.starts[slot + 1]
        best = first + _best_gain(criterion, found[first:last])
        thresholds = min(rows - 1, (last - first - 1) * 254 + bins.sizes[last - 1] - 2)
        price = row_weight * np.log2(max(1, thresholds)) if bins.first_codes[first] < 0 else 0.0
        for i in range(first, last):
            found[i].gain = found[i].gain - price if i == best else NO_SPLIT
        if best >= first and found[best].gain > 1e-9 * rows * row_weight:
            total, count = total + found[best].gain, count + 1
    highest, winner = 0.0, NONE
    for i in range(len(found) if count else 0):
        if found[i].gain >= 0.999 * total / count and found[i].gain > highest * found[i].spread:
            highest, winner = found[i].gain / found[i].spread, i
    return winner


@helper
def _decide(bins: Bins, criterion: Criterion, growth: Growth, turn: int) -> None:
    state, nodes = growth.state, growth.nodes
    state[WINNER], state[FRESH] = NONE, NONE
    if state[STATUS] != GROWING:
        return
    if state[WORK] < 0:
        state[STOP] = turn + 1
    if criterion.gain_ratio:
        winner = _best_gain_ratio(bins, criterion, growth)
    else:
        winner = _best_gain(criterion, growth.found[: state[CHOSEN]])
    state[DRAWN] += growth.inputs_tried
    if winner == NONE and state[DRAWN] < len(growth.inputs):
        return  # the node stays on the stack, and tries other inputs
    state[DRAWN], state[HEIGHT] = 0, state[HEIGHT] - 1
    if winner == NONE:
        return
    node, found, branches, ways = nodes[state[CURRENT]], growth.found[winner], growth.branches[winner], 0
    for branch in branches:
        ways = max(ways, branch + 1)
    if state[NODES] + ways > len(nodes):
        state[STATUS], state[STOP] = FULL, turn + 1
        return
    first, children = state[NODES], nodes[state[NODES] : state[NODES] + ways]
    state[NODES], state[WINNER], state[WAYS] = first + ways, winner, ways
    node.column, node.gain = growth.chosen[winner], found.gain
    children[0].mass, children[1].mass = found.mass, node.mass - found.mass
    children[0].total, children[1].total = found.total, node.total - found.total
    left_rows, rows = count_in(found.mass, criterion.units), count_in(node.mass, criterion.units)
    keep = node.keeps_histograms and node.depth + 1 < growth.max_depth and rows >= growth.keep_from
    for way in range(ways):
        child = children[way]
        child.parent, child.column, child.depth, child.gain = state[CURRENT], NONE, node.depth + 1, 0.0
        child.takes_unknown, child.keeps_histograms, child.at_most = way == branches[0], keep, np.inf
        for byte in range(32):
            child.listed[byte] = 0
        # The smaller of two goes on top, so that few nodes wait with their histograms.
        growth.stack[state[HEIGHT] + (way if 2 * left_rows > rows else ways - 1 - way)] = first + way
    state[HEIGHT] += ways
    if keep:
        state[FRESH], state[SMALLER] = state[HEIGHT] - 1, growth.stack[state[HEIGHT] - 1]
    _describe(bins, node.column, branches, children)


@helper
def _describe(bins: Bins, column: int, branches: np.ndarray, children: np.ndarray) -> None:
    """Give the children their conditions, and a branch to each bin that has no rows here."""
    previous = 0
    for bin_ in range(1, bins.sizes[column]):
        branch = branches[bin_]
        if bins.first_codes[column] >= 0:
            if branch == ABSENT:
                branches[bin_] = branches[0]
            elif branch != branches[0] or len(children) > 2:
                children[branch].listed[bin_ // 8] |= 1 << (bin_ % 8)
        elif branch != ABSENT:
            if previous and branch != branches[previous]:
                middle = (previous + bin_ - 1) // 2
                children[branches[previous]].at_most = bins.ruler.edges[column, middle - 1]
            previous = bin_
    way = 0
    for bin_ in range(1, bins.sizes[column] if previous else 0):
        branches[bin_] = way
        way += children[way].at_most <= bins.ruler.edges[column, bin_ - 1]


@helper
def _divide(bins: Bins, growth: Growth, part: int) -> None:
    state, parts, spans = growth.state, len(growth.counters), growth.spans
    if state[CURRENT] == NONE:
        _deal(growth, part)
    for shard in range(part, 2 * parts, parts):
        if state[STATUS] == LABELLING:
            for node in range(state[NODES]):
                if growth.nodes[node].column == NONE:
                    for row in growth.order[_span(growth, node, shard)]:
                        growth.leaves[np.uint32(row)] = node
        elif state[WINNER] != NONE:
            node, children = state[CURRENT], spans[state[NODES] - state[WAYS] : state[NODES], shard]
            column, branches = bins.by_column[growth.nodes[node].column], growth.branches[state[WINNER]]
            rows, out = (
                growth.order[_span(growth, node, shard)],
                growth.order[(1 - growth.nodes[node].depth % 2) * len(growth.leaves) :],
            )
            _partition(rows, column, branches, spans[node, shard, 0], out, children, growth.counters[part])
    if state[FRESH] != NONE:
        for column in range(len(bins.sizes)):
            clear(growth.partial[part, column], bins.sizes[column])
        add_rows(bins.by_row, growth.order[_span(growth, state[SMALLER], part)], growth.examples, growth.partial[part])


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
