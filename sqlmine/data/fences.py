"""Tells a few absurd values from a long tail."""

import math

import numpy as np

_SHARE, _FEWEST_ROWS = 0.001, 20
_HANDFUL = 3  # absurd values at each end, if that is at most one row in a hundred


def fences_of(sample: np.ndarray, spans: float) -> tuple[float, float]:
    """So many times the range of a sample's usual values beyond them. A tail is usual as far as it has no wide gap."""
    ordered = np.sort(sample[~np.isnan(sample)])
    few = max(1, min(_HANDFUL, len(ordered) // 100), int(_SHARE * len(ordered)))
    if len(ordered) < _FEWEST_ROWS or (low := float(ordered[few])) == (high := float(ordered[-1 - few])):
        return -math.inf, math.inf
    for lower, higher in zip(ordered[few - 1 :: -1].tolist(), ordered[-few:].tolist(), strict=True):
        span = high - low
        low, high = lower if low - lower <= span else low, higher if higher - high <= span else high
    return low - spans * (high - low), high + spans * (high - low)
