"""How a numeric target enters the network. The rows are read block by block."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from sqlmine.data.dataset import Dataset
from sqlmine.forms.network.form import OutputScale

_SLIP_SHARE, _SLIP_SPANS, _FEWEST_ROWS = 0.001, 10, 20


class _Range(NamedTuple):
    """Of the values that are no slips."""

    lowest: float
    highest: float
    slips: int
    first_slip: float

    def merged(self, other: "_Range") -> "_Range":
        lowest, highest = min(self.lowest, other.lowest), max(self.highest, other.highest)
        return _Range(lowest, highest, self.slips + other.slips, (self if self.slips else other).first_slip)


def learn_output_scale(data: Dataset, notes: list[str]) -> OutputScale:
    """The network learns the standardized target, and never predicts outside the range that it has seen.

    One 999999 would outweigh every other row, so a few values many times the others' range away are drawn in to it.
    """
    found = data.reduce_labels(partial(_range, *_fences(data)), _Range.merged)
    if found.slips:
        notes.append(
            f"The target is far outside its usual range in {found.slips:,} rows, such as {found.first_slip:g}. "
            "They were trained on as the nearest usual value."
        )
    lowest, highest = found.lowest, found.highest
    rough = OutputScale(lowest / 2 + highest / 2, highest / 2 - lowest / 2 or 1.0, lowest, highest)
    mean, square = data.reduce_labels(partial(_sums, rough), np.add) / len(data)
    deviation = math.sqrt(max(0.0, square - mean * mean)) or 1.0
    return rough._replace(center=float(rough.center + rough.scale * mean), scale=rough.scale * deviation)


def standardized(target: np.ndarray, output: OutputScale) -> np.ndarray:
    """In halves, whose difference cannot overflow."""
    return (np.clip(target, output.lowest, output.highest) / 2 - output.center / 2) / output.scale * 2


def _fences(data: Dataset) -> tuple[float, float]:
    if len(data) >= _FEWEST_ROWS:
        sample = np.sort(data.targets_of(data.summary.sample_rows))
        few = max(1, int(_SLIP_SHARE * len(sample)))
        if (low := float(sample[few])) < (high := float(sample[-1 - few])):
            return low - _SLIP_SPANS * (high - low), high + _SLIP_SPANS * (high - low)
    return -math.inf, math.inf


def _range(low: float, high: float, target: np.ndarray, _: np.ndarray | None) -> _Range:
    slips = (target < low) | (target > high)
    usual, first = target[~slips] if slips.any() else target, target[slips.argmax()]
    return _Range(float(usual.min(initial=np.inf)), float(usual.max(initial=-np.inf)), int(slips.sum()), first)


def _sums(output: OutputScale, target: np.ndarray, _: np.ndarray | None) -> np.ndarray:
    values = standardized(target, output)
    return np.array([values.sum(), np.square(values).sum()])
