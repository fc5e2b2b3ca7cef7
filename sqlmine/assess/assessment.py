"""A model's scores for rows whose target is known, which is all that judging it needs."""

import math
from dataclasses import dataclass

import numpy as np

from sqlmine.assess.metrics import class_metrics, confusion, regression_metrics, unit_of
from sqlmine.assess.tables import ASSESSED_ROWS
from sqlmine.forms.stored import Tables, lists_of
from sqlmine.model.head import NO_CLASS, Head


@dataclass(frozen=True)
class Assessment:
    head: Head
    actual: np.ndarray  # float64 class codes or numbers
    scores: np.ndarray  # as from Head.scores

    def metrics(self) -> dict[str, float]:
        return self._metrics(self.head.predictions(self.scores), self.scores)

    def baseline(self) -> dict[str, float]:
        """The metrics of always predicting the training rows' commonest class, or their mean."""
        scores = self.head.no_skill_scores()
        guess = scores[0] if self.head.task == "regression" else scores.argmax()
        return self._metrics(np.full(len(self.actual), guess), np.broadcast_to(scores[:, None], self.scores.shape))

    def beats_chance(self) -> bool:
        """Whether it leads a model with no skill by over two standard errors: in AUC, or in squared error."""
        if self.head.task == "regression":
            misses = self.actual - np.array([np.full(len(self.actual), self.head.mean), self.scores[0]])
            gains = np.subtract(*(misses / unit_of(misses)) ** 2)
            return bool(gains.mean() * math.sqrt(len(gains) - 1) > 2 * gains.std())
        rows, sizes = len(self.actual), np.unique(self.actual, return_counts=True)[1]
        if len(sizes) < 2:
            return False
        variances = (rows + 1) / (12.0 * sizes * (rows - sizes))  # of each class's AUC, under random scores
        error = math.sqrt(variances.mean() / (len(sizes) - 1))
        return self.metrics()["auc"] - 0.5 > 2 * error

    def confusion(self) -> np.ndarray:
        return confusion(
            self.actual.astype(np.int64), self.head.predictions(self.scores).astype(np.int64), len(self.scores)
        )

    def to_tables(self, source_rows: np.ndarray) -> Tables:
        return ASSESSED_ROWS.of(source_row=source_rows + 1, actual=self.actual, scores=lists_of(self.scores.T))

    @classmethod
    def from_tables(cls, tables: Tables, head: Head) -> "Assessment":
        rows, classes = ASSESSED_ROWS.read(tables), len(head.classes)
        actual = rows.numbers("actual")
        rows.require(not classes or np.isin(actual, np.arange(classes)), "actual")
        return cls(head, actual, rows.matrix("scores", max(1, classes)).T)

    def _metrics(self, predicted: np.ndarray, scores: np.ndarray) -> dict[str, float]:
        if self.head.task == "regression":
            return regression_metrics(self.actual, predicted)
        positive = None if self.head.positive == NO_CLASS else self.head.positive
        return class_metrics(self.actual.astype(np.int64), predicted.astype(np.int64), scores, positive)
