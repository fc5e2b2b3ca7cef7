"""The training rows that a learner sets aside for early stopping."""

import numpy as np

from sqlmine.data.dataset import Dataset
from sqlmine.data.sampling import choose_rows
from sqlmine.errors import SqlmineError

_MOST = 50_000


def set_aside(data: Dataset, random: np.random.Generator) -> np.ndarray:
    """Their numbers, in rising order."""
    count = max(1, min(len(data) // 5, 200), min(len(data) // 10, _MOST))  # a fifth of few, a tenth of many
    if not len(chosen := choose_rows(data.blocks, data.labels, len(data), count, random, data.executor)):
        raise SqlmineError("no class has a row to spare for early stopping. Use early_stopping := false.")
    return chosen
