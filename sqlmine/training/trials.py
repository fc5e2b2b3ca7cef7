"""Trains on some of a source's rows and judges on others, as often as validation asks."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from sqlmine.assess.assessment import Assessment
from sqlmine.assess.survey import Answers, Metric, label_metrics, with_baselines
from sqlmine.assess.tables import ASSESSED_ROWS
from sqlmine.data.blocks import Blocks
from sqlmine.data.executor import Executor
from sqlmine.data.labels import Labels, Tally
from sqlmine.errors import SqlmineError
from sqlmine.learners import ALGORITHMS
from sqlmine.learners.base import Algorithm
from sqlmine.model.head import NO_CLASS
from sqlmine.model.model import Model
from sqlmine.options import Options, sql_text, with_defaults
from sqlmine.training.folds import Folds, sample_of
from sqlmine.training.outcome import Outcome
from sqlmine.training.roles import Roles
from sqlmine.training.separately import separately
from sqlmine.training.target import settle_head
from sqlmine.training.train import Division, divide, train_divided

_SPARED_FOLDS, _MOST_SPARED = 5, 50_000
_SIDE_BY_SIDE_CELLS = 100_000_000  # trials that run at once each hold a copy of the rows


class Candidate(NamedTuple):
    name: str  # of the algorithm
    changes: Options  # to the options that the rows were read with

    @property
    def algorithm(self) -> Algorithm:
        return ALGORITHMS[self.name]

    @property
    def settings(self) -> str:
        return ", ".join(f"{name} := {'NULL' if v is None else sql_text(v)}" for name, v in self.changes.items())

    def __str__(self) -> str:
        return f"{self.name}({self.settings})" if self.changes else self.name


@dataclass(frozen=True)
class Material:
    """A source's rows, or one group's, ready to be trained on many times."""

    division: Division
    roles: Roles
    options: Options
    answers: Answers | None  # of the label
    notes: list[str]
    whole: Division | None = None  # if the holdout is one that training would not have: the rows without it

    @classmethod
    def of(cls, algorithm: Algorithm, blocks: Blocks, roles: Roles, options: Options, executor: Executor) -> Self:
        notes: list[str] = []
        division = divide(algorithm, blocks, roles, options, executor, notes)
        head, label = division.head, roles.label
        if algorithm.has_target:  # the rarer class could differ from fold to fold
            head = settle_head(head, division.tally, options, notes)
        if head.positive != NO_CLASS:
            options = {**options, "positive": head.classes.values[head.positive].as_py()}
        answers = None
        if label:
            arrays = chain(division.fitted.column(label.name), division.holdout.column(label.name))
            answers = Answers.of(arrays, label.name, head.task)
        return cls(division, roles, options, answers, notes)

    @property
    def rows(self) -> int:
        """Those to train on."""
        return self.division.fitted.rows

    def folds(self, count: int, executor: Executor) -> Folds:
        """Of the training rows."""
        strata, key = self.division.labels, [column.name for column in self.roles.key]
        if self.answers and self.roles.label:
            strata = Labels(self.roles.label.name, self.answers.codes, len(self.answers.values))
        return Folds.of(self.division.fitted, strata, key, count, self.options["seed"], executor)

    def holding_out(self, folds: Folds, fold: int, executor: Executor) -> Self:
        """The training rows alone, with one fold as their holdout."""
        blocks = self.division.fitted
        if not len(judged := folds.judged(fold, blocks, executor)):
            raise SqlmineError("no row is left to judge on, since the key has too few values. Use fewer folds.")
        division = self.division._replace(holdout=blocks.take(judged, executor), held=blocks.origins(judged))
        return replace(self, division=_fitting(division, folds.without(fold, blocks, executor), executor))

    def with_holdout(self, executor: Executor) -> Self:
        """With a fifth of the rows held out, if none are: a choice cannot be judged on the rows that made it."""
        if self.division.holdout.rows:
            return self
        if self.rows < _SPARED_FOLDS:
            raise SqlmineError(f"choosing among models takes at least {_SPARED_FOLDS} rows, and there are {self.rows}.")
        folds = self.folds(max(_SPARED_FOLDS, self.rows // _MOST_SPARED), executor)
        notes = [note for note in self.notes if not note.endswith("those of the training rows.")]
        return replace(self.holding_out(folds, 0, executor), notes=notes, whole=self.division)

    def sampled(self, share: float, executor: Executor) -> Self:
        if share >= 1:
            return self
        division = self.division
        sample = sample_of(division.fitted, division.labels, division.tally, share, self.options["seed"], executor)
        return replace(self, division=_fitting(division, sample, executor))

    def options_for(self, candidate: Candidate) -> Options:
        return {**with_defaults(candidate.algorithm.options, {}), **self.options, **candidate.changes}

    def train(self, candidate: Candidate, executor: Executor) -> Outcome:
        division = self.division._replace(fitted=self.division.fitted.again())
        return train_divided(candidate.algorithm, division, self.roles, self.options_for(candidate), executor, [])


def _fitting(division: Division, rows: Blocks, executor: Executor) -> Division:
    if not rows.rows:
        raise SqlmineError("no row is left to train on, since the key has too few values.")
    labels = division.labels
    return division._replace(fitted=rows, tally=rows.reduce(labels.tally, Tally.merged, executor, labels.columns))


class Trial(NamedTuple):
    """Judges on one fold, or else on the holdout, what was learned from the other rows, the encoding included."""

    material: Material
    candidate: Candidate
    folds: Folds | None = None
    fold: int = 0

    @property
    def can_distribute(self) -> bool:
        return self.candidate.algorithm.can_distribute(self.material.options_for(self.candidate))


class Verdict(NamedTuple):
    metrics: dict[str, Metric]
    no_skill: bool
    seconds: float

    def value(self, metric: str) -> float:
        return self.metrics[metric].value if metric in self.metrics else math.nan


def attempt(trial: Trial, executor: Executor) -> Verdict:
    material, started = trial.material, time.monotonic()
    if trial.folds:
        material = material.holding_out(trial.folds, trial.fold, executor)
    outcome = material.train(trial.candidate, executor)
    assert isinstance(outcome.model, Model)
    head, rows = outcome.model.head, outcome.holdout_rows
    if head.has_target:
        assessment = Assessment.from_tables(outcome.kept, head)
        metrics = {name: Metric(outcome.metrics[name], chance, rows) for name, chance in assessment.baseline().items()}
        return Verdict(metrics, not assessment.beats_chance(), time.monotonic() - started)
    metrics = with_baselines(head.task, outcome.metrics, rows)
    if material.answers and (label := material.roles.label):
        codes = np.concatenate(list(map(material.answers.codes, material.division.holdout.column(label.name))))
        if (codes >= 0).any():
            metrics |= label_metrics(head, ASSESSED_ROWS.read(outcome.kept).matrix("scores", 1)[:, 0], codes)
    return Verdict(metrics, False, time.monotonic() - started)


def attempt_all(trials: Sequence[Trial], executor: Executor) -> list[Verdict | str]:
    return run_all(attempt, trials, executor, len(trials) >= executor.threads, "fits")


def run_all[Result](
    work: Callable[[Trial, Executor], Result], trials: Sequence[Trial], executor: Executor, many: bool, noun: str
) -> list[Result | str]:
    """Small trials run side by side if they are `many`. Large ones run in turn, and leave a cluster's rows in place."""
    cells = max(trial.material.rows for trial in trials) * len(trials[0].material.roles.candidates)
    large = cells * executor.threads > _SIDE_BY_SIDE_CELLS
    if executor.cluster and large and all(trial.can_distribute for trial in trials):
        with executor.inner(executor.threads) as here:
            return separately(work, trials, here, False, noun)
    return separately(work, trials, executor, many and not large, noun)
