"""Rows with a coordinate on every axis of a space: numbers scaled, categories one-hot, unknown values at their mean."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sqlmine.data.arrow import UNKNOWN
from sqlmine.data.inputs import Inputs
from sqlmine.data.kernels import helper, kernel
from sqlmine.forms.linear.vectors import TILE_ROWS, new_tile
from sqlmine.forms.space import Space, coordinate, level_of
from sqlmine.forms.stored import StoredRows


class Sparse(NamedTuple):
    """A matrix without its zeros. Row i has the items from `starts[i]` to `starts[i + 1]`."""

    starts: np.ndarray  # int64
    columns: np.ndarray  # int32
    values: np.ndarray

    @classmethod
    def of(cls, matrix: np.ndarray) -> Sparse:
        cells, width = np.flatnonzero(matrix != 0), matrix.shape[1]
        starts, columns = np.searchsorted(cells, width * np.arange(len(matrix) + 1)), cells - cells // width * width
        return cls(starts, columns.astype(np.int32), matrix.take(cells).astype(np.float64, copy=False))

    @classmethod
    def identity(cls, size: int) -> Sparse:
        return cls(np.arange(size + 1), np.arange(size, dtype=np.int32), np.ones(size))

    def lists(self) -> tuple[pa.Array, pa.Array]:
        """Each row's columns, and its values."""
        return pa.ListArray.from_arrays(self.starts, self.columns), pa.ListArray.from_arrays(self.starts, self.values)

    @classmethod
    def read(cls, rows: StoredRows, columns: str, values: str, width: int) -> Sparse:
        (places, starts), (items, item_starts) = rows.lists(columns), rows.lists(values)
        rows.require(np.array_equal(starts, item_starts), values)
        rows.require((places >= 0) & (places < width), columns)
        return cls(starts, places, items)


def placed(space: Space, inputs: Inputs) -> np.ndarray:
    """[rows, axes]"""
    places = np.empty((inputs.rows, space.axes))
    _place(space, *inputs, new_tile(space.axes), places)
    return places


@helper
def fill_tile(space: Space, numbers: np.ndarray, codes: np.ndarray, first: int, rows: int, tile: np.ndarray) -> None:
    """Write each axis of `rows` rows along a row of `tile`."""
    for j in range(len(numbers)):
        values, out = numbers[j][first:], tile[j]
        origin, per_unit, mean = space.origins[j], 1 / space.scales[j], space.means[j]
        for r in range(rows):
            out[r] = coordinate(values[r], origin, per_unit) if values[r] == values[r] else mean
    levels = tile[len(numbers) :]
    for level in range(len(space.heights)):
        for r in range(rows):
            levels[level, r] = 0.0
    for c in range(len(codes)):
        for r in range(rows):
            own = level_of(space.starts, c, codes[c, first + r])
            if own != UNKNOWN:
                levels[own, r] = space.heights[own]
                continue
            for level in range(space.starts[c], space.starts[c + 1]):
                levels[level, r] = space.shares[level] * space.heights[level]


@helper
def combine(matrix: Sparse, row: int, start: float, tile: np.ndarray, rows: int, out: np.ndarray) -> None:
    """For each of a tile's rows: `start`, plus its product with one row of the matrix."""
    columns, values, at, end = matrix.columns, matrix.values, matrix.starts[row], matrix.starts[row + 1]
    for r in range(rows):
        out[r] = start
    while at + 4 <= end:  # four at a time spare three quarters of the writing
        a, b, c, d = values[at], values[at + 1], values[at + 2], values[at + 3]
        p, q, s, t = tile[columns[at]], tile[columns[at + 1]], tile[columns[at + 2]], tile[columns[at + 3]]
        for r in range(rows):
            out[r] += (a * p[r] + b * q[r]) + (c * s[r] + d * t[r])
        at += 4
    for last in range(at, end):
        a, p = values[last], tile[columns[last]]
        for r in range(rows):
            out[r] += a * p[r]


@kernel
def _place(space: Space, numbers: np.ndarray, codes: np.ndarray, tile: np.ndarray, places: np.ndarray) -> None:
    for first in range(0, len(places), TILE_ROWS):
        rows = min(TILE_ROWS, len(places) - first)
        fill_tile(space, numbers, codes, first, rows, tile)
        for r in range(rows):
            for axis in range(len(tile)):
                places[first + r, axis] = tile[axis, r]
