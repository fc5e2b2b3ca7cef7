"""train_bayes_net: the spanning tree whose edges share the most information given the class."""

import numpy as np
from scipy.sparse import csgraph

from sqlmine.data.dataset import Dataset, weights_of
from sqlmine.data.kernels import helper, kernel
from sqlmine.errors import SqlmineError
from sqlmine.forms.bayes.likelihood import Nodes
from sqlmine.learners.base import Fit
from sqlmine.learners.bayes.counting import fit_tables
from sqlmine.learners.bayes.nodes import learn_nodes
from sqlmine.options import Options

MAX_INPUTS, MAX_STATES, MAX_SEARCHED_ROWS = 1000, 200, 200_000
_SEARCH_STEPS = 4 * 10**9  # rows times pairs of inputs


def fit(data: Dataset, options: Options) -> Fit:
    if (inputs := data.encoding.numbers + len(data.encoding.vocabularies)) > MAX_INPUTS:
        raise SqlmineError(
            f"each row has {inputs:,} inputs, and the limit is {MAX_INPUTS:,}. Use fewer, or train_naive_bayes."
        )
    notes: list[str] = []
    bins = options["bins"] or int(np.clip(np.cbrt(len(data) / data.classes) / 1.5, 3, 16))
    if data.encoding.numbers and not options["bins"]:
        notes.append(f"Each number is cut into at most {bins} bins.")
    nodes = learn_nodes(data, bins, notes, MAX_STATES)
    information, by_chance = _information(data, nodes, notes)
    gains = information - by_chance
    tree = csgraph.minimum_spanning_tree(np.tril(1 + gains.max() - gains, -1))
    parents = np.maximum(csgraph.breadth_first_order(tree, 0, directed=False)[1], -1).astype(np.int64)
    shared = np.where(parents < 0, 0.0, (information + information.T)[np.arange(inputs), parents])
    return fit_tables(data, nodes._replace(parents=parents), shared, options["smoothing"], notes)


def _information(data: Dataset, nodes: Nodes, notes: list[str]) -> np.ndarray:
    """Two lower triangles: what each pair of nodes shares given the class, and what chance alone would make that.

    Without the second, a category with many values would look like the best parent of all others.
    """
    count = len(nodes.inputs)
    cases = data.sample(min(MAX_SEARCHED_ROWS, 2 * _SEARCH_STEPS // count**2))
    if cases.inputs.rows < len(data):
        notes.append(f"The edges were chosen on a sample of {cases.inputs.rows:,} rows. The tables count all rows.")
    found, weights, shared = nodes.found(cases.inputs), weights_of(cases), np.zeros((2, count, count))

    def measure(node: int) -> None:
        room = np.empty((data.classes, 2 + nodes.states[node], 2 + nodes.states[:node].max()))
        _measure(found, nodes.states, node, cases.target, weights, room, shared)

    data.executor.map(measure, range(1, count))
    return shared / weights.sum()


@helper
def _information_in(counts: np.ndarray, height: int, width: int) -> tuple[float, int]:
    """Of rows and columns from 1, times their total, and its degrees of freedom. Sums go after the last of each."""
    for i in range(1, height):
        for j in range(1, width):
            counts[i, width] += counts[i, j]
            counts[height, j] += counts[i, j]
        counts[height, width] += counts[i, width]
    information, rows, columns = 0.0, 0, 0
    for i in range(1, height):
        rows += counts[i, width] > 0
        for j in range(1, width):
            columns += i == 1 and counts[height, j] > 0
            met = counts[i, j]
            if met > 0:
                information += met * np.log(met / counts[i, width] * (counts[height, width] / counts[height, j]))
    return information, max(0, rows - 1) * max(0, columns - 1)


@kernel
def _measure(
    found: np.ndarray,
    states: np.ndarray,
    node: int,
    target: np.ndarray,
    weights: np.ndarray,
    counts: np.ndarray,
    shared: np.ndarray,
) -> None:
    """One node against each earlier one, over the rows in which both are known."""
    for other in range(node):
        height, width, own, others = 1 + states[node], 1 + states[other], found[node], found[other]
        for k in range(len(counts)):
            for i in range(height + 1):
                for j in range(width + 1):
                    counts[k, i, j] = 0.0
        for r in range(len(target)):
            counts[np.uint64(target[r]), np.uint64(own[r]), np.uint64(others[r])] += weights[r]
        for k in range(len(counts)):
            information, freedom = _information_in(counts[k], height, width)
            shared[0, node, other] += information
            shared[1, node, other] += freedom / 2
