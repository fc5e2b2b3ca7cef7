"""Notices what should make the user doubt a model."""

import math

import numpy as np

from sqlmine.data.dataset import Dataset
from sqlmine.errors import listed
from sqlmine.model.head import Head

_ROWS, _FEWEST_ROWS = 2000, 50
_LEFT_UNEXPLAINED = 0.04
_LEAST_SKILL = 0.05


def leak_notes(data: Dataset) -> list[str]:
    """Sort a sample by each feature. If neighbours then nearly always agree on the target, the feature decides it."""
    summary = data.summary
    rows = np.random.default_rng(data.seed).permutation(len(summary.sample_rows))[:_ROWS]
    target = data.sample_target[rows]
    target = target if data.classes else target / (np.abs(target).max() or 1.0)  # so that no square overflows

    def disagreement(ordered: np.ndarray) -> float:
        return np.mean(ordered[1:] != ordered[:-1] if data.classes else np.diff(ordered) ** 2)

    if len(rows) < _FEWEST_ROWS:
        return []
    # Sorted by the target itself, neighbours still differ a little: no feature can do better than that.
    at_best, by_chance = disagreement(np.sort(target)), disagreement(target)
    if at_best >= by_chance / 4:
        return []
    leaking = []
    for feature, slot in zip(data.encoding.features, data.encoding.slots, strict=True):
        values = (summary.sample.codes if feature.kind == "category" else summary.sample.numbers)[slot, rows]
        if disagreement(target[np.argsort(values)]) - at_best < _LEFT_UNEXPLAINED * (by_chance - at_best):
            leaking.append(feature.name)
    if not leaking:
        return []
    return [f"The target is all but given away by {listed(leaking)}. Exclude what is not known when predicting."]


def doubts(head: Head, metrics: dict[str, float], held_out: bool) -> list[str]:
    rows = "holdout" if held_out else "training rows"
    if head.task == "classification" and math.isnan(metrics["auc"]):
        return [f"The {rows} cannot show how well classes are told apart: some have too few rows."]
    if metrics.get("r2", 1) < _LEAST_SKILL or (head.task == "classification" and metrics["auc"] < 0.5 + _LEAST_SKILL):
        return [f"On the {rows}, the model does little better than one that ignores the features."]
    return []
