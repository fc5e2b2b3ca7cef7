"""Rows laid end to end, as training and the networks with a front read them."""

import numpy as np

from sqlmine.data.inputs import Inputs
from sqlmine.data.kernels import kernel
from sqlmine.forms.network.scaling import TILE_ROWS, Scaling, fill_tile

TARGET, WEIGHT = -2, -1  # an example is a row of float32: a tile's column, then these two


def examples_of(scaling: Scaling, inputs: Inputs) -> np.ndarray:
    """Their targets are 0 and their weights 1."""
    examples = np.empty((inputs.rows, scaling.example_width), np.float32)
    _write_examples(scaling, *inputs, scaling.new_tile(), examples)
    return examples


@kernel
def _write_examples(
    scaling: Scaling, numbers: np.ndarray, codes: np.ndarray, tile: np.ndarray, out: np.ndarray
) -> None:
    for first in range(0, len(out), TILE_ROWS):
        rows = min(TILE_ROWS, len(out) - first)
        fill_tile(scaling, numbers, codes, first, rows, tile)
        for r in range(rows):
            example = out[first + r]
            for i in range(len(tile)):
                example[i] = tile[i, r]
            example[TARGET], example[WEIGHT] = 0, 1
