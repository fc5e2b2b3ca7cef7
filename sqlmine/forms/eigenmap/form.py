"""The eigenmap form."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sqlmine.data.inputs import Inputs, Shape
from sqlmine.forms.kernel.form import Kernel
from sqlmine.forms.reducer import Components, Reducer
from sqlmine.forms.reducer_tables import REDUCERS
from sqlmine.forms.stored import Tables


@dataclass(frozen=True)
class Eigenmap(Reducer):
    name = "eigenmap"

    kernel: Kernel

    def transform(self, inputs: Inputs) -> np.ndarray:
        return self.kernel.transform(inputs)

    def to_tables(self) -> Tables:
        return self.components.to_tables() | self.kernel.to_tables()

    @classmethod
    def from_tables(cls, tables: Tables, shape: Shape) -> Self:
        form = cls(Components.from_tables(tables, shape), Kernel.from_tables(tables, shape))
        REDUCERS.read(tables).require(form.kernel.dimensions == form.dimensions, "components")
        return form
