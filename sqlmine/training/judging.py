"""Measures a model that has just been fitted: on the holdout, or without one on the training rows."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sqlmine.assess.assessment import Assessment
from sqlmine.assess.curves import Weights
from sqlmine.assess.margins import Margins
from sqlmine.assess.survey import MAX_SILHOUETTE_ROWS, SILHOUETTE_SAMPLE, Survey, census_metrics, outlier_metrics
from sqlmine.assess.tables import ASSESSED_ROWS, MAX_ASSESSED_TRAINING_ROWS
from sqlmine.data.blocks import Blocks
from sqlmine.data.dataset import Dataset, Rows
from sqlmine.data.sampling import some_rows
from sqlmine.forms.stored import Tables, lists_of
from sqlmine.model.model import Model

Judgement = tuple[dict[str, float], Tables]  # the metrics, and what `evaluate` will need


class Trial(NamedTuple):
    """The rows to judge on. They are set aside before the fit, since a learner may use the training blocks up."""

    rows: Dataset
    source_rows: np.ndarray
    actual: np.ndarray  # empty without a target
    held_out: bool
    weights: Weights  # the user's own, without those of classes

    @classmethod
    def of(cls, data: Dataset, holdout: Blocks, held: np.ndarray) -> Trial:
        """`held` gives the holdout rows' numbers in the source."""
        if holdout.rows:
            rows, source_rows = replace(data, blocks=holdout), held
        elif data.labels.target is None:  # learners without a target leave the blocks whole
            rows, source_rows = data, held
        else:
            rows, chosen = _sampled(data)
            source_rows = data.blocks.origins(chosen)
        weighted = data.labels.target is not None and data.labels.weight is not None
        weights = replace(rows, labels=replace(rows.labels, factors=np.ones(1))).weights if weighted else None
        return cls(rows, source_rows, rows.target.astype(np.float64), bool(holdout.rows), weights)


def judge_predictions(model: Model, data: Dataset, trial: Trial, notes: list[str]) -> Judgement:
    if not trial.held_out and len(trial.rows) < len(data):
        notes.append(f"The metrics are those of {len(trial.rows):,} training rows, chosen at random.")
    assessment = Assessment(model.head, trial.actual, _scores(model, trial.rows), trial.weights)
    margins = Margins.of(assessment).to_tables() if trial.held_out and model.task == "regression" else {}
    return assessment.metrics(), assessment.to_tables(trial.source_rows) | margins


def judge_clusters(model: Model, data: Dataset, trial: Trial, notes: list[str]) -> Judgement:
    if len(trial.rows) > MAX_SILHOUETTE_ROWS:
        notes.append(f"The silhouette is that of a sample of {SILHOUETTE_SAMPLE:,} rows.")
        if not trial.held_out and model.segments:
            return census_metrics(model.segments, data.summary.sample, data.executor), {}
    return _surveyed(model, trial)


def judge_outliers(
    model: Model, data: Dataset, trial: Trial, contamination: float, scores: np.ndarray | None, notes: list[str]
) -> tuple[Model, Judgement]:
    """Also sets the threshold, at the highest score of the training rows that are not to be outliers."""
    if scores is None or len(scores) < min(len(data), MAX_ASSESSED_TRAINING_ROWS):
        scores = _scores(model, _sampled(data)[0])[0]
    scores = np.sort(scores)
    threshold = float(scores[max(0, len(scores) - 1 - math.ceil(round(contamination * len(scores), 6)))])
    model = replace(model, head=replace(model.head, threshold=threshold))
    metrics = outlier_metrics(scores, threshold)
    rows = "the training rows" if len(scores) == len(data) else f"{len(scores):,} training rows, chosen at random"
    notes.append(
        f"With contamination := {contamination:g}, a score above {threshold:.4g} makes an outlier. "
        f"That is {metrics['outlier_share']:.2%} of {rows}."
    )
    return model, _surveyed(model, trial) if trial.held_out else (metrics, {})


def _surveyed(model: Model, trial: Trial) -> Judgement:
    survey, (blocks, encoding, executor) = Survey(model), (trial.rows.blocks, trial.rows.encoding, trial.rows.executor)
    here = blocks if trial.held_out else blocks.take(np.arange(blocks.rows), executor)  # without a holdout they are few
    Rows(here, encoding, executor).map(lambda inputs, at: survey.add(at.start, inputs))
    metrics = survey.metrics(executor)
    if not trial.held_out:
        return metrics, {}
    scores = lists_of(survey.scores.astype(np.float64)[:, None])
    return metrics, ASSESSED_ROWS.of(source_row=trial.source_rows + 1, actual=[None] * len(scores), scores=scores)


def _scores(model: Model, rows: Rows) -> np.ndarray:
    return np.hstack(rows.map(lambda inputs, _: model.scores(inputs)))


def _sampled(data: Dataset) -> tuple[Dataset, np.ndarray]:
    """A copy of the training rows, or of a sample of them, and their numbers."""
    chosen = some_rows(len(data), MAX_ASSESSED_TRAINING_ROWS, np.random.default_rng(data.seed))
    return replace(data, blocks=data.blocks.take(chosen, data.executor)), chosen
