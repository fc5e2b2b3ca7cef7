"""A model's scores for rows whose target is known, which is all that judging it needs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sqlmine.assess.curves import Weights
from sqlmine.assess.metrics import class_metrics, confusion, regression_metrics, unit_of
from sqlmine.assess.tables import ASSESSED_ROWS, ASSESSED_WEIGHTS
from sqlmine.forms.stored import Tables, lists_of
from sqlmine.model.head import NO_CLASS, Head

_LIGHTEST = 1e-150


@dataclass(frozen=True)
class Assessment:
    head: Head
    actual: np.ndarray  # float64 class codes or numbers
    scores: np.ndarray  # as from Head.scores
    weights: Weights = None

    @classmethod
    def joined(cls, parts: Sequence[Assessment]) -> Assessment:
        weights = [part.weights for part in parts if part.weights is not None]
        actual, scores = np.hstack([part.actual for part in parts]), np.hstack([part.scores for part in parts])
        return cls(parts[0].head, actual, scores, np.hstack(weights) if weights else None)

    def metrics(self) -> dict[str, float]:
        return self._metrics(self.head.predictions(self.scores), self.scores)

    def baseline(self) -> dict[str, float]:
        """The metrics of always predicting the commonest class, or the mean."""
        scores = self._no_skill_scores()
        guess = scores[0] if self.head.task == "regression" else scores.argmax()
        return self._metrics(np.full(len(self.actual), guess), np.broadcast_to(scores[:, None], self.scores.shape))

    def beats_chance(self) -> bool:
        """Whether it leads a model with no skill by over two standard errors: in AUC, or in squared error."""
        shares = np.ones(len(self.actual)) if self.shares is None else self.shares
        worth = shares.sum() ** 2 / (shares @ shares) / len(shares)  # of a row, where some outweigh the others
        if self.head.task == "regression":
            misses = self.actual - np.array([np.full(len(self.actual), self._no_skill_scores()[0]), self.scores[0]])
            gains = np.subtract(*(misses / unit_of(misses)) ** 2)
            gain = np.average(gains, weights=shares)
            spread = math.sqrt(np.average((gains - gain) ** 2, weights=shares))
            return bool(gain * math.sqrt(max(0, worth * len(gains) - 1)) > 2 * spread)
        rows, sizes = len(self.actual), np.unique(self.actual, return_counts=True)[1]
        if len(sizes) < 2:
            return False
        variances = (rows + 1) / (12.0 * sizes * (rows - sizes))  # of each class's AUC, under random scores
        error = math.sqrt(variances.mean() / (len(sizes) - 1) / worth)
        return self.metrics()["auc"] - 0.5 > 2 * error

    def confusion(self, weights: Weights = None) -> np.ndarray:
        predicted = self.head.predictions(self.scores).astype(np.int64)
        return confusion(self.actual.astype(np.int64), predicted, len(self.scores), weights)

    def to_tables(self, source_rows: np.ndarray) -> Tables:
        rows = ASSESSED_ROWS.of(source_row=source_rows + 1, actual=self.actual, scores=lists_of(self.scores.T))
        if self.weights is None:
            return rows
        return rows | ASSESSED_WEIGHTS.of(source_row=source_rows + 1, weight=self.weights)

    @classmethod
    def from_tables(cls, tables: Tables, head: Head) -> Assessment:
        rows, classes, weights = ASSESSED_ROWS.read(tables), len(head.classes), None
        actual = rows.numbers("actual")
        rows.require(not classes or np.isin(actual, np.arange(classes)), "actual")
        if len(tables.get(ASSESSED_WEIGHTS.name, ())):
            weighed = ASSESSED_WEIGHTS.read(tables)
            weights = weighed.numbers("weight")
            weighed.require(len(weights) == len(actual) and weights > 0, "weight")
        return cls(head, actual, rows.matrix("scores", max(1, classes)).T, weights)

    @property
    def shares(self) -> Weights:
        """The weights, at a size whose sums and squares neither overflow nor vanish."""
        return None if self.weights is None else np.maximum(self.weights / unit_of(self.weights), _LIGHTEST)

    def _no_skill_scores(self) -> np.ndarray:
        """The head counts each training row once, so with weights they come from these rows."""
        if (shares := self.shares) is None:
            return self.head.no_skill_scores()
        if self.head.task == "regression":
            return np.array([self.actual @ (shares / shares.sum())])
        return np.bincount(self.actual.astype(np.int64), shares / shares.sum(), len(self.scores))

    def _metrics(self, predicted: np.ndarray, scores: np.ndarray) -> dict[str, float]:
        if self.head.task == "regression":
            return regression_metrics(self.actual, predicted, self.shares)
        positive = None if self.head.positive == NO_CLASS else self.head.positive
        return class_metrics(self.actual.astype(np.int64), predicted.astype(np.int64), scores, positive, self.shares)
