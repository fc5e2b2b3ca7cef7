"""Measures a model that has just been fitted: on the holdout, or without one on the training rows."""

import math
from dataclasses import replace

import numpy as np

from sqlmine.assess.assessment import Assessment
from sqlmine.assess.survey import MAX_SILHOUETTE_ROWS, SILHOUETTE_SAMPLE, Survey, census_metrics, outlier_metrics
from sqlmine.assess.tables import ASSESSED_ROWS, MAX_ASSESSED_TRAINING_ROWS
from sqlmine.data.dataset import Dataset, Rows
from sqlmine.forms.stored import Tables, lists_of
from sqlmine.model.model import Model

Judgement = tuple[dict[str, float], Tables]  # the metrics, and what `evaluate` will need


def judge_predictions(
    model: Model, data: Dataset, holdout: Rows, source_rows: np.ndarray, actual: np.ndarray, notes: list[str]
) -> Judgement:
    """`source_rows` are those of the holdout, or without one those of the training rows."""
    rows = holdout
    if not len(holdout):
        rows, chosen = _sampled(data, "metrics are those of", notes)
        source_rows = source_rows[chosen]
    assessment = Assessment(model.head, actual[source_rows], _scores(model, rows))
    return assessment.metrics(), assessment.to_tables(source_rows)


def judge_clusters(model: Model, data: Dataset, holdout: Rows, source_rows: np.ndarray, notes: list[str]) -> Judgement:
    rows = holdout if len(holdout) else data
    if len(rows) > MAX_SILHOUETTE_ROWS:
        notes.append(f"The silhouette is that of a sample of {SILHOUETTE_SAMPLE:,} rows.")
        if rows is data and model.segments:
            return census_metrics(model.segments, data.summary.sample, data.executor), {}
    metrics, kept = _surveyed(model, rows, source_rows)
    return metrics, kept if len(holdout) else {}


def judge_outliers(
    model: Model, data: Dataset, holdout: Rows, source_rows: np.ndarray, contamination: float, notes: list[str]
) -> tuple[Model, Judgement]:
    """Also sets the threshold, at the highest score of the training rows that are not to be outliers."""
    scores = np.sort(_scores(model, _sampled(data, "threshold comes from", notes)[0])[0])
    threshold = float(scores[max(0, len(scores) - 1 - math.ceil(round(contamination * len(scores), 6)))])
    model = replace(model, head=replace(model.head, threshold=threshold))
    metrics = outlier_metrics(scores, threshold)
    notes.append(
        f"With contamination := {contamination:g}, a score above {threshold:.4g} makes an outlier. "
        f"That is {metrics['outlier_share']:.2%} of the training rows."
    )
    return model, _surveyed(model, holdout, source_rows) if len(holdout) else (metrics, {})


def _surveyed(model: Model, rows: Rows, source_rows: np.ndarray) -> Judgement:
    survey = Survey(model)
    rows.map(lambda inputs, at: survey.add(at.start, inputs))
    scores = survey.scores.astype(np.float64)
    kept = ASSESSED_ROWS.of(source_row=source_rows + 1, actual=[None] * len(scores), scores=lists_of(scores[:, None]))
    return survey.metrics(rows.executor), kept


def _scores(model: Model, rows: Rows) -> np.ndarray:
    return np.hstack(rows.map(lambda inputs, _: model.scores(inputs)))


def _sampled(data: Dataset, use: str, notes: list[str]) -> tuple[Rows, np.ndarray]:
    """The training rows, or a sample of them, and their mask. Sampling uses the rows up."""
    if len(data) <= MAX_ASSESSED_TRAINING_ROWS:
        return data, np.ones(len(data), bool)
    notes.append(f"The {use} {MAX_ASSESSED_TRAINING_ROWS:,} training rows, chosen at random.")
    chosen = np.zeros(len(data), bool)
    chosen[np.random.default_rng(data.seed).choice(len(data), MAX_ASSESSED_TRAINING_ROWS, replace=False)] = True
    [blocks] = data.blocks.split([chosen], data.executor)
    return Rows(blocks, data.encoding, data.executor), chosen
