"""What a model's ranking of rows is worth at each cut-off."""

from typing import NamedTuple, Self

import numpy as np


class Gains(NamedTuple):
    """For each of some shares of the rows, taken best first."""

    share: np.ndarray
    threshold: np.ndarray  # the lowest score among them
    found: np.ndarray  # the positive ones, as a share of all rows


class Ranking(NamedTuple):
    """For infinity and then each distinct score, falling: the rows that score at least as much."""

    thresholds: np.ndarray
    rows: np.ndarray
    positives: np.ndarray

    @classmethod
    def of(cls, is_positive: np.ndarray, scores: np.ndarray) -> Self:
        thresholds, ties = np.unique(scores, return_counts=True)
        thresholds, positives = np.append(np.inf, thresholds[::-1]), np.sort(scores[is_positive])
        found = len(positives) - np.searchsorted(positives, thresholds)
        return cls(thresholds, np.append(0, np.cumsum(ties[::-1])), found)

    @property
    def prevalence(self) -> float:
        return self.positives[-1] / self.rows[-1]

    def roc(self) -> tuple[np.ndarray, np.ndarray]:
        """The false and the true positive rates; NaN without rows of that kind."""
        negatives = self.rows - self.positives
        return negatives / (negatives[-1] or np.nan), self.positives / (self.positives[-1] or np.nan)

    def gains(self, steps: int) -> Gains:
        """A share that ends among rows of equal score gets its part of their positives, whatever their order."""
        counted, total = np.arange(1, steps + 1), self.rows[-1]
        taken = counted * total / steps
        thresholds = self.thresholds[np.searchsorted(self.rows, taken)]
        return Gains(counted / steps, thresholds, np.interp(taken, self.rows, self.positives) / total)
