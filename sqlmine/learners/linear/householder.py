"""QR by Householder reflections, taking in a tile of rows at a time."""

import math

import numpy as np

from sqlmine.data.kernels import helper, kernel
from sqlmine.forms.linear.vectors import TILE_ROWS, add_scaled, dot, new_tile

_PANEL = 24  # columns that stay in the nearest cache while all earlier reflections pass over them
_NOTHING = 1e-280  # a sum of squares so small that its reciprocal would not be safe
_HEAD, _GAIN = TILE_ROWS, TILE_ROWS + 1  # where a column's spare cells keep the rest of its reflection


@helper
def absorb(triangle: np.ndarray, tile: np.ndarray) -> None:
    """Make `triangle` the R of its own rows and the tile's together. This uses the tile up."""
    for first in range(0, len(triangle), _PANEL):
        last = min(first + _PANEL, len(triangle))
        for j in range(last):
            mirror, row = tile[j], triangle[j]
            if j >= first:
                squares, mirror[_GAIN] = dot(mirror, mirror), 0.0
                if squares > _NOTHING:
                    length = math.copysign(math.sqrt(row[j] * row[j] + squares), row[j])
                    mirror[_HEAD], mirror[_GAIN], row[j] = row[j] + length, -1 / (length * (row[j] + length)), -length
            head, gain = mirror[_HEAD], mirror[_GAIN]
            if gain:
                for k in range(max(first, j + 1), last):
                    share = gain * (head * row[k] + dot(mirror, tile[k]))
                    row[k] += share * head
                    add_scaled(tile[k], mirror, share)


@kernel
def _absorb_rows(triangle: np.ndarray, rows: np.ndarray, tile: np.ndarray) -> None:
    for first in range(0, len(rows), TILE_ROWS):
        for r in range(TILE_ROWS):
            for j in range(len(triangle)):
                tile[j, r] = rows[first + r, j] if first + r < len(rows) else 0.0
        absorb(triangle, tile)


def absorbed(triangle: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`triangle`, after it has taken in more rows."""
    _absorb_rows(triangle, np.ascontiguousarray(rows), new_tile(len(triangle)))
    return triangle
