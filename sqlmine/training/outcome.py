"""What any training ends with."""

import math
from dataclasses import dataclass, field

from sqlmine.forms.stored import Tables
from sqlmine.model.base import StoredModel
from sqlmine.options import Options


@dataclass(frozen=True)
class Outcome:
    model: StoredModel
    training_rows: int
    holdout_rows: int
    metrics: dict[str, float]
    notes: list[str]
    log: list[tuple[int, str, float]]  # step, metric, value
    kept: Tables = field(default_factory=dict)  # stored with the model, and exported only if it is EVIDENCE
    choice: tuple[str, Options] | None = None  # the algorithm and its own options, if a search chose them

    @property
    def known_metrics(self) -> dict[str, float]:
        return {name: value for name, value in self.metrics.items() if not math.isnan(value)}
