"""The training rows as points in a space, and samples of them."""

from typing import NamedTuple

import numpy as np

from sqlmine.data.arrow import UNKNOWN
from sqlmine.data.dataset import Dataset
from sqlmine.data.inputs import Inputs
from sqlmine.data.kernels import kernel
from sqlmine.forms.space import Space, coordinate, level_of

_TURNED_ROWS = 64  # are turned from columns into rows together, within the processor's cache


class Points(NamedTuple):
    space: Space
    rows: np.ndarray  # float32: `Space.located`, transposed
    weights: np.ndarray  # float32
    remoteness: np.ndarray  # float32: the squared distance from the mean of all rows, over the numbers

    @classmethod
    def of(cls, data: Dataset, space: Space) -> "Points":
        rows = np.empty((len(data), space.numbers + space.categories), np.float32)
        remoteness = np.zeros(len(data), np.float32)
        data.map(lambda inputs, at: _write_rows(space, *inputs, rows[at], remoteness[at]))
        weights = np.ones(len(data), np.float32) if data.weights is None else data.weights.astype(np.float32)
        return cls(space, rows, weights, remoteness)

    @property
    def size(self) -> int:
        return len(self.rows)

    def take(self, rows: np.ndarray) -> "Points":
        return Points(self.space, self.rows[rows], self.weights[rows], self.remoteness[rows])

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
        space, points = self.space, self.rows[rows]
        levels = np.repeat(points[:, space.numbers :], np.diff(space.starts), axis=1)
        heights = np.where(np.isnan(levels), np.nan, (levels == np.arange(len(space.heights))) * space.heights)
        places = np.hstack([points[:, : space.numbers], heights])
        return np.where(np.isnan(places), space.middle, places)

    def distinct(self, enough: int) -> int:
        """How many different rows there are. Counting stops once there are enough."""
        keys = self.rows.view(f"V{self.rows.strides[0]}").ravel()
        seen, first, step = keys[:0], 0, 2 * enough
        while len(seen) < enough and first < len(keys):
            seen = np.unique(np.concatenate([seen, keys[first : first + step]]))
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


@kernel
def _write_rows(space: Space, numbers: np.ndarray, codes: np.ndarray, rows: np.ndarray, remoteness: np.ndarray) -> None:
    for first in range(0, len(rows), _TURNED_ROWS):
        count, out, squares = min(_TURNED_ROWS, len(rows) - first), rows[first:], remoteness[first:]
        for j in range(len(numbers)):
            values, origin, per_unit, mean = numbers[j][first:], space.origins[j], 1 / space.scales[j], space.means[j]
            for r in range(count):
                value = coordinate(values[r], origin, per_unit) + 0.0  # -0 must not count as distinct
                out[r, j] = value
                squares[r] += (value - mean) ** 2 if value == value else 0.0
        for c in range(len(codes)):
            for r in range(count):
                level = level_of(space.starts, c, codes[c, first + r])
                out[r, len(numbers) + c] = np.nan if level == UNKNOWN else level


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
