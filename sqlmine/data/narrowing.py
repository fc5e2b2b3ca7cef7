"""Keeps a column in less memory, where that changes nothing that a learner could see.

A double becomes a float32 that lies on the same side of every decimal of up to six digits. So a threshold that is
written with so few divides the rows that a tree was trained on exactly as it divides the table.
"""

import numpy as np
import pyarrow as pa

from sqlmine.data.kernels import helper, kernel

_SAMPLE = 512
_NEAR = 1e-6  # values that differ by less than this share of their size may merge
_FEWEST_DISTINCT, _MOST_CROWDED = 16, 0.03  # values in the sample, and the share of it that has a near neighbour


def narrowed(column: pa.Array) -> pa.Array:
    if column.type == pa.float64():
        return _singles(column)
    if column.type == pa.int64():
        try:
            return column.cast(pa.int32())
        except pa.ArrowInvalid:
            return column
    if pa.types.is_dictionary(column.type) and len(column.dictionary) < 2**15:
        indices = column.indices.cast(pa.int8() if len(column.dictionary) < 2**7 else pa.int16(), safe=False)
        return pa.DictionaryArray.from_arrays(indices, column.dictionary, safe=False)
    return column


def _singles(column: pa.Array) -> pa.Array:
    values, memory = column.to_numpy(zero_copy_only=False), pa.allocate_buffer(4 * len(column))
    sample = np.sort(values[:: 1 + len(values) // _SAMPLE])
    if not _narrow(values, sample, np.frombuffer(memory, np.float32)):
        return column
    return pa.Array.from_buffers(pa.float32(), len(column), [None, memory])  # NULL has become NaN


@helper
def _nearest_decimal(value: float) -> float:
    """The nearest of six or seven digits, in arithmetic that the compiler can vectorise."""
    exponent = int((np.float64(value).view(np.int64) >> 52) & 2047) - 1023
    places = 5 - ((exponent * 78913) >> 18)  # that fraction is log10(2)
    power = min(abs(places), 22)  # up to which a power of ten is exact
    unit = (10.0 if power & 1 else 1.0) * (1e2 if power & 2 else 1.0) * (1e4 if power & 4 else 1.0)
    unit *= (1e8 if power & 8 else 1.0) * (1e16 if power & 16 else 1.0)
    up, down = unit if places > 0 else 1.0, 1.0 if places > 0 else unit
    return np.rint(value * up / down) * down / up


@kernel
def _narrow(values: np.ndarray, sample: np.ndarray, singles: np.ndarray) -> bool:
    """Says whether it is safe: either no two values merge, or they are spread so widely that hardly any do."""
    moved, rounded, lost = 0, 0, 0
    for i in range(len(values)):
        value, single = values[i], np.float32(values[i])
        decimal, known = _nearest_decimal(value), abs(value) < np.inf
        crossed = np.int32(single <= decimal) - np.int32(value <= decimal)
        singles[i] = np.int32(np.float32(single).view(np.int32) + (crossed if value > 0 else -crossed)).view(np.float32)
        moved += known & (single != value)
        rounded += known & (decimal != value)
        lost += known & (abs(single - value) > _NEAR * abs(value))
    distinct, crowded, run = 0, 0, 0
    for i in range(1, len(sample)):
        run += 1
        if sample[i] > sample[i - 1]:
            crowded += run * (sample[i] - sample[i - 1] < _NEAR * abs(sample[i]))
            distinct, run = distinct + 1, 0
    spread = distinct >= _FEWEST_DISTINCT and crowded <= _MOST_CROWDED * len(sample)
    return not lost and (spread or not moved or not rounded)
