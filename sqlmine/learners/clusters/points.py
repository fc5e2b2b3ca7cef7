"""Training rows as points in a space, laid out for Lloyd's rounds."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sqlmine.data.arrow import UNKNOWN
from sqlmine.data.dataset import Cases
from sqlmine.data.kernels import kernel
from sqlmine.data.machine import aligned_zeros, padded
from sqlmine.forms.centroids.nearest import TILE_ROWS
from sqlmine.forms.space import Space, coordinate, level_of


class Points(NamedTuple):
    """A sample, or one page of a table."""

    space: Space
    first: int  # the number of its first row, which tells a table's pages apart
    tiles: np.ndarray  # float32 [tiles, numbers + categories, TILE_ROWS]: pieces of `Space.located`
    weights: np.ndarray  # float32
    remoteness: np.ndarray  # float32: the squared distance from the mean of all rows, over the numbers
    memo: np.ndarray  # float32 [3, rows in whole tiles]: what Lloyd's rounds remember of each row
    stamp: np.ndarray  # [1]: the round that wrote the memo

    @classmethod
    def of(cls, space: Space, pieces: Iterator[Cases], rows: range) -> Points:
        tiles, (weights, remoteness), at = _new_tiles(space, len(rows)), np.zeros((2, len(rows)), np.float32), 0
        for cases in pieces:
            _write_tiles(space, *cases.inputs, at, tiles, remoteness)
            weights[at : at + cases.inputs.rows] = 1 if cases.weights is None else cases.weights
            at += cases.inputs.rows
        return cls(space, rows.start, tiles, weights, remoteness, *_new_memo(tiles))

    @classmethod
    def of_rows(cls, space: Space, rows: np.ndarray, weights: np.ndarray, remoteness: np.ndarray) -> Points:
        tiles, (tile, lane) = _new_tiles(space, len(rows)), np.divmod(np.arange(len(rows)), TILE_ROWS)
        tiles[tile, :, lane] = rows
        return cls(space, 0, tiles, weights.astype(np.float32), remoteness.astype(np.float32), *_new_memo(tiles))

    @property
    def size(self) -> int:
        return len(self.weights)

    def rows(self, rows: np.ndarray) -> np.ndarray:
        """[rows, numbers + categories]"""
        return np.ascontiguousarray(self.tiles[rows // TILE_ROWS, :, rows % TILE_ROWS])

    def picked(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """What `of_rows` takes."""
        return self.rows(rows), self.weights[rows], self.remoteness[rows]

    def cut(self, count: int) -> Iterator[Points]:
        """Into equal parts, each with a memo of its own."""
        for start, stop in pairwise(np.linspace(0, len(self.tiles), count + 1, dtype=int).tolist()):
            tiles, rows = self.tiles[start:stop], slice(start * TILE_ROWS, stop * TILE_ROWS)
            if len(tiles):
                own = tiles, self.weights[rows], self.remoteness[rows], *_new_memo(tiles)
                yield Points(self.space, self.first + rows.start, *own)

    def places(self, rows: np.ndarray) -> np.ndarray:
        """Some rows as centres, [rows, axes]. What they do not know is taken from the mean of all rows."""
        space, points = self.space, self.rows(rows)
        levels = np.repeat(points[:, space.numbers :], np.diff(space.starts), axis=1)
        heights = np.where(np.isnan(levels), np.nan, (levels == np.arange(len(space.heights))) * space.heights)
        places = np.hstack([points[:, : space.numbers], heights])
        return np.where(np.isnan(places), space.middle, places)

    def distinct(self, enough: int) -> int:
        """How many different rows there are. Counting stops once there are enough."""
        return len(self.different(enough))

    def different(self, enough: int) -> np.ndarray:
        """The bytes of up to so many different rows."""
        seen, first, step = np.empty(0, f"V{4 * self.tiles.shape[1]}"), 0, 2 * enough
        while len(seen) < enough and first < self.size:
            rows = self.rows(np.arange(first, min(first + step, self.size))) + 0  # -0 must not count as distinct
            seen = np.unique(np.concatenate([seen, rows.view(seen.dtype).ravel()]))
            first, step = first + step, max(step, min(2 * step, 1 << 16))
        return seen[:enough]


def _new_memo(tiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return aligned_zeros(3 * len(tiles) * TILE_ROWS).reshape(3, -1), np.zeros(1, np.int64)


def _new_tiles(space: Space, rows: int) -> np.ndarray:
    width = space.numbers + space.categories
    return aligned_zeros(padded(rows, TILE_ROWS) * width).reshape(-1, width, TILE_ROWS)


@kernel
def _write_tiles(
    space: Space, numbers: np.ndarray, codes: np.ndarray, start: int, tiles: np.ndarray, remoteness: np.ndarray
) -> None:
    first = 0
    while first < numbers.shape[1]:
        tile, lane = divmod(start + first, TILE_ROWS)
        count, squares = min(TILE_ROWS - lane, numbers.shape[1] - first), remoteness[start + first :]
        for j in range(len(numbers)):
            values, out, origin, per_unit = (
                numbers[j][first:],
                tiles[tile, j][lane:],
                space.origins[j],
                1 / space.scales[j],
            )
            mean = np.float32(space.means[j])
            for r in range(count):
                out[r] = coordinate(values[r], origin, per_unit)
                squares[r] += (out[r] - mean) * (out[r] - mean) if out[r] == out[r] else np.float32(0)
        for c in range(len(codes)):
            for r in range(count):
                level = level_of(space.starts, c, codes[c, first + r])
                tiles[tile, len(numbers) + c, lane + r] = np.nan if level == UNKNOWN else level
        first += count
