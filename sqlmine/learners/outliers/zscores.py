"""Fits z-scores: classic or robust for numbers, and from their rarity for values and pairs of values."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations

import numpy as np

from sqlmine.data.dataset import Cases, Dataset
from sqlmine.data.slips import slips_in
from sqlmine.forms.space import Space
from sqlmine.forms.zscores.form import Pairs, Zscores
from sqlmine.learners.base import Fit
from sqlmine.learners.scaling import learn_space, least_weight, usable_scales

_MEDIAN_CELLS, _FEWEST_MEDIAN_ROWS = 1 << 24, 10_000
# What turns the median, and the mean, absolute deviation of a bell curve into its standard deviation.
_PER_MEDIAN_DEVIATION, _PER_MEAN_DEVIATION = 1.482602218505602, 1.2533141373155003
_PAIRED_CATEGORIES, _PAIRED_VALUES, _LEAST_PAIR_Z = 20, 50, 2.0


def fit(data: Dataset, robust: bool = False) -> Fit:
    notes: list[str] = []
    space = learn_space(data, notes, {} if robust else slips_in(data), rarity=True, pooled=False)
    origins, scales = space.origins + space.means * space.scales, space.scales
    if robust and space.numbers:
        limit = max(_FEWEST_MEDIAN_ROWS, _MEDIAN_CELLS // (space.numbers + space.categories))
        inputs, _, weights = data.sample(limit)
        if inputs.rows < len(data):
            notes.append(f"The medians are those of a random sample of {limit:,} rows.")
        medians, spreads = np.transpose(data.executor.map(lambda values: _robust(values, weights), inputs.numbers))
        origins, scales = np.where(np.isnan(medians), origins, medians), usable_scales(spreads, scales)
    space = space._replace(origins=origins, scales=scales, means=np.zeros(space.numbers))
    return Fit(Zscores(space, _rare_pairs(data, space)), "identity", notes)


def _robust(values: np.ndarray, weights: np.ndarray | None) -> tuple[float, float]:
    """A centre and a spread. If most values are equal, the mean absolute deviation stands in for the median one."""
    known = ~np.isnan(values)
    if not known.any():
        return np.nan, np.nan
    weights = None if weights is None else weights[known]

    def median(of: np.ndarray) -> float:
        return float(np.median(of) if weights is None else np.quantile(of, 0.5, weights=weights, method="inverted_cdf"))

    centre = median(values[known])
    gaps = np.abs(values[known] - centre)
    return centre, _PER_MEDIAN_DEVIATION * median(gaps) or _PER_MEAN_DEVIATION * np.average(gaps, weights=weights)


def _rare_pairs(data: Dataset, space: Space) -> Pairs:
    """A pair is as rare as it meets less often than it would by chance."""
    sizes = data.encoding.shape(1).categories
    pairings = list(combinations([c for c, size in enumerate(sizes) if size <= _PAIRED_VALUES][:_PAIRED_CATEGORIES], 2))
    tables = data.reduce(partial(_meetings, pairings, sizes), _added) if pairings else []
    found, least = [np.empty((3, 0))], least_weight(data)
    for (a, b), met in zip(pairings, tables, strict=True):
        expected = np.outer(met.sum(axis=1), met.sum(axis=0)) / max(least, met.sum())
        z = np.sqrt(2 * np.log(np.maximum(1, expected / (met + least / 2))))
        first, second = np.nonzero(z >= _LEAST_PAIR_Z)
        found.append(np.array([space.starts[a] + first, space.starts[b] + second, z[first, second]]))
    first, second, z = np.hstack(found)
    order = np.lexsort([second, first])
    return Pairs(first[order].astype(np.int32), second[order].astype(np.int32), z[order])


def _meetings(pairings: list[tuple[int, int]], sizes: Sequence[int], cases: Cases) -> list[np.ndarray]:
    """For each pairing of categories, the weight of the rows with each pair of their values."""
    codes = np.maximum(cases.inputs.codes, -1) + 1  # unknown values are counted first, and cut off

    def table(a: int, b: int) -> np.ndarray:
        counts = np.bincount(codes[a] * (sizes[b] + 1) + codes[b], cases.weights, (sizes[a] + 1) * (sizes[b] + 1))
        return counts.reshape(sizes[a] + 1, -1)[1:, 1:]

    return [table(a, b) for a, b in pairings]


def _added(first: list[np.ndarray], second: list[np.ndarray]) -> list[np.ndarray]:
    return [*map(np.add, first, second, strict=True)]
