"""The isolation forest: random splits isolate a strange row in few steps.

A split on a category sends one random value one way, the node's other values another, and all values that the node
never saw to a leaf of their own. So a rare value, or a rare combination, is isolated at once. Likewise, a BOOLEAN
on which a node's rows all agree still gets a leaf for its other value.
"""

import math
from typing import NamedTuple

import numpy as np

from sqlmine.data.dataset import Dataset
from sqlmine.data.kernels import helper, kernel, scramble
from sqlmine.errors import SqlmineError
from sqlmine.forms.isolation.form import Isolation
from sqlmine.forms.trees.nodes import NONE, Nodes
from sqlmine.learners.base import Fit
from sqlmine.learners.outliers.fences import FENCE_ROWS, fences_of

MAX_SAMPLED_ROWS = 1 << 22  # in all trees together

_POOL_CELLS = 1 << 22  # the trees draw their rows from a random pool of about this size
_MOST_ROUNDING = 0.02  # of a node's range
_FREE_SPLITS = 4  # on a path, of those that only wait for a value that the node never saw


class _Growth(NamedTuple):
    """What a tree needs only while it grows."""

    rows: np.ndarray  # those of each node stand together
    starts: np.ndarray  # for each node
    levels: np.ndarray  # its number of ancestors
    inputs: np.ndarray  # in the order in which they were last tried
    seen: np.ndarray
    counts: np.ndarray  # of nodes and of codes
    state: np.ndarray  # of the random numbers


def fit(data: Dataset, trees: int = 100, sample_size: int = 256) -> Fit:
    random, shape, size = np.random.default_rng([data.seed, 2]), data.encoding.shape(1), min(sample_size, len(data))
    if trees * size > MAX_SAMPLED_ROWS:
        raise SqlmineError(f"trees times sample_size is {trees * size:,}, and the limit is {MAX_SAMPLED_ROWS:,}.")
    width = shape.numbers + len(shape.categories)
    pool, _, weights = data.sample(min(max(trees * size, FENCE_ROWS), max(8 * size, _POOL_CELLS // width)))
    odds = None if weights is None else weights / weights.sum()

    def drawn(count: int) -> np.ndarray:
        return random.choice(pool.rows, min(count, pool.rows), replace=odds is not None, p=odds)

    samples, fences = [drawn(size) for _ in range(trees)], fences_of(pool.numbers[:, drawn(FENCE_ROWS)], data.summary)
    states, depth = random.integers(2**64, size=(trees, 1), dtype=np.uint64), math.ceil(math.log2(max(2, size)))
    flags = np.array([f.kind == "boolean" for f in data.encoding.owners], bool)

    def grow(tree: int) -> Nodes:
        room = (2 + (_FREE_SPLITS + 2) * bool(shape.categories or flags.any())) * size + 8
        nodes = Nodes(
            parent=np.full(room, NONE, np.int32),
            at_most=np.full(room, np.inf),
            takes_unknown=np.zeros(room, bool),
            input=np.full(room, NONE, np.int32),
            gain=np.zeros(room, np.float32),
            rows=np.zeros(room, np.int64),
            weight=np.zeros(room),
            outputs=np.zeros((room, 1)),
            code_counts=np.zeros(room, np.int32),
            codes=np.zeros(size * (depth + _FREE_SPLITS) * bool(shape.categories), np.int32),
        )
        starts, levels = np.zeros((2, room), np.int64)
        seen, counts = np.empty(size, np.int32), np.array([1, 0])
        growth = _Growth(samples[tree], starts, levels, np.arange(width), seen, counts, states[tree])
        _grow(*pool, flags, depth, nodes, growth)
        return Nodes._make([*(array[: counts[0]] for array in nodes[:-1]), nodes.codes[: counts[1]]])

    nodes = Nodes.joined(data.executor.map(grow, range(trees)))
    nodes.weight[:] = nodes.rows
    nodes.outputs[:, 0] += _path_lengths(nodes.rows)
    scale = -math.log(2) / (trees * max(1.0, _path_lengths(np.array([size]))[0]))
    form = Isolation(shape, nodes, np.zeros(1), np.zeros(trees, np.int32), np.full(trees, scale), fences=fences)
    return Fit(form, "exponential")


def _path_lengths(rows: np.ndarray) -> np.ndarray:
    """How many more random splits it would take, on average, to isolate one of so many rows."""
    others = np.maximum(rows - 1, 1)
    return np.where(rows > 2, 2 * (np.log(others) + np.euler_gamma - others / (others + 1)), rows == 2)


@helper
def _uniform(state: np.ndarray) -> float:
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    return (scramble(state[0]) >> np.uint64(11)) / 2.0**53


@kernel
def _grow(numbers: np.ndarray, codes: np.ndarray, flags: np.ndarray, depth: int, nodes: Nodes, growth: _Growth) -> None:
    """Breadth first. A node's output is the number of splits that count on the way to it."""
    inputs, node = growth.inputs, 0
    nodes.rows[0] = len(growth.rows)
    while node < growth.counts[0] and growth.counts[0] + 3 <= len(nodes.parent):
        open_node = nodes.rows[node] > 1 and nodes.outputs[node, 0] < depth
        for tried in range(len(inputs) if open_node and growth.levels[node] < depth + _FREE_SPLITS else 0):
            drawn = tried + int(_uniform(growth.state) * (len(inputs) - tried))
            inputs[tried], inputs[drawn] = inputs[drawn], inputs[tried]
            slot = inputs[tried]
            if (
                _split_number(numbers[slot], flags[slot] and not _asked(slot, node, nodes), node, nodes, growth)
                if slot < len(numbers)
                else _split_category(codes[slot - len(numbers)], slot, node, nodes, growth)
            ):
                nodes.input[node] = slot
                break
        node += 1


@helper
def _asked(slot: int, node: int, nodes: Nodes) -> bool:
    """Whether an ancestor splits on the input."""
    above = nodes.parent[node]
    while above != NONE and nodes.input[above] != slot:
        above = nodes.parent[above]
    return above != NONE


@helper
def _add_child(node: int, rows: np.ndarray, nodes: Nodes, growth: _Growth) -> int:
    """Its rows follow those of its last sibling. A split that leaves all rows together does not lengthen their path."""
    child = growth.counts[0]
    growth.counts[0] += 1
    follows = nodes.parent[child - 1] == node
    growth.starts[child] = growth.starts[child - 1] + nodes.rows[child - 1] if follows else growth.starts[node]
    nodes.parent[child], nodes.rows[child], growth.levels[child] = node, len(rows), growth.levels[node] + 1
    nodes.outputs[child, 0] = nodes.outputs[node, 0] + (len(rows) < nodes.rows[node])
    nodes.gain[node] = max(nodes.gain[node], len(rows) ** 2 / nodes.rows[node] * (len(rows) < nodes.rows[node]))
    return child


@helper
def _to_front(values: np.ndarray, rows: np.ndarray, low: float, high: float, unknown: bool) -> int:
    """Move the rows with a value from `low` to `high` to the front, and count them."""
    count = 0
    for i in range(len(rows)):
        value = values[rows[i]]
        if low <= value <= high or (unknown and value != value):
            rows[i], rows[count] = rows[count], rows[i]
            count += 1
    return count


@helper
def _split_number(values: np.ndarray, new_flag: bool, node: int, nodes: Nodes, growth: _Growth) -> bool:
    rows, low, high = growth.rows[growth.starts[node] :][: nodes.rows[node]], math.inf, -math.inf
    for row in rows:
        low, high = values[row] if values[row] < low else low, values[row] if values[row] > high else high
    if new_flag and low == high:
        low, high = 0.0, 1.0
    if not low < high:
        return False
    share = _uniform(growth.state)
    cut = low * (1 - share) + high * share
    narrow, lead = np.float64(np.float32(cut)), 0  # such bounds are scored faster, but too coarse for a large offset
    if low <= narrow < high and abs(narrow - cut) < _MOST_ROUNDING * (high - low):
        cut = narrow
    cut = cut if low <= cut < high else low
    for row in rows:
        lead += int(values[row] <= cut) - int(values[row] > cut)
    count = _to_front(values, rows, low, cut, lead >= 0)  # an unknown value goes with the majority
    left, right = _add_child(node, rows[:count], nodes, growth), _add_child(node, rows[count:], nodes, growth)
    nodes.at_most[left], nodes.takes_unknown[left if lead >= 0 else right] = cut, True
    return True


@helper
def _split_category(codes: np.ndarray, slot: int, node: int, nodes: Nodes, growth: _Growth) -> bool:
    rows = growth.rows[growth.starts[node] :][: nodes.rows[node]]
    known = _to_front(codes, rows, 0.0, math.inf, False)
    seen = _distinct(codes, rows[:known], growth.seen)
    if not seen or (seen == 1 and _asked(slot, node, nodes)):
        return False
    chosen = growth.seen[int(_uniform(growth.state) * seen)]
    count = _to_front(codes, rows, float(chosen), float(chosen), False)
    _to_front(codes, rows[count:], 0.0, math.inf, False)
    for part in (rows[:count], rows[count:known]):
        if len(part):
            listed = _distinct(codes, part, nodes.codes[growth.counts[1] :])
            nodes.code_counts[_add_child(node, part, nodes, growth)] = listed
            growth.counts[1] += listed
    nodes.takes_unknown[_add_child(node, rows[known:], nodes, growth)] = True
    return True


@helper
def _distinct(codes: np.ndarray, rows: np.ndarray, out: np.ndarray) -> int:
    """Write the rows' codes once each, rising, and count them."""
    count = 0
    for row in rows:
        at = count
        while at and out[at - 1] > codes[row]:
            at -= 1
        if not at or out[at - 1] != codes[row]:
            for i in range(count, at, -1):
                out[i] = out[i - 1]
            out[at] = codes[row]
            count += 1
    return count
