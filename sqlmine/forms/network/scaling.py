"""From `Inputs` to what the first layer reads."""

from typing import NamedTuple

import numpy as np

from sqlmine.data.arrow import UNKNOWN
from sqlmine.data.kernels import helper

TILE_ROWS = 128  # rows that go through the network together, within the processor's cache
TILE_STEP = TILE_ROWS + 16  # not a power of two, or all inputs of a row would compete for one cache set


class Scaling(NamedTuple):
    """Input i is the line through (knots[k], heights[k]) for k from starts[i] to starts[i + 1], flat outside."""

    numbers: np.ndarray  # int64 [inputs]: the row of Inputs.numbers that each reads
    starts: np.ndarray  # int64 [inputs + 1]
    knots: np.ndarray
    heights: np.ndarray
    if_unknown: np.ndarray  # float64 [inputs]
    levels: np.ndarray  # int64 [categories]: how many values have weights of their own

    @property
    def level_starts(self) -> np.ndarray:
        """Each category's first row among the level weights, then their total. See `tables.WEIGHTS`."""
        return np.concatenate([[0], np.cumsum(self.levels + 2)])

    @property
    def one_hot_width(self) -> int:
        return len(self.numbers) + int(self.level_starts[-1])

    @property
    def example_width(self) -> int:
        return len(self.numbers) + len(self.levels) + 2

    def new_tile(self) -> np.ndarray:
        return np.zeros((len(self.numbers) + len(self.levels), TILE_STEP), np.float32)


@helper
def fill_tile(
    scaling: Scaling, numbers: np.ndarray, codes: np.ndarray, first: int, rows: int, tile: np.ndarray
) -> None:
    """Write each input of `rows` rows along a row of `tile`, and after them each category's row of level weights."""
    knots, heights, inputs = scaling.knots, scaling.heights, len(scaling.numbers)
    for i in range(inputs):
        values, out = numbers[scaling.numbers[i]][first : first + rows], tile[i]
        base, if_unknown = heights[scaling.starts[i]], scaling.if_unknown[i]
        for r in range(rows):
            out[r] = base if values[r] == values[r] else if_unknown
        for k in range(scaling.starts[i], scaling.starts[i + 1] - 1):
            low, high = knots[k], knots[k + 1]
            slope = (heights[k + 1] - heights[k]) / (high - low)
            for r in range(rows):  # the offset goes in float64, before any digit is lost; NaN adds nothing
                above = values[r] if values[r] > low else low
                out[r] += np.float32(((above if above < high else high) - low) * slope)
    start = 0
    for c in range(len(scaling.levels)):
        found, out, levels = codes[c][first : first + rows], tile[inputs + c], scaling.levels[c]
        for r in range(rows):
            out[r] = start + 1 + (found[r] if UNKNOWN <= found[r] < levels else levels)
        start += levels + 2
