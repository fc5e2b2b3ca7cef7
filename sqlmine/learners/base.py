"""What a learner declares, and what it returns."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from sqlmine.forms.base import Form, Link
from sqlmine.options import Option, Options

Task = Literal["classification", "regression", "clustering", "outliers", "reduction", "association", "forecasting"]


@dataclass(frozen=True)
class Algorithm:
    name: str
    module: str  # imported on first use; it defines fit(data: Dataset, options: Options) -> Fit
    help: str
    tasks: tuple[Task, ...]
    options: tuple[Option, ...]
    method_tasks: dict[str, tuple[Task, ...]] = field(default_factory=dict)  # for methods that cannot do them all
    family: str = "rows"  # what its source holds, and so what kind of model it makes
    one_feature: bool = False  # it takes a single number, and refuses more
    least_squares: bool = False  # by definition, so it takes even an absurd target as it is
    single_precision: bool = False  # the learner needs no more than float32 of a number, which halves the memory
    reads: Literal["image", "sequence"] | None = None  # what some of its features make up, by its option `shape`
    distributes: bool | tuple[str, ...] = False  # whether it, or which of its methods, can fit rows on a cluster

    def can_distribute(self, options: Options) -> bool:
        return self.distributes is True or options.get("method") in (self.distributes or ())

    @property
    def has_target(self) -> bool:
        return bool({"classification", "regression"} & set(self.tasks))


@dataclass(frozen=True)
class Fit:
    form: Form
    link: Link
    notes: list[str] = field(default_factory=list)
    log: list[tuple[int, str, float]] = field(default_factory=list)  # step, metric, value
    metrics: dict[str, float] = field(default_factory=dict)  # the learner's own, for the training row
    features: list[str] | None = None  # those that the form reads, if others only guided the fit or were dropped
    scores: np.ndarray | None = None  # a detector's, of a random sample of the rows, if the fit gave them anyway

    def reading_only(self, features: list[str], note: str) -> Fit:
        """For a fit of `data.keeping(features)`. The note says why the others were left out."""
        return replace(self, notes=[note, *self.notes], features=features)
