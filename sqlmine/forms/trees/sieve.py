"""Faster scoring for many small trees whose thresholds and categories fit in bytes, as a boosted model's do.

Each input becomes its bin, and each split the set of bins that go right. Every split is tested on a whole tile of rows,
from the bottom of its tree up, and passes on the leaf that each row would reach from there. With AVX-512's byte
permutation, that is about two cycles for 64 rows, and with AVX2's shuffles three for 32.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from sqlmine.data.instructions import call
from sqlmine.data.kernels import kernel
from sqlmine.data.machine import aligned_zeros, has_feature
from sqlmine.data.teamwork import await_baton, pass_baton
from sqlmine.forms.trees.nodes import Links, Nodes
from sqlmine.forms.trees.ruler import BINS, RUN, Ruler, bin_codes, bin_numbers
from sqlmine.forms.trees.slots import MOST_LEAVES, new_slots, pass_on, vector_at

_PERMUTES, _SHUFFLES = has_feature("avx512vbmi"), has_feature("avx2")
_LANES = 64 if _PERMUTES else 32
_SPLITS_FOR_A_STEP, _STEPS_FOR_A_COLUMN = 32, 6  # that take about as long as one step of a walk, and as binning

# `column`, `left` and `right` are offsets in bytes, into the tile and the slots.
_SPLIT = np.dtype([("bins", np.uint8, 32), ("column", np.uint32), ("left", np.uint32), ("right", np.uint32)])


class Sieve(NamedTuple):
    """Trees laid out for `sieve_rows`."""

    splits: np.ndarray  # each tree's, children first
    starts: np.ndarray  # each tree's first split, and then the number of splits
    inputs: np.ndarray  # of each column
    ruler: Ruler
    values: np.ndarray  # [width, leaves]: what each leaf adds

    @classmethod
    def of(cls, nodes: Nodes, links: Links, numbers: int, scales: np.ndarray) -> Sieve | None:
        """None unless it suits these trees and this processor, and beats walking."""
        is_split, roots = links.children > 0, links.roots[:-1]
        counts, steps = np.add.reduceat(is_split, roots, dtype=np.int64), np.maximum.reduceat(links.depth, roots).sum()
        fits = links.children.max() == 2 and counts.max() < MOST_LEAVES and nodes.codes.max(initial=0) < BINS
        if not _SHUFFLES or not fits:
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
        _write_splits(sieve, nodes, links, numbers, columns, np.empty(2 * MOST_LEAVES, np.int64))
        return sieve

    def new_room(self) -> tuple[np.ndarray, ...]:
        """A tile that has each bin as the place of a byte and of a bit in it, the slots, and room for binning."""
        tile = aligned_zeros(2 * len(self.inputs) * RUN, np.uint8).reshape(-1, RUN)
        return tile, new_slots(RUN), np.empty(RUN, np.uint64)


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
            slot_of[node - root], turn = MOST_LEAVES + turn, turn + 1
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


def _twice(builder: Any, address: Any, count: int, part: int = 0) -> Any:
    """So many bytes, in both halves of a vector."""
    half = builder.load(vector_at(builder, address, ir.VectorType(ir.IntType(8), count), part), align=1)
    return builder.shuffle_vector(half, half, ir.VectorType(ir.IntType(32), 2 * count)(list(range(2 * count))))


def _permuting(builder: Any, table: Any) -> Callable[[Any], Any]:
    """Looks up a vector of places among 32 bytes."""
    return partial(
        call, builder, "llvm.x86.avx512.permvar.qi.512", (members := _twice(builder, table, 32)).type, members
    )


def _shuffling(builder: Any, table: Any) -> Callable[[Any], Any]:
    """Likewise with AVX2, which looks among 16 bytes, and gives 0 for a place whose top bit is set."""
    halves = [(_twice(builder, table, 16, part), shift) for part, shift in enumerate((112, -16))]

    def look_up(places: Any) -> Any:
        moved = ((half, builder.add(places, places.type([shift] * _LANES))) for half, shift in halves)
        return builder.or_(*(call(builder, "llvm.x86.avx2.pshuf.b", places.type, *each) for each in moved))

    return look_up


@intrinsic
def _choose(_: Any, bins: Any, column: Any, left: Any, right: Any, out: Any) -> Any:
    """Write for each row of a tile the right slot's byte if its bin is in a set, else the left one's."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        bins, column, left, right, out = arguments
        vector = ir.VectorType(ir.IntType(8), _LANES)
        look_up = (_permuting if _PERMUTES else _shuffling)(builder, bins)

        def is_absent(part: int) -> Any:
            places, bits = (
                builder.load(vector_at(builder, column, vector, part + at), align=1) for at in (0, RUN // _LANES)
            )
            return builder.icmp_unsigned("==", builder.and_(look_up(places), bits), vector(None))

        pass_on(builder, RUN, _LANES, is_absent, left, right, out)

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
                split, out = sieve.splits[np.uint64(start + turn)], room + (MOST_LEAVES + turn) * RUN
                members = splits + (start + turn) * sieve.splits.itemsize
                _choose(members, columns + split.column, room + split.left, room + split.right, out)
            leaves = slots[MOST_LEAVES + count - 1 if count else 0]
            for k in range(len(sieve.values)):
                sums, adds = outputs[first_outputs[tree] + k][first:], sieve.values[k][start + tree :]
                for r in range(rows):
                    sums[r] += adds[leaves[r]]
    await_baton(baton)
