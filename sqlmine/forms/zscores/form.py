"""The z-scores form."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from sqlmine.data.arrow import UNKNOWN
from sqlmine.data.inputs import Inputs, Shape
from sqlmine.data.kernels import kernel
from sqlmine.data.teamwork import BATON, await_baton, pass_baton
from sqlmine.forms.base import Form
from sqlmine.forms.space import Space, coordinate, level_of
from sqlmine.forms.stored import Tables
from sqlmine.forms.zscores.tables import PAIRS, SETTINGS


class Pairs(NamedTuple):
    """Levels of two categories that seldom meet, in the order of the first."""

    first: np.ndarray
    second: np.ndarray
    z: np.ndarray


@dataclass(frozen=True)
class Zscores(Form):
    """A value that is r times rarer than the commonest has z = sqrt(2 ln r): a bell curve is r times lower there."""

    name = "zscores"

    space: Space
    pairs: Pairs

    @cached_property
    def _index(self) -> tuple[np.ndarray, np.ndarray]:
        """Where each level's pairs start, and the category of each pair's second level."""
        starts = np.searchsorted(self.pairs.first, np.arange(len(self.space.heights) + 1))
        return starts, np.searchsorted(self.space.starts, self.pairs.second, "right") - 1

    def score(self, inputs: Inputs) -> np.ndarray:
        """The largest z of the row."""
        return self._z(inputs)[-1:]

    def contributions(self, inputs: Inputs, classes: np.ndarray) -> np.ndarray:
        """Each input's z, without its sign."""
        return self._z(inputs)[:-1]

    def _z(self, inputs: Inputs) -> np.ndarray:
        z = np.empty((len(inputs.numbers) + len(inputs.codes) + 1, inputs.rows))
        _write_z(self.space, self.pairs, *self._index, *inputs, z, BATON)
        return z

    def to_tables(self) -> Tables:
        return self.space.to_tables() | SETTINGS.of(pairs=[len(self.pairs.z)]) | PAIRS.of(**self.pairs._asdict())

    @classmethod
    def from_tables(cls, tables: Tables, shape: Shape) -> Self:
        space, rows = Space.from_tables(tables, shape), PAIRS.read(tables)
        SETTINGS.read(tables).only("pairs", [len(rows)])
        rows.require(shape.outputs == 1, "z")
        pairs = Pairs._make(map(rows.numbers, Pairs._fields))
        rows.require((pairs.first >= 0) & (pairs.first < pairs.second) & (pairs.second < len(space.heights)), "second")
        return cls(space, pairs)


@kernel
def _write_z(
    space: Space,
    pairs: Pairs,
    pair_starts: np.ndarray,
    partners: np.ndarray,
    numbers: np.ndarray,
    codes: np.ndarray,
    z: np.ndarray,
    baton: np.ndarray,
) -> None:
    """A row of `z` for each input, and then their largest."""
    pass_baton(baton)
    largest, of_codes = z[-1], z[len(numbers) :]
    for j in range(len(numbers)):
        origin, per_unit = space.origins[j], 1 / space.scales[j]
        for r in range(len(largest)):
            value = abs(coordinate(numbers[j, r], origin, per_unit))
            z[j, r] = value if value == value else 0.0
    for c in range(len(codes) - 1, -1, -1):  # a pair's second category comes later, so it is already written
        for r in range(len(largest)):
            level, of_codes[c, r] = level_of(space.starts, c, codes[c, r]), 0.0
            if level == UNKNOWN:
                continue
            of_codes[c, r] = math.sqrt(max(0.0, 2 * (space.heights[level] ** 2 - 1)))
            for pair in range(pair_starts[level], pair_starts[level + 1]):
                other = partners[pair]
                if level_of(space.starts, other, codes[other, r]) == pairs.second[pair]:
                    of_codes[c, r] = max(of_codes[c, r], pairs.z[pair])
                    of_codes[other, r] = max(of_codes[other, r], pairs.z[pair])
    for r in range(len(largest)):
        largest[r] = 0.0
    for row in z[:-1]:
        for r in range(len(largest)):
            largest[r] = row[r] if row[r] > largest[r] else largest[r]
    await_baton(baton)
