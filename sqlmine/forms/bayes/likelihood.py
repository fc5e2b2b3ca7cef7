"""The likelihood of rows in each class."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sqlmine.data.inputs import Inputs
from sqlmine.data.kernels import helper, kernel
from sqlmine.data.teamwork import await_baton, pass_baton

FARTHEST = 1e100  # in squared deviations, so that a wild value cannot overflow


class Gaussians(NamedTuple):
    numbers: np.ndarray  # int64 [gaussians]: rows of Inputs.numbers
    means: np.ndarray  # float64 [gaussians, classes]
    deviations: np.ndarray


class Nodes(NamedTuple):
    """The inputs that take a few states. See `tables.NODES`.

    Node n has a table of [1 + its parent's states, 1 + its own] cells, whose first row and column are for unknown.
    """

    inputs: np.ndarray  # int64 [nodes]
    parents: np.ndarray
    states: np.ndarray
    cut_starts: np.ndarray  # int64 [nodes + 1]
    cuts: np.ndarray

    @classmethod
    def of(cls, inputs: Sequence[int], states: Sequence[int], cuts: Sequence[np.ndarray]) -> Nodes:
        """Without parents."""
        starts, parents = np.cumsum([0, *map(len, cuts)]), np.full(len(inputs), -1)
        return cls(np.array(inputs, np.int64), parents, np.array(states, np.int64), starts, np.concatenate([[], *cuts]))

    @property
    def heights(self) -> np.ndarray:
        return 1 + np.where(self.parents < 0, 0, self.states[self.parents])

    @property
    def starts(self) -> np.ndarray:
        """Where each table starts among all cells, then their number."""
        return np.cumsum([0, *(self.heights * (1 + self.states))])

    def cuts_of(self, node: int) -> np.ndarray:
        return self.cuts[self.cut_starts[node] : self.cut_starts[node + 1]]

    def found(self, inputs: Inputs) -> np.ndarray:
        """int32 [nodes, rows]: 0 for unknown, else 1 + the state."""
        found = np.empty((len(self.inputs), inputs.rows), np.int32)
        _found(self, *inputs, found)
        return found


@helper
def find_states(nodes: Nodes, numbers: np.ndarray, count: int, codes: np.ndarray, found: np.ndarray) -> None:
    """There are `count` numbers."""
    for node in range(len(found)):
        out, source = found[node], nodes.inputs[node]
        if source >= count:
            given, last = codes[source - count], nodes.states[node] - 1
            for r in range(len(out)):
                out[r] = 1 + max(-1, min(given[r], last))
            continue
        values = numbers[source]
        for r in range(len(out)):
            out[r] = values[r] == values[r]
        for cut in nodes.cuts[nodes.cut_starts[node] : nodes.cut_starts[node + 1]]:
            for r in range(len(out)):
                out[r] += values[r] >= cut


@helper
def cell_of(found: np.ndarray, node: int, parent: int, width: int, r: int) -> np.uint64:
    """Within the node's table."""
    return np.uint64(found[node, r] + (found[parent, r] * width if parent >= 0 else 0))


@kernel
def _found(nodes: Nodes, numbers: np.ndarray, codes: np.ndarray, found: np.ndarray) -> None:
    find_states(nodes, numbers, len(numbers), codes, found)


@kernel
def score_rows(
    log_priors: np.ndarray,
    gaussians: Gaussians,
    nodes: Nodes,
    starts: np.ndarray,
    logs: np.ndarray,
    numbers: np.ndarray,
    codes: np.ndarray,
    found: np.ndarray,
    outputs: np.ndarray,
    baton: np.ndarray,
) -> None:
    """Each class's log of prior times likelihood. With two classes, the second output has the first taken from it."""
    pass_baton(baton)
    find_states(nodes, numbers, len(numbers), codes, found)
    for k in range(len(outputs)):
        out = outputs[k]
        for r in range(len(out)):
            out[r] = log_priors[k]
        for g in range(len(gaussians.numbers)):
            values, mean, factor = numbers[gaussians.numbers[g]], gaussians.means[g, k], 1 / gaussians.deviations[g, k]
            peak = np.log(factor)
            for r in range(len(out)):
                z = (values[r] - mean) * factor
                out[r] += peak - 0.5 * (z * z if z * z < FARTHEST else FARTHEST) if z == z else 0.0
        for node in range(len(found)):
            table, parent, width = logs[k][starts[node] :], nodes.parents[node], 1 + nodes.states[node]
            for r in range(len(out)):
                out[r] += table[cell_of(found, node, parent, width, r)]
    for r in range(outputs.shape[1] if len(outputs) == 2 else 0):
        outputs[1, r] -= outputs[0, r]
    await_baton(baton)
