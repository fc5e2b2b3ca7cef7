"""What a model's ranking of rows is worth at each cut-off."""

from typing import NamedTuple, Self

import numpy as np

from sqlmine.assess.metrics import Scores, Weights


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
        thresholds = np.append(np.inf, np.unique(scores)[::-1])
        sides = (Scores.of(scores, weights, rows).reaching(thresholds) for rows in (is_positive, ~is_positive))
        return cls(thresholds, *sides)

    @property
    def rows(self) -> np.ndarray:
        return self.positives + self.negatives

    @property
    def prevalence(self) -> float:
        return self.positives[-1] / self.rows[-1]

    def roc(self) -> tuple[np.ndarray, np.ndarray]:
        """The false and the true positive rates; NaN without rows of that kind."""
        return self.negatives / (self.negatives[-1] or np.nan), self.positives / (self.positives[-1] or np.nan)

    def gains(self, steps: int) -> Gains:
        """A share that ends among rows of equal score gets its part of their positives, whatever their order."""
        counted, total = np.arange(1, steps + 1), self.rows[-1]
        taken = np.minimum(counted * total / steps, total)
        thresholds = self.thresholds[np.searchsorted(self.rows, taken)]
        return Gains(counted / steps, thresholds, np.interp(taken, self.rows, self.positives) / total)
