"""The training rows as points in a space, and samples of them."""

from typing import NamedTuple

import numpy as np

from sqlmine.data.arrow import UNKNOWN
from sqlmine.data.dataset import Dataset
from sqlmine.data.inputs import Inputs
from sqlmine.data.kernels import kernel
from sqlmine.forms.centroids.nearest import TILE_ROWS
from sqlmine.forms.network.product import aligned_zeros, padded
from sqlmine.forms.space import Space, coordinate, level_of


class Points(NamedTuple):
    space: Space
    tiles: np.ndarray  # float32 [tiles, numbers + categories, TILE_ROWS]: pieces of `Space.located`
    weights: np.ndarray  # float32
    remoteness: np.ndarray  # float32: the squared distance from the mean of all rows, over the numbers

    @classmethod
    def of(cls, data: Dataset, space: Space) -> "Points":
        tiles, remoteness = _new_tiles(space, len(data)), np.zeros(len(data), np.float32)
        data.map(lambda inputs, at: _write_tiles(space, *inputs, at.start, tiles, remoteness))
        weights = np.ones(len(data), np.float32) if data.weights is None else data.weights.astype(np.float32)
        return cls(space, tiles, weights, remoteness)

    @classmethod
    def of_rows(cls, space: Space, rows: np.ndarray, weights: np.ndarray, remoteness: np.ndarray) -> "Points":
        tiles, (tile, lane) = _new_tiles(space, len(rows)), np.divmod(np.arange(len(rows)), TILE_ROWS)
        tiles[tile, :, lane] = rows
        return cls(space, tiles, weights.astype(np.float32), remoteness.astype(np.float32))

    @property
    def size(self) -> int:
        return len(self.weights)

    def rows(self, rows: np.ndarray) -> np.ndarray:
        """[rows, numbers + categories]"""
        return np.ascontiguousarray(self.tiles[rows // TILE_ROWS, :, rows % TILE_ROWS])

    def take(self, rows: np.ndarray) -> "Points":
        return self.of_rows(self.space, self.rows(rows), self.weights[rows], self.remoteness[rows])

    def sample(self, size: int, random: np.random.Generator) -> "Points":
        """At most `size` rows, weighted to stand for all. Remote rows are favoured, or a small far group is missed."""
        if self.size <= size:
            return self
        rows, factors = np.empty(size, np.int64), np.empty(size, np.float32)
        _draw(self.weights, self.remoteness, random.random(size), rows, factors)
        rows, draw = np.unique(rows, return_inverse=True)
        return self.take(rows)._replace(weights=np.bincount(draw, factors).astype(np.float32))

    def places(self, rows: np.ndarray) -> np.ndarray:
        """Some rows as centres, [rows, axes]. What they do not know is taken from the mean of all rows."""
        space, points = self.space, self.rows(rows)
        levels = np.repeat(points[:, space.numbers :], np.diff(space.starts), axis=1)
        heights = np.where(np.isnan(levels), np.nan, (levels == np.arange(len(space.heights))) * space.heights)
        places = np.hstack([points[:, : space.numbers], heights])
        return np.where(np.isnan(places), space.middle, places)

    def distinct(self, enough: int) -> int:
        """How many different rows there are. Counting stops once there are enough."""
        seen, first, step = np.empty(0, f"V{4 * self.tiles.shape[1]}"), 0, 2 * enough
        while len(seen) < enough and first < self.size:
            rows = self.rows(np.arange(first, min(first + step, self.size))) + 0  # -0 must not count as distinct
            seen = np.unique(np.concatenate([seen, rows.view(seen.dtype).ravel()]))
            first, step = first + step, max(step, min(2 * step, 1 << 16))
        return len(seen)


def sampled_inputs(data: Dataset, size: int, random: np.random.Generator) -> tuple[Inputs, np.ndarray]:
    """At most `size` rows, chosen at random, and their weights."""
    chosen = np.arange(len(data)) if len(data) <= size else np.sort(random.choice(len(data), size, replace=False))
    parts = data.map(
        lambda inputs, at: inputs.take(chosen[slice(*np.searchsorted(chosen, [at.start, at.stop]))] - at.start)
    )
    weights = np.ones(len(chosen)) if data.weights is None else data.weights[chosen]
    return Inputs(*map(np.hstack, zip(*parts, strict=True))), weights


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


@kernel
def _draw(
    weights: np.ndarray, remoteness: np.ndarray, chances: np.ndarray, rows: np.ndarray, factors: np.ndarray
) -> None:
    """Draw one row from each equal stretch of a mass that is half weight, half weighted remoteness."""
    weight = spread = 0.0
    for r in range(len(weights)):
        weight, spread = weight + weights[r], spread + weights[r] * np.float64(remoteness[r])
    per_square = weight / spread if spread > 0 else 0.0
    step = (weight + per_square * spread) / len(rows)
    r, passed = -1, 0.0
    for i in range(len(rows)):
        while passed <= (i + chances[i]) * step and r + 1 < len(weights):
            r += 1
            passed += weights[r] * (1 + per_square * remoteness[r])
        rows[i], factors[i] = r, step / (1 + per_square * remoteness[r])
