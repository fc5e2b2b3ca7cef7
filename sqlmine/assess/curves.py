"""What a model's ranking of rows is worth at each cut-off."""

from typing import NamedTuple, Self

import numpy as np

from sqlmine.data.kernels import kernel

Weights = np.ndarray | None  # all above 0. Without them, each row counts once.


class Gains(NamedTuple):
    """For each of some shares of the rows, taken best first."""

    share: np.ndarray
    threshold: np.ndarray  # the lowest score among them
    found: np.ndarray  # the positive ones, as a share of all rows


class Ranking(NamedTuple):
    """For infinity and then each distinct score, falling: the rows, or the weight, that score at least as much."""

    thresholds: np.ndarray
    positives: np.ndarray
    negatives: np.ndarray

    @classmethod
    def of(cls, is_positive: np.ndarray, scores: np.ndarray, weights: Weights = None) -> Self:
        """Each side is sorted by itself, since sorting numbers is several times as quick as ordering rows by them."""
        sides = (_rising(scores, weights, np.flatnonzero(rows)) for rows in (is_positive, ~is_positive))
        columns = np.empty((3, len(scores) + 1))
        return cls(*columns[:, : _merge(*next(sides), *next(sides), columns)])

    @property
    def rows(self) -> np.ndarray:
        return self.positives + self.negatives

    @property
    def prevalence(self) -> float:
        return self.positives[-1] / (self.positives[-1] + self.negatives[-1])

    def roc(self) -> tuple[np.ndarray, np.ndarray]:
        """The false and the true positive rates; NaN without rows of that kind."""
        return self.negatives / (self.negatives[-1] or np.nan), self.positives / (self.positives[-1] or np.nan)

    def areas(self) -> tuple[float, float]:
        """The area under the ROC curve, where a tie counts half, and the average precision. Both kinds must occur."""
        at = np.flatnonzero(self.positives[1:] > self.positives[:-1])
        hits, alarms = self.positives[at + 1], self.negatives[at + 1]
        gained = hits - self.positives[at]
        ahead = np.average(alarms + self.negatives[at], weights=gained) / (2 * self.negatives[-1])
        return float(1 - ahead), float(np.average(hits / (hits + alarms), weights=gained))

    def gains(self, steps: int) -> Gains:
        """A share that ends among rows of equal score gets its part of their positives, whatever their order."""
        counted, rows = np.arange(1, steps + 1), self.rows
        taken = np.minimum(counted * rows[-1] / steps, rows[-1])
        found = np.interp(taken, rows, self.positives) / rows[-1]
        return Gains(counted / steps, self.thresholds[np.searchsorted(rows, taken)], found)


def _rising(scores: np.ndarray, weights: Weights, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Some rows' scores in order, and their weights if they have any."""
    scores = scores[rows].astype(np.float64, copy=False)
    if weights is None:
        scores.sort()
        return scores, np.empty(0)
    order = np.argsort(scores)
    return scores[order], weights[rows[order]].astype(np.float64, copy=False)


@kernel
def _merge(ones: np.ndarray, of_ones: np.ndarray, others: np.ndarray, of_others: np.ndarray, out: np.ndarray) -> int:
    """Fill a ranking's three rows from the ends of two sorted sides, and return its length."""
    i, j, at, positives, negatives = len(ones) - 1, len(others) - 1, 0, 0.0, 0.0
    out[0, 0], out[1, 0], out[2, 0] = np.inf, 0.0, 0.0
    while i >= 0 or j >= 0:
        if j < 0 or (i >= 0 and ones[i] >= others[j]):
            score, positives, i = ones[i], positives + (of_ones[i] if len(of_ones) else 1.0), i - 1
        else:
            score, negatives, j = others[j], negatives + (of_others[j] if len(of_others) else 1.0), j - 1
        at += at == 0 or score != out[0, at]
        out[0, at], out[1, at], out[2, at] = score, positives, negatives
    return at + 1
