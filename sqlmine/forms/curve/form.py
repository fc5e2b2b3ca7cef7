"""The curve form."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from sqlmine.data.inputs import Inputs, Shape
from sqlmine.forms.base import Form
from sqlmine.forms.content import Terms, numbered
from sqlmine.forms.curve.family import LOGGED, Family
from sqlmine.forms.curve.tables import CURVES, FORMULAS, PARAMETERS
from sqlmine.forms.linear.estimates import Estimates, Parametric, content_nodes
from sqlmine.forms.stored import Tables


@dataclass(frozen=True)
class Curve(Form, Parametric):
    name = "curve"

    family: Family
    parameters: np.ndarray
    mean: float
    estimates: Estimates

    def score(self, inputs: Inputs) -> np.ndarray:
        values = self.family.values(self.parameters, self.family.places(inputs.numbers))
        return np.where(np.isnan(values), self.mean, values)

    def contributions(self, inputs: Inputs, classes: np.ndarray) -> np.ndarray:
        return self.score(inputs) - self.mean

    def importance(self) -> np.ndarray:
        return np.ones(1)

    def coefficients(self, terms: Terms) -> pa.Table:
        return self.estimates.table(list("abc"), terms)

    def content(self, terms: Terms) -> pa.Table:
        formula = FORMULAS[self.family.method].format(x=terms.encoding.features[0].name)
        root = {"node_type": "model", "caption": f"{terms.target} = {formula}", "score": self.mean}
        return numbered([root, *content_nodes(self.coefficients(terms))])

    def to_tables(self) -> Tables:
        fields = {name: [value] for name, value in self.family._asdict().items()}
        return CURVES.of(**fields, mean=[self.mean]) | PARAMETERS.of(
            parameter=np.arange(self.family.size), value=self.parameters, **self.estimates.to_columns()
        )

    @classmethod
    def from_tables(cls, tables: Tables, shape: Shape) -> Self:
        stored = CURVES.read(tables)
        family = Family(stored.only("method", FORMULAS), *map(stored.only, Family._fields[1:]))
        stored.require(shape == Shape(1, (), 1), "method")
        stored.require(family.scale > 0, "scale")
        stored.require(family.lowest > 0 or family.method not in LOGGED, "lowest")
        parameters = PARAMETERS.read(tables).counted("parameter", family.size)
        return cls(family, parameters.numbers("value"), stored.only("mean"), Estimates.read(parameters, 1))
