"""What several learners ask about the target."""

import numpy as np

from sqlmine.data.dataset import Dataset
from sqlmine.forms.base import Link


def link_for(classes: int) -> Link:
    """For outputs that are the number, or log-odds."""
    return "softmax" if classes > 2 else "logistic" if classes else "identity"


def target_range(data: Dataset) -> tuple[float, float]:
    return data.reduce_labels(_extremes, _widened)


def _extremes(target: np.ndarray, _: np.ndarray | None) -> tuple[float, float]:
    return float(target.min()), float(target.max())


def _widened(one: tuple[float, float], other: tuple[float, float]) -> tuple[float, float]:
    return min(one[0], other[0]), max(one[1], other[1])
