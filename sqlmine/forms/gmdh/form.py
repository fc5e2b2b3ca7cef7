"""The GMDH form."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from sqlmine.data.inputs import Inputs, Shape
from sqlmine.data.kernels import kernel
from sqlmine.data.scratch import Scratch
from sqlmine.data.teamwork import BATON, await_baton, pass_baton
from sqlmine.forms.axes import TILE_ROWS, fill_tile, new_tile
from sqlmine.forms.axis_names import axes_of, formula, output_names
from sqlmine.forms.base import Form
from sqlmine.forms.content import Terms, content_of
from sqlmine.forms.gmdh.tables import NEURONS, OUTPUTS, POWERS
from sqlmine.forms.space import Space
from sqlmine.forms.stored import Tables, lists_of


class Neurons(NamedTuple):
    """The columns of `tables.NEURONS`."""

    layer: np.ndarray  # int32, like a and b
    a: np.ndarray
    b: np.ndarray
    coefficients: np.ndarray  # [neurons, 6]
    lowest: np.ndarray
    highest: np.ndarray
    error: np.ndarray


class Outputs(NamedTuple):
    neuron: np.ndarray  # int32
    slope: np.ndarray
    intercept: np.ndarray


@dataclass(frozen=True)
class Gmdh(Form):
    name = "gmdh"

    space: Space
    neurons: Neurons
    outputs: Outputs
    _scratch: Scratch = field(default_factory=Scratch, init=False)

    def score(self, inputs: Inputs) -> np.ndarray:
        scores = np.empty((len(self.outputs.neuron), inputs.rows))
        with self._scratch.borrowed(lambda: new_tile(self.space.axes + len(self.neurons.a))) as tile:
            _score_rows(self.space, self.neurons, self.outputs, *inputs, tile, scores, BATON)
        return scores

    def content(self, terms: Terms) -> pa.Table:
        """Neuron i is the node i + 1. z(x) is a standardized number."""
        names = [axis.term if axis.code >= 0 else f"z({axis.name})" for axis in axes_of(terms.encoding, self.space)]
        names += [f"n{neuron + 1}" for neuron in range(len(self.neurons.a))]
        nodes = []
        for own, layer, a, b, (constant, *weights), _, _, error in zip(
            names[self.space.axes :], *self.neurons, strict=True
        ):
            factors = [" * ".join([names[a]] * i + [names[b]] * j) for i, j in POWERS[1:]]
            caption = f"{own} = {formula(constant, zip(weights, factors, strict=True))}"
            nodes.append({"node_type": "neuron", "caption": caption, "distribution": {"layer": layer}, "score": error})
        for name, neuron, slope, intercept in zip(output_names(terms), *self.outputs, strict=True):
            caption = f"{name} = {formula(intercept, [(slope, f'n{neuron + 1}')])}"
            nodes.append({"node_type": "output", "caption": caption, "score": self.neurons.error[neuron]})
        return content_of([{"node": number, "parent": 0, **node} for number, node in enumerate(nodes, 1)])

    def to_tables(self) -> Tables:
        neurons = self.neurons._replace(coefficients=lists_of(self.neurons.coefficients))
        return (
            self.space.to_tables()
            | NEURONS.of(neuron=np.arange(len(neurons.a)), **neurons._asdict())
            | OUTPUTS.of(output=np.arange(len(self.outputs.neuron)), **self.outputs._asdict())
        )

    @classmethod
    def from_tables(cls, tables: Tables, shape: Shape) -> Self:
        space, rows = Space.from_tables(tables, shape), NEURONS.read(tables).counted("neuron")
        ends = OUTPUTS.read(tables).counted("output", shape.outputs)
        neurons = Neurons._make(
            rows.matrix(name, len(POWERS)) if name == "coefficients" else rows.numbers(name) for name in Neurons._fields
        )
        outputs = Outputs._make(map(ends.numbers, Outputs._fields))
        for name, sources in (("a", neurons.a), ("b", neurons.b)):
            rows.require((sources >= 0) & (sources < space.axes + np.arange(len(rows))), name)
        ends.require((outputs.neuron >= 0) & (outputs.neuron < len(rows)), "neuron")
        return cls(space, neurons, outputs)


@kernel
def _score_rows(
    space: Space,
    neurons: Neurons,
    outputs: Outputs,
    numbers: np.ndarray,
    codes: np.ndarray,
    tile: np.ndarray,
    scores: np.ndarray,
    baton: np.ndarray,
) -> None:
    pass_baton(baton)
    values = tile[len(tile) - len(neurons.a) :]
    for first in range(0, scores.shape[1], TILE_ROWS):
        rows = min(TILE_ROWS, scores.shape[1] - first)
        fill_tile(space, numbers, codes, first, rows, tile)
        for neuron, c in enumerate(neurons.coefficients):
            a, b, out = tile[neurons.a[neuron]], tile[neurons.b[neuron]], values[neuron]
            one, ca, cb, cab, caa, cbb = c[0], c[1], c[2], c[3], c[4], c[5]
            lowest, highest = neurons.lowest[neuron], neurons.highest[neuron]
            for r in range(rows):
                value = one + a[r] * (ca + cab * b[r] + caa * a[r]) + b[r] * (cb + cbb * b[r])
                out[r] = min(highest, max(lowest, value))
        for output, neuron in enumerate(outputs.neuron):
            for r in range(rows):
                scores[output, first + r] = outputs.slope[output] * values[neuron, r] + outputs.intercept[output]
    await_baton(baton)
