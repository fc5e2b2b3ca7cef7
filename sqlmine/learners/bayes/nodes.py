"""Chooses the states of the inputs that get a table."""

import numpy as np

from sqlmine.data.dataset import Dataset
from sqlmine.forms.bayes.likelihood import Nodes
from sqlmine.forms.linear.names import input_kinds
from sqlmine.learners.linear.terms import commonest_levels

MAX_CELLS = 1 << 22  # in all tables together


def learn_nodes(data: Dataset, bins: int | None, notes: list[str], most_states: int | None = None) -> Nodes:
    """Categories and BOOLEAN columns, and with `bins` all numbers."""
    cuts = {
        number: np.array([0.5]) if kind == "boolean" else _cuts(data.summary.sample.numbers[number], bins or 0)
        for number, kind in enumerate(input_kinds(data.encoding)[: data.encoding.numbers])
        if bins or kind == "boolean"
    }
    sizes = data.encoding.shape(1).categories
    levels = commonest_levels(data.encoding, MAX_CELLS // 2 // data.classes, notes, most_states)
    return Nodes.of(
        [*cuts, *range(data.encoding.numbers, data.encoding.numbers + len(sizes))],
        [*(1 + len(each) for each in cuts.values()), *np.clip(sizes, 1, levels + 1)],
        [*cuts.values(), *[np.empty(0)] * len(sizes)],
    )


def _cuts(sample: np.ndarray, bins: int) -> np.ndarray:
    """Bins of about equal size. A value that would fill several takes one, and the later rows share the others."""
    values, counts = np.unique(sample[~np.isnan(sample)], return_counts=True)
    if len(values) <= bins:
        return values[1:]
    below, cuts = np.cumsum(counts) - counts, [0]
    for left in range(bins, 1, -1):
        done = below[cuts[-1]]
        aim = done + (below[-1] + counts[-1] - done) / left
        cuts.append(min(len(values) - 1, max(cuts[-1] + 1, int(np.abs(below - aim).argmin()))))
    return values[np.unique(cuts[1:])]
