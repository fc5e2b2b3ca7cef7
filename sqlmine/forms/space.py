"""The space in which distances between rows are measured.

A number is one axis. A category has an axis for each of its levels, and a row stands at that level's height on one of
them and at 0 on the others. The axes of a value that is unknown are left out of the row's distances.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sqlmine.data.arrow import UNKNOWN
from sqlmine.data.inputs import Inputs, Shape
from sqlmine.data.kernels import helper, kernel
from sqlmine.forms.space_tables import CATEGORIES, NUMBERS
from sqlmine.forms.stored import Tables

FARTHEST = 1e18  # no coordinate is larger, so that its square fits a float32


class Space(NamedTuple):
    origins: np.ndarray  # for each number: a middling value, taken off in float64 so that an offset costs no digit
    scales: np.ndarray
    means: np.ndarray  # the training rows' mean coordinate
    starts: np.ndarray  # int64: each category's first level, and then the number of levels
    heights: np.ndarray  # for each level
    shares: np.ndarray  # each level's share of the training rows in which its category is known

    @property
    def numbers(self) -> int:
        return len(self.origins)

    @property
    def categories(self) -> int:
        return len(self.starts) - 1

    @property
    def axes(self) -> int:
        return len(self.origins) + len(self.heights)

    @property
    def middle(self) -> np.ndarray:
        """The training rows' mean on every axis."""
        return np.concatenate([self.means, self.shares * self.heights])

    def located(self, inputs: Inputs) -> np.ndarray:
        """[numbers + categories, rows]: each number's coordinate and each category's level, NaN where unknown."""
        points = np.empty((self.numbers + self.categories, inputs.rows))
        _locate(self, *inputs, points)
        return points

    def by_category(self, by_level: np.ndarray) -> np.ndarray:
        """Sum the last dimension over each category's levels."""
        return np.add.reduceat(by_level, self.starts[:-1], axis=-1)

    def level_squares(self, places: np.ndarray) -> np.ndarray:
        """[places, levels]: the squared distance from each place to each level, on the axes of the level's category."""
        levels = places[:, self.numbers :]
        others = np.repeat(self.by_category(levels**2), np.diff(self.starts), axis=1) - levels**2
        return others + (self.heights - levels) ** 2

    def to_tables(self) -> Tables:
        return NUMBERS.of(
            number=np.arange(self.numbers), origin=self.origins, scale=self.scales, mean=self.means
        ) | CATEGORIES.of(
            category=np.arange(self.categories),
            heights=pa.ListArray.from_arrays(self.starts, self.heights),
            shares=pa.ListArray.from_arrays(self.starts, self.shares),
        )

    @classmethod
    def from_tables(cls, tables: Tables, shape: Shape) -> Space:
        numbers = NUMBERS.read(tables).counted("number", shape.numbers)
        categories = CATEGORIES.read(tables).counted("category", len(shape.categories))
        (heights, starts), (shares, share_starts) = categories.lists("heights"), categories.lists("shares")
        space = cls._make([*map(numbers.numbers, ["origin", "scale", "mean"]), starts, heights, shares])
        numbers.require(space.scales > 0, "scale")
        categories.require((np.diff(starts) > 0) & (np.diff(starts) - 1 <= shape.categories), "heights")
        categories.require(heights > 0, "heights")
        categories.require(np.array_equal(starts, share_starts), "shares")
        return space


@helper
def coordinate(value: float, origin: float, per_unit: float) -> float:
    """NaN stays NaN."""
    scaled = (value - origin) * per_unit
    return FARTHEST if scaled > FARTHEST else -FARTHEST if scaled < -FARTHEST else scaled


@helper
def level_of(starts: np.ndarray, category: int, code: int) -> int:
    """A code's place among all levels, or UNKNOWN. Rare and unseen values share their category's last level."""
    last = starts[category + 1] - 1
    return UNKNOWN if code == UNKNOWN else last if code < 0 else min(starts[category] + code, last)


@kernel
def _locate(space: Space, numbers: np.ndarray, codes: np.ndarray, points: np.ndarray) -> None:
    for j in range(len(numbers)):
        values, out, origin, per_unit = numbers[j], points[j], space.origins[j], 1 / space.scales[j]
        for r in range(len(out)):
            out[r] = coordinate(values[r], origin, per_unit)
    for c in range(len(codes)):
        for r in range(points.shape[1]):
            level = level_of(space.starts, c, codes[c, r])
            points[len(numbers) + c, r] = np.nan if level == UNKNOWN else level
