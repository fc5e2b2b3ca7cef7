"""Chooses among the splits that were found for a node, and makes its children."""

import numpy as np

from sqlmine.data.kernels import helper, scramble
from sqlmine.forms.trees.nodes import NONE
from sqlmine.learners.trees.bins import Bins
from sqlmine.learners.trees.histograms import count_in
from sqlmine.learners.trees.splits import ABSENT, NO_SPLIT, Criterion
from sqlmine.learners.trees.workspace import (
    BY_PARTS,
    CHOSEN,
    CURRENT,
    DRAWN,
    FRESH,
    FULL,
    GROWING,
    HEIGHT,
    NODES,
    SMALLER,
    STATUS,
    STOP,
    WAYS,
    WINNER,
    WORK,
    Growth,
)

_FEW_ROWS = 4096  # see BY_PARTS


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
    found, mass = growth.found, growth.nodes[growth.state[CURRENT]].mass
    rows, weight = count_in(mass, criterion.units), mass >> criterion.units.count_bits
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
def decide(bins: Bins, criterion: Criterion, growth: Growth, turn: int) -> None:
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
    # A node's mass is kept up only through splits in two.
    last_on_top = not criterion.many_ways_for_categories and 2 * left_rows > rows
    keep = node.keeps_histograms and node.depth + 1 < growth.max_depth and rows >= growth.keep_from
    for way in range(ways):
        child = children[way]
        child.parent, child.column, child.depth, child.gain = state[CURRENT], NONE, node.depth + 1, 0.0
        child.takes_unknown, child.keeps_histograms, child.at_most = way == branches[0], keep, np.inf
        child.seed = np.int64(scramble(np.uint64(node.seed - 1 - way)))
        for byte in range(32):
            child.listed[byte] = 0
        # The smaller of two goes on top, so that few nodes wait with their histograms.
        growth.stack[state[HEIGHT] + (way if last_on_top else ways - 1 - way)] = first + way
    state[HEIGHT] += ways
    if keep:
        state[FRESH], state[SMALLER] = state[HEIGHT] - 1, growth.stack[state[HEIGHT] - 1]
        state[BY_PARTS] = len(growth.counters) > 1 and min(left_rows, rows - left_rows) > _FEW_ROWS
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
