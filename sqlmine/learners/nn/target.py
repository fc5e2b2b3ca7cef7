"""How a numeric target enters the network. The rows are read block by block."""

import math
from functools import partial
from operator import add

import numpy as np

from sqlmine.data.dataset import Dataset
from sqlmine.forms.network.form import OutputScale
from sqlmine.learners.targets import target_range


def learn_output_scale(data: Dataset) -> OutputScale:
    """The network learns the standardized target, and never predicts outside the range that it has seen."""
    lowest, highest = target_range(data)
    rough = OutputScale(lowest / 2 + highest / 2, highest / 2 - lowest / 2 or 1.0, lowest, highest)
    mean, square = data.reduce_labels(partial(_sums, rough), add) / len(data)
    deviation = math.sqrt(max(0.0, square - mean * mean)) or 1.0
    return rough._replace(center=float(rough.center + rough.scale * mean), scale=rough.scale * deviation)


def standardized(target: np.ndarray, output: OutputScale) -> np.ndarray:
    """In halves, whose difference cannot overflow."""
    return (target / 2 - output.center / 2) / output.scale * 2


def _sums(output: OutputScale, target: np.ndarray, _: np.ndarray | None) -> np.ndarray:
    values = standardized(target, output)
    return np.array([values.sum(), np.square(values).sum()])
