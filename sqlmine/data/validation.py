"""The training rows that a learner sets aside for early stopping."""

import numpy as np

from sqlmine.data.dataset import Dataset
from sqlmine.data.sampling import strata_of, stratified
from sqlmine.errors import SqlmineError

_SHARE, _MOST = 0.1, 50_000


def validation_rows(data: Dataset, random: np.random.Generator) -> np.ndarray:
    count = min(_MOST, max(1, round(_SHARE * len(data))))
    chosen = stratified(strata_of(data.target, data.classes), count, random.random(len(data)))
    if not chosen.any():
        raise SqlmineError(f"{len(data)} rows are too few to set some aside. Use early_stopping := false.")
    return chosen
