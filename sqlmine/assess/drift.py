"""How the features of some rows differ from those that a model was trained on."""

import math
from typing import NamedTuple

import numpy as np

from sqlmine.assess.tables import RANGES
from sqlmine.data.arrow import UNKNOWN, UNSEEN
from sqlmine.data.dataset import Summary
from sqlmine.data.vocabulary import Vocabulary
from sqlmine.forms.stored import Tables
from sqlmine.model.profile import QUANTILES

# Training may have kept a number in single precision, so a bound may be off by this share of its size.
_ROUNDING = 2.0**-22
_MOST_ROUNDING = 1e-4  # of the spread: it keeps numbers with a large offset in full


class Finding(NamedTuple):
    """Shares of all the rows. NaN where one does not apply."""

    unknown_share: float
    unseen_share: float
    out_of_range_share: float
    drift: float


def range_tables(summary: Summary) -> Tables:
    known = np.flatnonzero(np.isfinite(summary.lowest) & np.isfinite(summary.highest))
    return RANGES.of(number=known, lowest=summary.lowest[known], highest=summary.highest[known])


def read_ranges(tables: Tables, numbers: int) -> np.ndarray:
    """[numbers, 2], with NaN where they are not known."""
    rows, ranges = RANGES.read(tables), np.full((numbers, 2), np.nan)
    rows.require(np.isin(known := rows.numbers("number"), np.arange(numbers)), "number")
    ranges[known] = np.column_stack([rows.numbers("lowest"), rows.numbers("highest")])
    return ranges


class NumberTally:
    """Counts one feature's values, or a list's, on either side of the quantiles and extremes of training."""

    def __init__(self, quantiles: np.ndarray, ranges: np.ndarray, unknown_shares: np.ndarray) -> None:
        self._quantiles, self._unknown_shares, self._ranged = quantiles, unknown_shares, ~np.isnan(ranges[:, 0])
        marks = np.hstack([quantiles, ranges])
        spread = np.fmax.reduce(marks, axis=1) - np.fmin.reduce(marks, axis=1)
        slack = np.minimum(_ROUNDING * np.abs(marks), _MOST_ROUNDING * spread[:, None])
        # The rows below each mark, those up to it, and those that are known at all.
        self._bounds = np.hstack([marks - slack, np.nextafter(marks + slack, np.inf), np.full((len(marks), 1), np.inf)])
        self._counts, self._rows = np.zeros(self._bounds.shape, np.int64), 0

    def add(self, numbers: np.ndarray) -> None:
        for counts, values, bounds in zip(self._counts, np.sort(numbers, axis=1), self._bounds, strict=True):
            counts += np.searchsorted(values, bounds)
        self._rows += numbers.shape[1]

    def finding(self) -> Finding:
        (below, up_to), known = np.split(self._counts[:, :-1], 2, axis=1), self._counts[:, -1]
        unknown = (self._rows - known) / self._rows
        outside = (below[:, -2] + known - up_to[:, -1])[self._ranged] / self._rows
        # A quantile is the middle of its share of the rows, so training's own shares are known to half of one.
        gaps = np.zeros(len(known))
        for number in np.flatnonzero((known > 0) & ~np.isnan(self._quantiles[:, 0])):
            marks = self._quantiles[number]
            found = np.append(below[number, :QUANTILES], up_to[number, :QUANTILES]) / known[number]
            trained = np.append(np.searchsorted(marks, marks), np.searchsorted(marks, marks, "right")) / QUANTILES
            gaps[number] = np.abs(found - trained).max() - 0.5 / QUANTILES
        drift = np.maximum(gaps, np.abs(unknown - self._unknown_shares)).max()
        return Finding(unknown.mean(), math.nan, outside.mean() if len(outside) else math.nan, drift)


class CategoryTally:
    def __init__(self, vocabulary: Vocabulary, training_rows: int) -> None:
        self._trained, self._training_rows = vocabulary.counts, training_rows
        self._counts = np.zeros(len(vocabulary) + 2, np.int64)  # UNSEEN and UNKNOWN wrap round to the end

    def add(self, codes: np.ndarray) -> None:
        np.add.at(self._counts, codes, 1)

    def finding(self) -> Finding:
        shares, known = self._counts / self._counts.sum(), self._counts[:UNKNOWN]
        drift = abs(shares[UNKNOWN] - 1 + self._trained.sum() / self._training_rows)
        if known.any() and self._trained.any():
            drift = max(
                drift, np.abs(known / known.sum() - np.append(self._trained / self._trained.sum(), 0)).sum() / 2
            )
        return Finding(shares[UNKNOWN], shares[UNSEEN], math.nan, drift)
