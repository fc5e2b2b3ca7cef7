"""Categories of many values that show no link to the target. Some set of their values wins splits by luck."""

from functools import partial
from operator import add

import numpy as np

from sqlmine.data.dataset import Cases, Dataset
from sqlmine.errors import listed
from sqlmine.learners.trees.bins import MAX_LEVELS
from sqlmine.learners.trees.targets import Target

_MANY_VALUES, _AMPLE_ROWS = 30, 200  # with so many rows for each value, luck gains little
_LEAST_Z = 2.5


def without_idle_categories(data: Dataset) -> tuple[list[str], str] | None:
    """The other features, and a note. None if there is nothing to leave out, or nothing else."""
    features, idle = data.encoding.features, []
    if data.labels.weight is not None:  # a row may stand for many cases, so its rows do not tell what luck can do
        return None
    for feature in features:
        values = min(len(feature.vocabulary or ()), MAX_LEVELS)
        if values > max(_MANY_VALUES, len(data) / _AMPLE_ROWS):
            idle += [feature.name] * (_link(data.keeping([feature.name]), values) < _LEAST_Z)
    if not 0 < len(idle) < len(features):
        return None
    note = f"Left out, since these categories of many values tell no more than chance: {listed(idle)}."
    return [feature.name for feature in features if feature.name not in idle], note


def _link(data: Dataset, values: int) -> float:
    """In standard errors: Pearson's chi-squared, or the squares between the values' means, less what chance gives."""
    target = Target.of(data)
    sums = data.reduce(partial(_sums, target, values), add)
    sums = sums[sums[:, 0] > 0]
    rows, totals = sums[:, :1], sums[:, 1:]
    expected = rows * totals.sum(axis=0) / len(data)
    if data.classes:
        seen = totals.any(axis=0)
        squares, freedom = ((totals - expected)[:, seen] ** 2 / expected[:, seen]).sum(), seen.sum() - 1
    else:
        variance = totals[:, 1].sum() / len(data) - (totals[:, 0].sum() / len(data)) ** 2
        squares, freedom = ((totals - expected)[:, :1] ** 2 / rows).sum() / max(variance, 1e-300), 1
    freedom = max(1, freedom * (len(sums) - 1))
    return float((squares - freedom) / np.sqrt(2 * freedom))


def _sums(target: Target, values: int, cases: Cases) -> np.ndarray:
    """For unknown and then each value: its rows, and those of each class or the sums of a number and its square."""
    codes = cases.inputs.codes[0].astype(np.int64)
    codes = np.where((codes >= 0) & (codes < values), codes + 1, 0)
    if classes := target.classes:
        totals = np.bincount(codes * classes + cases.target, minlength=(values + 1) * classes).reshape(-1, classes)
    else:
        scaled = (cases.target - target.center) / target.deviation
        totals = np.transpose([np.bincount(codes, scaled**power, values + 1) for power in (1, 2)])
    return np.column_stack([np.bincount(codes, minlength=values + 1), totals])
