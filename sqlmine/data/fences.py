"""Tells a few absurd values from a long tail."""

import math

import numpy as np

HANDFUL = 3  # absurd values at each end, if that is at most one row in a hundred
ABSURD_IN_ANY_NUMBER = 1000  # spans

_SHARE, _FEWEST_ROWS = 0.001, 20
_FEWEST_IN_BULK = 50  # to tell the length of a tail from


def fences_of(sample: np.ndarray, spans: float) -> tuple[float, float]:
    """So many times the range of a sample's usual values beyond them, or more if they have a long tail.

    A tail is usual as far as it has no wide gap.
    """
    ordered = np.sort(sample[~np.isnan(sample)])
    few = max(1, min(HANDFUL, len(ordered) // 100), int(_SHARE * len(ordered)))
    if len(ordered) < _FEWEST_ROWS or (low := float(ordered[few])) == (high := float(ordered[-1 - few])):
        return -math.inf, math.inf
    for lower, higher in zip(ordered[few - 1 :: -1].tolist(), ordered[-few:].tolist(), strict=True):
        span = high - low
        low, high = lower if low - lower <= span else low, higher if higher - high <= span else high
    spans = max(spans, _leap(ordered[(low <= ordered) & (ordered <= high)]))
    return low - spans * (high - low), high + spans * (high - low)


@np.errstate(over="ignore", invalid="ignore")
def _leap(usual: np.ndarray) -> float:
    """In spans, how far the next value may soundly lie: the farther a tail outruns the bulk, the wider its gaps."""
    distances = np.abs(usual - usual[len(usual) // 2])
    distances = np.sort(distances[distances > 0])  # where most values are 0, the others are the bulk
    if len(distances) < min(_FEWEST_IN_BULK, len(usual) / 2):
        return ABSURD_IN_ANY_NUMBER
    return min(ABSURD_IN_ANY_NUMBER, float((distances[-1] / distances[len(distances) * 8 // 10] / 3) ** 2))
