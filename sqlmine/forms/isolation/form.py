"""The isolation forest form."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from sqlmine.data.inputs import Inputs, Shape
from sqlmine.data.kernels import brief_kernel
from sqlmine.forms.isolation.tables import FENCES
from sqlmine.forms.stored import Tables
from sqlmine.forms.trees.form import Trees

MOST_EXCESS = 1e12  # keeps a score under 1


class Fences(NamedTuple):
    """The columns of `tables.FENCES`."""

    low: np.ndarray
    high: np.ndarray
    span: np.ndarray


@dataclass(frozen=True)
class Isolation(Trees):
    """Trees cut only within their samples, so to them a number far beyond is no stranger than the last one within.

    Had the row been sampled, a random cut of that number would have spared it with a chance of 1 / (1 + excess). Its
    path is shortened by that factor.
    """

    name = "isolation"

    fences: Fences = field(kw_only=True)

    def score(self, inputs: Inputs) -> np.ndarray:
        return self._shortened(inputs, np.zeros((1, inputs.rows)))

    def contributions(self, inputs: Inputs, classes: np.ndarray) -> np.ndarray:
        """The trees' Shapley values, and what the fences add, shared out as the excesses are."""
        contributions, excesses = super().contributions(inputs, classes), np.zeros(inputs.numbers.shape)
        contributions[: len(excesses)] -= self._shortened(inputs, excesses) * excesses
        return contributions

    def _shortened(self, inputs: Inputs, excesses: np.ndarray) -> np.ndarray:
        outputs = super().score(inputs)
        _shorten(self.fences, inputs.numbers, excesses, outputs[0])
        return outputs

    def to_tables(self) -> Tables:
        return super().to_tables() | FENCES.of(number=np.arange(self.shape.numbers), **self.fences._asdict())

    @classmethod
    def from_tables(cls, tables: Tables, shape: Shape) -> Self:
        trees, rows = Trees.from_tables(tables, shape), FENCES.read(tables).counted("number", shape.numbers)
        fences = Fences._make(map(rows.numbers, Fences._fields))
        rows.require(fences.low <= fences.high, "high")
        rows.require(fences.span > 0, "span")
        return cls(shape, trees.stored, trees.base, trees.first_outputs, trees.scales, fences=fences)


@brief_kernel
def _shorten(fences: Fences, numbers: np.ndarray, excesses: np.ndarray, outputs: np.ndarray) -> None:
    """Adds to `excesses`, which has a row for each number or one for them all."""
    for j in range(len(numbers)):
        values, out, low, high, span = (
            numbers[j],
            excesses[j % len(excesses)],
            fences.low[j],
            fences.high[j],
            fences.span[j],
        )
        for r in range(len(outputs)):
            gap = low - values[r] if values[r] < low else values[r] - high if values[r] > high else 0.0
            out[r] += gap / span if gap / span < MOST_EXCESS else MOST_EXCESS
    for r in range(len(outputs)):
        total = 1.0
        for own in excesses:
            total += own[r]
        outputs[r] /= total
