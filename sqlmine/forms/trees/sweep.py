"""Faster scoring for small trees that only compare numbers with float32 bounds, such as an isolation forest's.

No row walks. Every split is tested on a whole tile of rows, from the bottom of the tree up, and passes on for each row
the number of the leaf that it would reach from there. With vectors that is a few cycles for 32 rows. Values are rounded
up to float32, which keeps each on its own side of every such bound.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from sqlmine.data.instructions import spread
from sqlmine.data.kernels import helper, kernel
from sqlmine.data.machine import aligned_zeros, has_feature
from sqlmine.data.teamwork import await_baton, pass_baton
from sqlmine.forms.trees.nodes import Links, Nodes
from sqlmine.forms.trees.slots import MOST_LEAVES, new_slots, pass_on, vector_at

_WIDE = has_feature("avx2")
_LANES, _TILE_ROWS = 64 if has_feature("avx512bw") else 32, 128
_SPLITS_FOR_A_STEP = 16  # testing so many splits takes about as long as walking down one level
_MOST_COLUMNS = 1024  # so that a tile stays in the processor's cache

# `column`, `left` and `right` are offsets in bytes, into the tile and the slots.
_SPLIT = np.dtype(
    [("at_most", np.float32), ("column", np.uint32), ("left", np.uint32), ("right", np.uint32), ("unknown", np.uint32)]
)


class Sweep(NamedTuple):
    """Trees laid out for `sweep_rows`."""

    splits: np.ndarray  # each tree's, children first; `unknown` is 1 if unknown values go left
    starts: np.ndarray  # each tree's first split, and then the number of splits
    columns: np.ndarray  # the numbers that some split reads
    values: np.ndarray  # [trees, MOST_LEAVES]: what each leaf adds

    @classmethod
    def of(cls, nodes: Nodes, links: Links, numbers: int, scales: np.ndarray) -> Sweep | None:
        """None unless it suits these trees and this processor."""
        is_split, roots = links.children > 0, links.roots[:-1]
        counts, depths = np.add.reduceat(is_split, roots, dtype=np.int64), np.maximum.reduceat(links.depth, roots)
        if not _WIDE or counts.max() >= MOST_LEAVES or counts.sum() > _SPLITS_FOR_A_STEP * depths.sum():
            return None
        columns, column_of = np.unique(nodes.input[is_split], return_inverse=True)
        plain = links.children.max() == 2 and nodes.input.max() < numbers and nodes.outputs.shape[1] == 1
        with np.errstate(over="ignore"):
            narrow = np.array_equal(nodes.at_most.astype(np.float32), nodes.at_most)
        if not plain or not narrow or len(columns) > _MOST_COLUMNS:
            return None

        tree, starts = np.repeat(np.arange(len(roots)), np.diff(links.roots)), np.append(0, np.cumsum(counts))
        leaf = np.cumsum(~is_split) - 1 - (starts[tree] + tree)
        turn = starts[tree + 1] - np.cumsum(is_split)  # of a split within its tree
        slots, left = np.where(is_split, MOST_LEAVES + turn, leaf) * _TILE_ROWS, links.first_child[is_split]
        fields = (
            nodes.at_most[left],
            column_of * 4 * _TILE_ROWS,
            slots[left],
            slots[left + 1],
            nodes.takes_unknown[left],
        )
        splits, values = np.empty(len(left), _SPLIT), np.zeros((len(roots), MOST_LEAVES))
        splits[(starts[tree] + turn)[is_split]] = np.rec.fromarrays(fields, _SPLIT)
        values[tree[~is_split], leaf[~is_split]] = (scales[tree] * nodes.outputs[:, 0])[~is_split]
        return cls(splits, starts, columns, values)

    def new_room(self) -> tuple[np.ndarray, np.ndarray]:
        """A tile, and the slots."""
        tile = aligned_zeros(len(self.columns) * _TILE_ROWS).reshape(-1, _TILE_ROWS)
        return tile, new_slots(_TILE_ROWS)


def _chooser(unknown_goes_left: bool) -> Any:
    """An instruction that writes, for each row of a tile, the left slot's byte or the right one's."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        column, at_most, left, right, out = arguments
        bound = spread(builder, at_most, _LANES)
        compare = builder.fcmp_unordered if unknown_goes_left else builder.fcmp_ordered

        def goes_left(part: int) -> Any:
            return compare("<=", builder.load(vector_at(builder, column, bound.type, part), align=4), bound)

        pass_on(builder, _TILE_ROWS, _LANES, goes_left, left, right, out)

    @intrinsic
    def chooser(_: Any, column: Any, at_most: Any, left: Any, right: Any, out: Any) -> Any:
        return types.void(types.intp, types.float32, *[types.intp] * 3), emit

    return chooser


_choose_unknown_left, _choose_unknown_right = _chooser(True), _chooser(False)


@helper
def _rounded_up(value: float) -> float:
    nearest = np.float32(value)
    bits = np.float32(nearest).view(np.int32)
    return np.int32(bits + (nearest < value) * (1 if bits >= 0 else -1)).view(np.float32)  # type: ignore[return-value]


@kernel
def sweep_rows(
    sweep: Sweep,
    base: np.ndarray,
    first_outputs: np.ndarray,
    numbers: np.ndarray,
    tile: np.ndarray,
    slots: np.ndarray,
    outputs: np.ndarray,
    baton: np.ndarray,
) -> None:
    pass_baton(baton)
    columns, room = np.intp(tile.ctypes.data), np.intp(slots.ctypes.data)
    for first in range(0, outputs.shape[1], _TILE_ROWS):
        rows = min(_TILE_ROWS, outputs.shape[1] - first)
        for output in range(len(outputs)):
            for r in range(rows):
                outputs[output, first + r] = base[output]
        for column in range(len(tile)):
            values = numbers[sweep.columns[column]][first:]
            for r in range(rows):
                tile[column, r] = _rounded_up(values[r])
        for tree in range(len(sweep.values)):
            splits = sweep.splits[sweep.starts[tree] : sweep.starts[tree + 1]]
            for turn in range(len(splits)):
                split, out = splits[turn], room + (MOST_LEAVES + turn) * _TILE_ROWS
                if split.unknown:
                    _choose_unknown_left(
                        columns + split.column, split.at_most, room + split.left, room + split.right, out
                    )
                else:
                    _choose_unknown_right(
                        columns + split.column, split.at_most, room + split.left, room + split.right, out
                    )
            leaves = slots[MOST_LEAVES + len(splits) - 1 if len(splits) else 0]
            sums, adds = outputs[first_outputs[tree]][first:], sweep.values[tree]
            for r in range(rows):
                sums[r] += adds[leaves[r]]
    await_baton(baton)
