"""Steers the growth of trees, and turns each into nodes."""

from collections.abc import Callable
from functools import partial

import numpy as np

from sqlmine.data.dataset import Dataset
from sqlmine.data.teamwork import new_board
from sqlmine.forms.trees.nodes import NONE, Nodes
from sqlmine.learners.trees import workspace
from sqlmine.learners.trees.bins import Bins
from sqlmine.learners.trees.growth import grow
from sqlmine.learners.trees.histograms import AHEAD, CELLS, GROUP
from sqlmine.learners.trees.limits import most_nodes, too_many_nodes
from sqlmine.learners.trees.splits import Criterion, Scratch
from sqlmine.learners.trees.workspace import FOUND, NODE, STRIPE, Growth

CALL_WORK = 200_000_000  # additions to histograms, after which growth pauses so that it can be cancelled

_PART_CELLS = 100_000  # the least rows times columns that repay another thread
_KEPT_BYTES = 1 << 25  # histograms may take this much, or as much as the bins


class Grower:
    """Grows tree after tree from `examples`, which the caller fills. After each, `leaves` holds every row's leaf.

    With `inputs_tried`, each node tries only so many inputs, and the grower works on its caller's thread alone.
    """

    def __init__(
        self,
        data: Dataset,
        bins: Bins,
        criterion: Criterion,
        max_depth: int,
        target: np.ndarray,
        inputs_tried: int | None = None,
    ) -> None:
        self._data, self._bins, self.criterion = data, bins, criterion
        (columns, rows), inputs = bins.by_column.shape, len(bins.starts) - 1
        self.by_class = not criterion.gradients and (data.classes > 2 or criterion.entropy)
        lanes, many_ways = 1 + data.classes if self.by_class else 2, criterion.many_ways_for_categories
        parts = 1 if inputs_tried else max(1, min(data.executor.threads, rows * columns // _PART_CELLS, 16))
        places = min(max_depth, rows.bit_length()) + 1
        keep_from = 400 * lanes
        keeps = not (inputs_tried or many_ways) and rows >= keep_from
        keeps &= (places + parts) * CELLS * lanes * 8 <= max(rows, _KEPT_BYTES // columns)
        self._width = 1 if criterion.gradients else max(1, data.classes)
        capacity = min(2 * rows, most_nodes(self._width), 2 * rows if many_ways else 2 ** (max_depth + 1))
        stripes = np.minimum(STRIPE, rows - np.arange(0, rows, STRIPE))
        self.examples, self.leaves = np.empty((rows, 2), np.int64), np.zeros(rows, np.int32)
        self._growth = Growth(
            max_depth,
            inputs_tried or inputs,
            keep_from,
            target,
            self.examples,
            np.empty(2 * rows + AHEAD, np.int32),
            np.empty((capacity, 2 * parts, 2), np.int32),
            np.cumsum([0, *(stripes[part::parts].sum() for part in range(parts))]),
            self.leaves,
            np.empty(capacity, NODE),
            np.empty(256 * (max_depth + 1), np.int64),
            np.zeros(16, np.int64),
            np.arange(inputs),
            np.empty(columns, np.int64),
            np.empty(columns, FOUND),
            np.empty((columns, 256), np.int16),
            _histograms(places, columns * keeps, lanes),
            _histograms(parts, columns * keeps, lanes),
            _histograms(parts, GROUP if lanes < 16 else 1, lanes),
            np.empty((parts, 256), np.int64),
            Scratch(np.empty((parts, 576), np.uint8), np.empty((parts, 256)), np.empty((parts, 258, lanes), np.int64)),
        )
        self.parts = parts

    def together(self, work: Callable[[int], None]) -> None:
        """Call `work` for each part. This thread starts at once, and takes over what no other has begun."""
        others = {part: self._data.executor.submit(work, part) for part in range(1, self.parts)}
        work(0)
        for part, other in others.items():
            if other.cancel():
                work(part)
            else:
                other.result()

    def grow(self, seed: int = 0) -> np.ndarray:
        """The tree's nodes as records, which the next tree overwrites."""
        growth, state = self._growth, self._growth.state
        keeps = bool(growth.kept.size)
        state[:], growth.inputs[:], growth.stack[0] = 0, np.arange(len(growth.inputs)), 0
        state[workspace.NODES] = state[workspace.HEIGHT] = state[workspace.BY_PARTS] = 1
        state[workspace.CURRENT] = state[workspace.WINNER] = NONE
        state[workspace.FRESH], state[workspace.SEED] = 0 if keeps else NONE, seed
        growth.nodes[0] = (NONE, NONE, 0, False, keeps, np.inf, 0, 0, 0, 0)
        while state[workspace.STATUS] != workspace.GROWN:
            self._data.executor.check()
            state[workspace.STOP], state[workspace.WORK] = 2**62, CALL_WORK
            self.together(partial(grow, self._bins, self.criterion, growth, new_board(self.parts)))
            if state[workspace.STATUS] == workspace.FULL:
                raise too_many_nodes("the tree has more than", len(growth.nodes), self._width)
        return growth.nodes[: state[workspace.NODES]]

    def nodes_of(self, records: np.ndarray) -> Nodes:
        """The tree's splits. Its rows, weights and outputs are for the caller to fill in."""
        parents, columns = records["parent"].copy(), records["column"]
        code_counts, codes = np.zeros(len(records), np.int32), np.empty(0, np.int32)
        if self._data.encoding.vocabularies:
            first_codes = self._bins.first_codes[columns[parents[1:]]]
            listing = 1 + np.flatnonzero(first_codes >= 0)
            which, bins = np.nonzero(np.unpackbits(records["listed"][listing], axis=1, bitorder="little"))
            code_counts[listing] = np.bincount(which, minlength=len(listing))
            codes = (first_codes[listing[which] - 1] + bins - 1).astype(np.int32)
        return Nodes(
            parents,
            records["at_most"].copy(),
            records["takes_unknown"].copy(),
            np.where(columns == NONE, NONE, self._bins.inputs[columns]).astype(np.int32),
            (records["gain"] / len(self.leaves)).astype(np.float32),
            np.empty(0, np.int64),
            np.empty(0),
            np.empty((0, 0)),
            code_counts,
            codes,
        )


def _histograms(sets: int, columns: int, lanes: int) -> np.ndarray:
    return np.empty((sets, columns, CELLS, lanes), np.int64)
