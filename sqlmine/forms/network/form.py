"""The network form."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from sqlmine.data.inputs import Inputs, Shape
from sqlmine.data.scratch import Scratch
from sqlmine.data.teamwork import BATON
from sqlmine.forms.base import Form
from sqlmine.forms.network.layers import Layers, score_rows
from sqlmine.forms.network.scaling import TILE_ROWS, Scaling
from sqlmine.forms.network.tables import ACTIVATIONS, CATEGORIES, INPUTS, LAYERS, NETWORKS, WEIGHTS
from sqlmine.forms.stored import Tables, lists_of

MAX_LEVEL_ROWS = 1 << 24  # they travel as float32


class OutputScale(NamedTuple):
    center: float = 0.0
    scale: float = 1.0
    lowest: float = -1e30
    highest: float = 1e30


@dataclass(frozen=True)
class Network(Form):
    name = "network"

    scaling: Scaling
    layers: Layers
    output: OutputScale
    _scratch: Scratch = field(default_factory=Scratch)

    def score(self, inputs: Inputs) -> np.ndarray:
        outputs = np.empty((self.layers.plan[-1, 0], inputs.rows))
        with self._scratch.borrowed(lambda: (self.scaling.new_tile(), self.layers.new_units(TILE_ROWS))) as room:
            score_rows(self.scaling, self.layers, *inputs, *room, tuple(self.output), outputs, BATON)
        return outputs

    def to_tables(self) -> Tables:
        scaling = self.scaling
        parts = [self.layers.parts(layer) for layer in range(self.layers.depth)]
        matrices = [np.vstack([inputs, levels]) for inputs, _, levels in parts]
        return {
            **NETWORKS.of(
                activation=[ACTIVATIONS[self.layers.activation]],
                **{name: [value] for name, value in self.output._asdict().items()},
            ),
            **INPUTS.of(
                input=np.arange(len(scaling.numbers)),
                number=scaling.numbers,
                knots=pa.ListArray.from_arrays(scaling.starts, scaling.knots),
                heights=pa.ListArray.from_arrays(scaling.starts, scaling.heights),
                if_unknown=scaling.if_unknown,
            ),
            **CATEGORIES.of(category=np.arange(len(scaling.levels)), levels=scaling.levels),
            **LAYERS.of(layer=np.arange(len(parts)), biases=[biases for _, biases, _ in parts]),
            **WEIGHTS.of(
                layer=np.repeat(np.arange(len(parts)), [len(matrix) for matrix in matrices]),
                input=np.concatenate([np.arange(len(matrix)) for matrix in matrices]),
                weights=pa.concat_arrays([lists_of(matrix) for matrix in matrices]),
            ),
        }

    @classmethod
    def from_tables(cls, tables: Tables, shape: Shape) -> Self:
        network, weights = NETWORKS.read(tables), WEIGHTS.read(tables)
        output = OutputScale(*map(network.only, OutputScale._fields))
        network.require(output.lowest <= output.highest, "lowest")
        scaling = _read_scaling(tables, shape)

        stored = LAYERS.read(tables).counted("layer")
        biases, starts = stored.lists("biases")
        units = np.diff(starts).tolist()
        stored.require(units and min(units) > 0 and units[-1] == shape.outputs, "biases")
        rows = [len(scaling.numbers) + int(scaling.level_starts[-1]), *units[:-1]]
        weights.require(len(weights) == sum(rows), "layer")
        # Every size is checked against rows that exist before anything of that size is allocated.
        matrices = [
            weights.where("layer", i).counted("input", n).matrix("weights", units[i]) for i, n in enumerate(rows)
        ]

        layers = Layers.of_zeros(scaling, units, ACTIVATIONS.index(network.only("activation", ACTIVATIONS)))
        for layer, matrix in enumerate(matrices):
            inputs, bias, levels = layers.parts(layer)
            inputs[:], levels[:] = np.split(matrix, [len(inputs)])
            bias[:] = biases[starts[layer] : starts[layer + 1]]
        return cls(scaling, layers, output)


def _read_scaling(tables: Tables, shape: Shape) -> Scaling:
    inputs = INPUTS.read(tables).counted("input")
    numbers = inputs.numbers("number").astype(np.int64)
    inputs.require(np.array_equal(np.unique(numbers), np.arange(min(shape.numbers, len(numbers) + 1))), "number")
    (knots, starts), (heights, height_starts) = inputs.lists("knots"), inputs.lists("heights")
    inputs.require(np.array_equal(starts, height_starts), "heights")
    inputs.require(np.diff(starts) > 0, "knots")
    inputs.require(np.delete(knots[1:] > knots[:-1], starts[1:-1] - 1), "knots")

    categories = CATEGORIES.read(tables).counted("category", len(shape.categories))
    levels = categories.numbers("levels").astype(np.int64)
    categories.require((levels >= 0) & (levels <= shape.categories), "levels")
    scaling = Scaling(numbers, starts, knots, heights, inputs.numbers("if_unknown"), levels)
    categories.require(scaling.level_starts[-1] <= MAX_LEVEL_ROWS, "levels")
    return scaling
