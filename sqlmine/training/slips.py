"""A numeric target's slips: a few values many times the others' range away, such as 999999 for "unknown"."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sqlmine.data.dataset import Dataset
from sqlmine.data.fences import fences_of

_SPANS = 10


class _Range(NamedTuple):
    """Of the values that are no slips."""

    lowest: float
    highest: float
    slips: int
    first_slip: float

    def merged(self, other: "_Range") -> "_Range":
        lowest, highest = min(self.lowest, other.lowest), max(self.highest, other.highest)
        return _Range(lowest, highest, self.slips + other.slips, (self if self.slips else other).first_slip)


def without_slips(data: Dataset, notes: list[str]) -> Dataset:
    """One slip would outweigh every other row in a squared error, so each is read as the nearest usual value."""
    fences = fences_of(data.sample_target, _SPANS)
    usual = data.reduce_labels(partial(_range, *fences), _Range.merged)
    if not usual.slips:
        return data
    notes.append(
        f"The target is far outside its usual range in {usual.slips:,} rows, such as {usual.first_slip:g}. "
        "They were trained on as the nearest usual value."
    )
    return replace(data, labels=replace(data.labels, decode=partial(_drawn_in, data.labels.decode, usual)))


def slip_notes(data: Dataset) -> list[str]:
    """For a fit that must take the target as it is. It looks only at the sample."""
    sample = data.sample_target
    if not (usual := _range(*fences_of(sample, _SPANS), sample, None)).slips:
        return []
    return [
        f"The target {usual.first_slip:g} is far outside the usual range, and sways the fit. Filter it if it is wrong."
    ]


def _range(low: float, high: float, target: np.ndarray, _: np.ndarray | None) -> _Range:
    slips = (target < low) | (target > high)
    usual, first = target[~slips] if slips.any() else target, target[slips.argmax()]
    return _Range(float(usual.min(initial=math.inf)), float(usual.max(initial=-math.inf)), int(slips.sum()), first)


def _drawn_in(decode: Callable[[pa.Array], np.ndarray], usual: _Range, values: pa.Array) -> np.ndarray:
    return np.clip(decode(values), usual.lowest, usual.highest)
