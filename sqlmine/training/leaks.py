"""Notices a feature that all but gives the target away."""

import numpy as np

from sqlmine.data.dataset import Dataset
from sqlmine.errors import listed

_ROWS, _FEWEST_ROWS = 2000, 50
_LEFT_UNEXPLAINED = 0.04


def leak_notes(data: Dataset) -> list[str]:
    """Sort a sample by each feature. If neighbours then nearly always agree on the target, the feature decides it."""
    summary = data.summary
    rows = np.random.default_rng(data.seed).permutation(len(summary.sample_rows))[:_ROWS]
    target = data.target[summary.sample_rows[rows]]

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
