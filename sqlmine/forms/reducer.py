"""What the forms of reducers have in common: components, with their loadings and how much each explains."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sqlmine.data.inputs import Inputs, Shape
from sqlmine.forms.base import Embedding
from sqlmine.forms.content import Terms, content_of
from sqlmine.forms.reducer_tables import COMPONENTS, LOADINGS, MEASURES, REDUCERS
from sqlmine.forms.stored import Tables, lists_of

_CAPTIONED, _NOTICEABLE = 3, 0.25  # variables, and their share of the largest loading


class Components(NamedTuple):
    measure: str
    rows: int
    variances: np.ndarray
    scores: np.ndarray
    names: list[str]  # of the variables
    inputs: np.ndarray  # the input that each variable comes from, or -1
    loadings: np.ndarray  # [variables, components]

    @property
    def overall(self) -> float:
        return float(self.scores.max() if self.measure == "correlation" else self.scores.sum())

    def to_tables(self) -> Tables:
        variables, components = self.loadings.shape
        return (
            REDUCERS.of(measure=[self.measure], rows=[self.rows], components=[components], variables=[variables])
            | COMPONENTS.of(component=1 + np.arange(components), variance=self.variances, score=self.scores)
            | LOADINGS.of(
                variable=np.arange(variables), name=self.names, input=self.inputs, loadings=lists_of(self.loadings)
            )
        )

    @classmethod
    def from_tables(cls, tables: Tables, shape: Shape) -> Components:
        settings, rows = REDUCERS.read(tables), COMPONENTS.read(tables)
        settings.require(len(rows) == settings.only("components") > 0 and shape.outputs == 1, "components")
        rows.require(rows.numbers("component") == 1 + np.arange(len(rows)), "component")
        variables = LOADINGS.read(tables).counted("variable", settings.only("variables"))
        inputs, last = variables.numbers("input"), shape.numbers + len(shape.categories) - 1
        variables.require(inputs.min(initial=-1) == -1 and inputs.max(initial=-1) == last, "input")
        described = settings.only("measure", MEASURES), settings.only("rows"), *map(rows.numbers, ["variance", "score"])
        return cls._make([*described, variables.values("name"), inputs, variables.matrix("loadings", len(rows))])


@dataclass(frozen=True)
class Reducer(Embedding):
    """Its score, which explanations are about, is the first coordinate."""

    components: Components

    @property
    def dimensions(self) -> int:
        return len(self.components.scores)

    def score(self, inputs: Inputs) -> np.ndarray:
        return self.transform(inputs)[:1]

    def importance(self) -> np.ndarray:
        """Each component's score, shared out as its squared loadings are."""
        inputs, own = self.components.inputs, self.components.inputs >= 0
        squares = self.components.loadings[own] ** 2
        return np.bincount(inputs[own], squares / np.maximum(squares.sum(axis=0), 1e-300) @ self.components.scores)

    def content(self, terms: Terms) -> pa.Table:
        found, wording = self.components, MEASURES[self.components.measure]
        titles = [f"Component {number}" for number in range(1, self.dimensions + 1)]
        root = {
            "node": 0,
            "node_type": "model",
            "caption": f"All components: {wording.format(found.overall)}",
            "distribution": dict(zip(titles, found.variances, strict=True)),
            "score": found.overall,
        }
        nodes: list[dict[str, Any]] = [
            {
                "node": number,
                "parent": 0,
                "node_type": "component",
                "caption": f"{title} ({wording.format(score)}): {_leaders(found.names, loadings)}",
                "distribution": dict(zip(found.names, loadings.tolist(), strict=True)),
                "score": score,
            }
            for number, (title, score, loadings) in enumerate(
                zip(titles, found.scores, found.loadings.T, strict=True), 1
            )
        ]
        return content_of([node | {"support": found.rows} for node in [root, *nodes]])


def _leaders(names: list[str], loadings: np.ndarray) -> str:
    sizes = np.abs(loadings)
    largest = [i for i in np.argsort(-sizes, kind="stable")[:_CAPTIONED] if sizes[i] >= _NOTICEABLE * sizes.max()]
    return ", ".join(f"{loadings[i]:+.2g} {names[i]}" for i in largest)
