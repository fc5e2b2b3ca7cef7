"""The projection form."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sqlmine.data.inputs import Inputs, Shape
from sqlmine.forms.linear.form import Linear
from sqlmine.forms.reducer import Components, Reducer
from sqlmine.forms.stored import Tables


@dataclass(frozen=True)
class Projection(Reducer):
    name = "projection"

    linear: Linear

    def transform(self, inputs: Inputs) -> np.ndarray:
        return self.linear.score(inputs)

    def contributions(self, inputs: Inputs, classes: np.ndarray) -> np.ndarray:
        return self.linear.contributions(inputs, classes)

    def to_tables(self) -> Tables:
        return self.components.to_tables() | self.linear.to_tables()

    @classmethod
    def from_tables(cls, tables: Tables, shape: Shape) -> Self:
        components = Components.from_tables(tables, shape)
        return cls(components, Linear.from_tables(tables, shape._replace(outputs=len(components.scores))))
