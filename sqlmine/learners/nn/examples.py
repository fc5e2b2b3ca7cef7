"""The rows as the training kernels read them."""

import numpy as np

from sqlmine.data.inputs import Inputs
from sqlmine.data.kernels import kernel
from sqlmine.forms.network.scaling import TILE_ROWS, Scaling, fill_tile

TARGET, WEIGHT = -2, -1  # an example is a row of float32: a tile's column, then these two


def write_examples(scaling: Scaling, inputs: Inputs, labels: np.ndarray, places: np.ndarray, out: np.ndarray) -> None:
    """Write row i of `inputs`, and row i of `labels` (target and weight), to row `places[i]` of `out`."""
    _write_examples(scaling, *inputs, labels, places, scaling.new_tile(), out)


@kernel
def _write_examples(
    scaling: Scaling,
    numbers: np.ndarray,
    codes: np.ndarray,
    labels: np.ndarray,
    places: np.ndarray,
    tile: np.ndarray,
    out: np.ndarray,
) -> None:
    for first in range(0, len(places), TILE_ROWS):
        rows = min(TILE_ROWS, len(places) - first)
        fill_tile(scaling, numbers, codes, first, rows, tile)
        for r in range(rows):
            example = out[places[first + r]]
            for i in range(len(tile)):
                example[i] = tile[i, r]
            example[TARGET], example[WEIGHT] = labels[first + r, 0], labels[first + r, 1]
