"""Fast scoring: eight rows go down a tree side by side, without a branch that the processor could guess wrong.

Rows are first copied to a tile of integer keys that order as the numbers do. A number has two columns there, one in
which unknown is lowest and one in which it is highest, so that a split is a single comparison.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sqlmine.data.inputs import Shape
from sqlmine.data.kernels import helper, kernel
from sqlmine.data.teamwork import await_baton, pass_baton
from sqlmine.forms.trees.nodes import NONE, Links, Nodes, descend

_GROUP = 8  # rows; a tile is [groups, columns, _GROUP]
_HIGHEST = 2**63 - 1
_BLIND_STEPS = 8  # after these, a group stops as soon as all its rows are in leaves
_MAX_BRANCHES = 1 << 28  # bytes in the tables of category splits
_TILE_BYTES, _LARGE_TILE_BYTES, _CACHED_NODES = 1 << 15, 1 << 20, 1 << 16

_COMPARING, _LOOKING_UP, _PLAIN = range(3)  # how a tree is walked
# A row moves on to `child` plus its key's being above `key`, or plus `branches[key + code]`. A leaf is its own child.
_STEP = np.dtype([("key", np.int64), ("place", np.uint32), ("child", np.uint32)])


class Walk(NamedTuple):
    steps: np.ndarray
    branches: np.ndarray  # uint8; it starts with 0 and 1, so that comparisons can go through it too
    columns: np.ndarray  # for each column of a tile: twice its input, plus 1 if unknown is highest
    number_columns: int
    levels: np.ndarray  # for each input: one more than the highest code that any split lists
    ways: np.ndarray
    depths: np.ndarray

    @classmethod
    def of(cls, nodes: Nodes, links: Links, shape: Shape) -> Walk:
        splits, starts = np.flatnonzero(links.children), links.roots[:-1]
        inputs, first = nodes.input[splits], links.first_child[splits]
        on_category = inputs >= shape.numbers
        levels = np.zeros(shape.numbers + len(shape.categories), np.int64)
        listing = np.flatnonzero(nodes.code_counts)
        np.maximum.at(levels, nodes.input[nodes.parent[listing]], nodes.codes[links.code_starts[listing + 1] - 1] + 1)
        sizes = np.where(on_category, levels[inputs] + 1, 0)
        ends = 2 + np.cumsum(sizes)
        awkward = (links.children[splits] > np.where(on_category, 256, 2)) | (on_category & (ends > _MAX_BRANCHES))
        ways = np.zeros(len(nodes.parent), np.int8)
        ways[splits] = np.where(awkward, _PLAIN, on_category)

        wanted = 2 * inputs + (~on_category & ~nodes.takes_unknown[first])
        used = np.bincount(wanted) > 0
        steps = np.zeros(len(nodes.parent), _STEP)
        steps["key"], steps["child"] = _HIGHEST, np.arange(len(steps))
        steps["key"][splits], steps["child"][splits] = ends - sizes, first
        steps["place"][splits] = np.cumsum(used)[wanted] * _GROUP
        branches = np.zeros(ends[ends <= _MAX_BRANCHES].max(initial=2), np.uint8)
        _complete_steps(nodes, links, splits[~awkward], shape.numbers, levels, steps, branches)
        columns = np.append(NONE, np.flatnonzero(used))  # leaves read the first, which stays empty
        number_columns = int(np.searchsorted(columns, 2 * shape.numbers))
        ways, depths = np.maximum.reduceat(ways, starts), np.maximum.reduceat(links.depth, starts)
        return cls(steps, branches, columns, number_columns, levels, ways, depths)

    def new_room(self) -> tuple[np.ndarray, np.ndarray]:
        """A tile, and a leaf for each of its rows. Trees too large for the cache meet more rows at each visit."""
        columns, size = len(self.columns), _TILE_BYTES if len(self.steps) < _CACHED_NODES else _LARGE_TILE_BYTES
        groups = min(256, max(4, size // (8 * _GROUP * columns)))
        return np.zeros((groups, columns, _GROUP), np.int64), np.zeros(groups * _GROUP, np.uint32)


@helper
def _key(number: float) -> int:
    bits = np.float64(number + 0.0).view(np.int64)  # adding 0 turns -0 into 0
    return bits ^ ((bits >> 63) & _HIGHEST)  # type: ignore[return-value]


@kernel
def _complete_steps(
    nodes: Nodes,
    links: Links,
    splits: np.ndarray,
    numbers: int,
    levels: np.ndarray,
    steps: np.ndarray,
    branches: np.ndarray,
) -> None:
    branches[1] = 1
    for node in splits:
        first, start = links.first_child[node], steps[node].key
        if nodes.input[node] < numbers:
            steps[node].key = _key(nodes.at_most[first])
            continue
        for branch in range(links.children[node]):
            for code in range(levels[nodes.input[node]] + 1 if nodes.takes_unknown[first + branch] else 0):
                branches[start + code] = branch
        for branch in range(links.children[node] - 1, -1, -1):
            for at in range(links.code_starts[first + branch], links.code_starts[first + branch + 1]):
                branches[start + nodes.codes[at]] = branch


def _walker(looks_up: bool) -> Any:
    """An instruction that takes one group of a tile from a root to its leaves, with each row's node in a register."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        steps, branches, first_category, group, root, depth, leaves = arguments
        wide = root.type

        def load(address: Any, offset: Any, bits: int) -> Any:
            item = ir.IntType(bits)
            bytes_ = builder.gep(builder.inttoptr(address, ir.IntType(8).as_pointer()), [offset])
            return builder.zext(builder.load(builder.bitcast(bytes_, item.as_pointer())), wide)

        def advance(row: int, node: Any) -> Any:
            step = builder.shl(node, wide(4))
            key, place, child = (
                load(steps, builder.add(step, wide(at)), bits) for at, bits in ((0, 64), (8, 32), (12, 32))
            )
            value = load(group, builder.add(builder.shl(place, wide(3)), wide(8 * row)), 64)
            branch = builder.zext(builder.icmp_signed(">", value, key), wide)
            if looks_up:
                at = builder.select(builder.icmp_signed(">=", place, first_category), builder.add(key, value), branch)
                at.set_metadata("unpredictable", builder.module.add_metadata([]))
                branch = load(branches, at, 8)
            return builder.add(child, branch)

        nodes = [cgutils.alloca_once_value(builder, root) for _ in range(_GROUP)]
        blind = builder.select(builder.icmp_signed("<", depth, wide(_BLIND_STEPS)), depth, wide(_BLIND_STEPS))
        with cgutils.for_range(builder, blind):
            for row, node in enumerate(nodes):
                builder.store(advance(row, builder.load(node)), node)
        with cgutils.for_range(builder, builder.sub(depth, blind)) as loop:
            moved = wide(0)
            for row, node in enumerate(nodes):
                before = builder.load(node)
                builder.store(after := advance(row, before), node)
                moved = builder.or_(moved, builder.xor(before, after))
            with builder.if_then(cgutils.is_null(builder, moved)):
                loop.do_break()
        out = builder.inttoptr(leaves, ir.IntType(32).as_pointer())
        for row, node in enumerate(nodes):
            builder.store(builder.trunc(builder.load(node), ir.IntType(32)), builder.gep(out, [wide(row)]))

    @intrinsic
    def walker(
        _: Any, steps: Any, branches: Any, first_category: Any, group: Any, root: Any, depth: Any, leaves: Any
    ) -> Any:
        return types.void(*[types.intp] * 7), emit

    return walker


_compare_down, _look_down = _walker(False), _walker(True)


@helper
def _fill_tile(walk: Walk, numbers: np.ndarray, codes: np.ndarray, first: int, rows: int, tile: np.ndarray) -> None:
    for column in range(1, len(walk.columns)):
        slot = walk.columns[column] // 2
        if column < walk.number_columns:
            values, unknown = numbers[slot][first:], _HIGHEST if walk.columns[column] % 2 else -_HIGHEST
            for r in range(np.uint64(rows)):
                key = _key(values[r]) if values[r] == values[r] else unknown
                tile[r >> np.uint64(3), column, r & np.uint64(7)] = key
        else:
            given, levels = codes[slot - len(numbers)][first:], np.uint32(walk.levels[slot])
            for r in range(np.uint64(rows)):
                tile[r >> np.uint64(3), column, r & np.uint64(7)] = min(np.uint32(given[r]), levels)


@kernel
def score_rows(
    nodes: Nodes,
    links: Links,
    walk: Walk,
    base: np.ndarray,
    first_outputs: np.ndarray,
    scales: np.ndarray,
    numbers: np.ndarray,
    codes: np.ndarray,
    tile: np.ndarray,
    leaves: np.ndarray,
    outputs: np.ndarray,
    baton: np.ndarray,
) -> None:
    pass_baton(baton)
    steps, branches, first_category = walk.steps.ctypes.data, walk.branches.ctypes.data, walk.number_columns * _GROUP
    for output in range(len(outputs)):
        for r in range(outputs.shape[1]):
            outputs[output, r] = base[output]
    for first in range(0, outputs.shape[1], len(leaves)):
        rows = min(len(leaves), outputs.shape[1] - first)
        _fill_tile(walk, numbers, codes, first, rows, tile)
        for tree in range(len(scales)):
            root, depth, way, scale = links.roots[tree], walk.depths[tree], walk.ways[tree], scales[tree]
            for r in range(rows if way == _PLAIN else 0):
                leaves[r] = descend(nodes, links, root, np.int64(depth), numbers, codes, first + r)
            for group in range(0 if way == _PLAIN else -(-rows // _GROUP)):
                keys, reached = tile.ctypes.data + group * tile.strides[0], leaves.ctypes.data + 4 * _GROUP * group
                if way == _COMPARING:
                    _compare_down(steps, branches, first_category, keys, root, depth, reached)
                else:
                    _look_down(steps, branches, first_category, keys, root, depth, reached)
            for k in range(nodes.outputs.shape[1]):
                sums = outputs[first_outputs[tree] + k][first:]
                for r in range(rows):
                    sums[r] += scale * nodes.outputs[leaves[r], k]
    await_baton(baton)
