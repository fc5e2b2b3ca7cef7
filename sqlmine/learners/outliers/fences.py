"""Places an isolation forest's fences about where its trees' samples end."""

import numpy as np

from sqlmine.data.dataset import Summary
from sqlmine.forms.isolation.form import Fences

FENCE_ROWS = 4096

_BEYOND = 0.005  # the share of rows outside each fence
_FEWEST_TO_TRIM = 10
_SPANS_IN_RANGE = 4
_LARGEST = np.finfo(np.float64).max


def fences_of(numbers: np.ndarray, summary: Summary) -> Fences:
    """`numbers` are a sample. At least one row is left outside each fence, so an absurd value cannot move its own."""
    ordered, known = np.sort(numbers, axis=1), np.count_nonzero(~np.isnan(numbers), axis=1)
    ample, each = known >= _FEWEST_TO_TRIM, np.arange(len(numbers))
    beyond = ample * np.ceil(_BEYOND * known).astype(int)
    lowest, highest = np.nan_to_num(summary.lowest, nan=-_LARGEST), np.nan_to_num(summary.highest, nan=_LARGEST)
    low = np.where(ample, ordered[each, beyond], lowest)
    high = np.where(ample, ordered[each, known - 1 - beyond], highest)
    with np.errstate(over="ignore"):  # where nearly all values are equal, the others give the scale
        span = np.where(low < high, high - low, (highest - lowest) / _SPANS_IN_RANGE)
    return Fences(low, high, np.where(span > 0, np.minimum(span, _LARGEST), 1.0))
