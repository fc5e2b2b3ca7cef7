"""The metric by which models are put in order."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

from sqlmine.errors import SqlmineError, shown, suggestion
from sqlmine.model.head import Head

# By task, and by whether there is a label. The first is the default.
_METRICS = {
    ("classification", False): (
        *("auc", "accuracy", "precision", "recall", "f1", "kappa", "average_precision", "log_loss"),
    ),
    ("regression", False): ("rmse", "mae", "mse", "mape", "r2"),
    ("clustering", False): ("silhouette", "sse"),
    ("clustering", True): ("adjusted_rand_index", "purity", "rand_index", "f_measure", "silhouette", "sse"),
    ("outliers", True): ("auc", "average_precision", "precision", "recall"),
}
_ERRORS = {"log_loss", "rmse", "mae", "mse", "mape", "sse"}


class Criterion(NamedTuple):
    metric: str

    @classmethod
    def of(cls, head: Head, metric: str | None, labelled: bool = False) -> Self:
        if not (choices := _METRICS.get((head.task, labelled))):
            advice = "Add label := a column that is true for known outliers." if head.task == "outliers" else ""
            raise SqlmineError(f"no metric says which of several {head.task} models is best. {advice}".strip())
        if metric is None:
            return cls("accuracy" if head.has_target and len(head.classes) > 2 else choices[0])
        if metric.strip().lower() not in choices:
            raise SqlmineError(f"metric cannot be {shown(metric)} for this {head.task}. {suggestion(metric, choices)}")
        return cls(metric.strip().lower())

    @property
    def sign(self) -> int:
        """Times a value, it is higher for the better model."""
        return -1 if self.metric in _ERRORS else 1

    def error(self, merit: float) -> float:
        """How far a value times `sign` is from perfect."""
        return -merit if self.metric in _ERRORS else 1 - merit

    def ranks(self, values: Sequence[float | None]) -> list[int | None]:
        """From 1 for the best. Equal values share a rank, and an undefined one has none."""
        merits = [math.nan if value is None else self.sign * value for value in values]
        return [None if math.isnan(own) else 1 + sum(other > own for other in merits) for own in merits]


def best_first(rows: Sequence[Mapping[str, object]]) -> list[Mapping[str, object]]:
    return sorted(rows, key=lambda row: (row["rank"] is None, row["rank"]))
