"""Encoded rows: what every learner and form works on."""

from typing import NamedTuple

import numpy as np

ABSENT = np.copysign(np.nan, -1)  # past the end of a sequence; to all but a reader of its bits, just unknown


class Inputs(NamedTuple):
    numbers: np.ndarray  # float64 [numbers, rows], in the user's units; NaN is unknown
    codes: np.ndarray  # int32 [categories, rows]; a negative code is unknown

    @property
    def rows(self) -> int:
        return self.numbers.shape[1]

    def take(self, rows: np.ndarray) -> Inputs:
        return Inputs(self.numbers.take(rows, axis=1), self.codes.take(rows, axis=1))


class Shape(NamedTuple):
    """What a form must fit, to be scored without bounds checks."""

    numbers: int
    categories: tuple[int, ...]  # how many codes each has
    outputs: int
