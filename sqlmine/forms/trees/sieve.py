"""Faster scoring for many small trees whose thresholds and categories fit in bytes, as a boosted model's do.

Each input becomes its bin, and each split the set of bins that go right. Every split is tested on a whole tile of rows,
from the bottom of its tree up, and passes on the leaf that each row would reach from there. With AVX-512's byte
permutation, that is about two cycles for 64 rows.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sqlmine.data.kernels import kernel
from sqlmine.data.machine import aligned_zeros, has_feature
from sqlmine.data.teamwork import await_baton, pass_baton
from sqlmine.forms.trees.nodes import Links, Nodes
from sqlmine.forms.trees.ruler import BINS, RUN, Ruler, bin_codes, bin_numbers

_PERMUTES = has_feature("avx512vbmi")
_LANES, _MOST_LEAVES = 64, 256
_SPLITS_FOR_A_STEP, _STEPS_FOR_A_COLUMN = 32, 4  # that take about as long as one step of a walk, and as binning

# `column`, `left` and `right` are offsets in bytes, into the tile and the slots.
_SPLIT = np.dtype([("bins", np.uint8, 32), ("column", np.uint32), ("left", np.uint32), ("right", np.uint32)])


class Sieve(NamedTuple):
    """A slot holds a leaf's number in its tree for each row of a tile. The first slots stand for the leaves."""

    splits: np.ndarray  # each tree's, children first
    starts: np.ndarray  # each tree's first split, and then the number of splits
    inputs: np.ndarray  # of each column
    ruler: Ruler
    values: np.ndarray  # [width, leaves]: what each leaf adds

    @classmethod
    def of(cls, nodes: Nodes, links: Links, numbers: int, scales: np.ndarray) -> "Sieve | None":
        """None unless it suits these trees and this processor, and beats walking."""
        is_split, roots = links.children > 0, links.roots[:-1]
        counts, steps = np.add.reduceat(is_split, roots, dtype=np.int64), np.maximum.reduceat(links.depth, roots).sum()
        fits = links.children.max() == 2 and counts.max() < _MOST_LEAVES and nodes.codes.max(initial=0) < BINS
        if not _PERMUTES or not fits:
            return None
        inputs, columns = np.unique(nodes.input[is_split], return_inverse=True)
        if counts.sum() / _SPLITS_FOR_A_STEP + _STEPS_FOR_A_COLUMN * len(inputs) > steps:
            return None
        bounds, order = nodes.at_most[links.first_child[is_split]], np.argsort(columns, kind="stable")
        runs = [np.unique(run[run < np.inf]) for run in np.split(bounds[order], np.cumsum(np.bincount(columns))[:-1])]
        if max(map(len, runs)) >= BINS:
            return None
        tree_of_leaf = np.repeat(np.arange(len(roots)), counts + 1)
        values = np.ascontiguousarray(nodes.outputs[~is_split].T * scales[tree_of_leaf])
        sieve = cls(np.zeros(len(columns), _SPLIT), np.append(0, np.cumsum(counts)), inputs, Ruler.of(runs), values)
        _write_splits(sieve, nodes, links, numbers, columns, np.empty(2 * _MOST_LEAVES, np.int64))
        return sieve

    def new_room(self) -> tuple[np.ndarray, ...]:
        """A tile that has each bin as the place of a byte and of a bit in it, the slots, and room for binning."""
        tile, slots = (aligned_zeros(n * RUN // 2).view(np.uint8).reshape(-1, RUN) for n in (len(self.inputs), 256))
        slots[:_MOST_LEAVES] = np.arange(_MOST_LEAVES)[:, None]
        return tile, slots, np.empty(RUN, np.uint64)


@kernel
def _write_splits(
    sieve: Sieve, nodes: Nodes, links: Links, numbers: int, columns: np.ndarray, slot_of: np.ndarray
) -> None:
    for tree in range(len(sieve.starts) - 1):
        root, first, count = links.roots[tree], sieve.starts[tree], sieve.starts[tree + 1] - sieve.starts[tree]
        turn, leaf = 0, count
        for node in range(links.roots[tree + 1] - 1, root - 1, -1):
            if not links.children[node]:
                slot_of[node - root], leaf = leaf, leaf - 1
                continue
            split, column, left = sieve.splits[first + turn], columns[first + count - 1 - turn], links.first_child[node]
            split.column = 2 * column * RUN
            split.left, split.right = slot_of[left - root] * RUN, slot_of[left + 1 - root] * RUN
            slot_of[node - root], turn = _MOST_LEAVES + turn, turn + 1
            on_number, edges, low = nodes.input[node] < numbers, sieve.ruler.edges[column], 0
            for bit in range(7, -1, -1):
                low += (1 << bit) * (edges[low + (1 << bit) - 1] < nodes.at_most[left])
            for byte in range(32):  # bins from low + 2 on are above the threshold
                above = 255 << min(8, max(0, low + 2 - 8 * byte))
                split.bins[byte] = above if on_number else 255 * nodes.takes_unknown[left + 1]
            split.bins[0] |= nodes.takes_unknown[left + 1]
            for child in range(left + 1, left - 1, -1):
                for code in nodes.codes[links.code_starts[child] : links.code_starts[child + 1]]:
                    byte, bit = (code + 1) // 8, (code + 1) % 8
                    split.bins[byte] = split.bins[byte] & ~(1 << bit) | (child - left) << bit


@intrinsic
def _choose(_: Any, bins: Any, column: Any, left: Any, right: Any, out: Any) -> Any:
    """Write for each row of a tile the right slot's byte if its bin is in a set, else the left one's."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        bins, column, left, right, out = arguments
        vector, half = ir.VectorType(ir.IntType(8), _LANES), ir.VectorType(ir.IntType(8), _LANES // 2)
        kind = ir.FunctionType(vector, [vector, vector])
        permute = cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.avx512.permvar.qi.512")
        members = builder.load(builder.inttoptr(bins, half.as_pointer()), align=1)
        members = builder.shuffle_vector(members, members, ir.VectorType(ir.IntType(32), _LANES)(list(range(_LANES))))

        def place(address: Any, part: int) -> Any:
            return builder.gep(builder.inttoptr(address, vector.as_pointer()), [address.type(part)])

        for part in range(RUN // _LANES):
            places, bits = (builder.load(place(column, part + at), align=1) for at in (0, RUN // _LANES))
            found = builder.and_(builder.call(permute, [members, places]), bits)
            sides = (builder.load(place(side, part), align=1) for side in (right, left))
            chosen = builder.select(builder.icmp_unsigned("!=", found, vector(None)), *sides)
            builder.store(chosen, place(out, part), align=1)

    return types.void(*[types.intp] * 5), emit


@kernel
def sieve_rows(
    sieve: Sieve,
    base: np.ndarray,
    first_outputs: np.ndarray,
    numbers: np.ndarray,
    codes: np.ndarray,
    tile: np.ndarray,
    slots: np.ndarray,
    places: np.ndarray,
    outputs: np.ndarray,
    baton: np.ndarray,
) -> None:
    pass_baton(baton)
    splits, columns, room = np.intp(sieve.splits.ctypes.data), np.intp(tile.ctypes.data), np.intp(slots.ctypes.data)
    for first in range(0, outputs.shape[1], RUN):
        rows = min(RUN, outputs.shape[1] - first)
        for output in range(len(outputs)):
            sums = outputs[output][first:]
            for r in range(rows):
                sums[r] = base[output]
        for column, slot in enumerate(sieve.inputs):
            bins, bits = tile[2 * column], tile[2 * column + 1]
            if slot < len(numbers):
                bin_numbers(sieve.ruler, column, numbers[slot][first : first + rows], places, bins)
            else:
                bin_codes(codes[slot - len(numbers)][first : first + rows], np.int64(0), np.int64(BINS), bins)
            for r in range(RUN):
                bins[r], bits[r] = bins[r] >> 3, 1 << (bins[r] & 7)
        for tree in range(len(first_outputs)):
            start, count = sieve.starts[tree], sieve.starts[tree + 1] - sieve.starts[tree]
            for turn in range(count):
                split, out = sieve.splits[np.uint64(start + turn)], room + (_MOST_LEAVES + turn) * RUN
                members = splits + (start + turn) * sieve.splits.itemsize
                _choose(members, columns + split.column, room + split.left, room + split.right, out)
            leaves = slots[_MOST_LEAVES + count - 1 if count else 0]
            for k in range(len(sieve.values)):
                sums, adds = outputs[first_outputs[tree] + k][first:], sieve.values[k][start + tree :]
                for r in range(rows):
                    sums[r] += adds[leaves[r]]
    await_baton(baton)
