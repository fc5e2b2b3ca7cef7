"""The network form."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Self

import numpy as np

from sqlmine.data.inputs import Inputs, Shape
from sqlmine.data.scratch import Scratch
from sqlmine.data.teamwork import BATON
from sqlmine.forms.base import Embedding
from sqlmine.forms.network.layers import UNITS, Layers, score_rows
from sqlmine.forms.network.scaling import TILE_ROWS, Scaling
from sqlmine.forms.network.storage import matrix_tables, read_biases, read_matrices, read_scaling, scaling_tables
from sqlmine.forms.network.tables import ACTIVATIONS, LAYERS, NETWORKS, WEIGHTS
from sqlmine.forms.stored import Tables


class OutputScale(NamedTuple):
    center: float = 0.0
    scale: float = 1.0
    lowest: float = -1e30
    highest: float = 1e30


@dataclass(frozen=True)
class Network(Embedding):
    name = "network"

    scaling: Scaling
    layers: Layers
    output: OutputScale
    _scratch: Scratch = field(default_factory=Scratch)

    def score(self, inputs: Inputs) -> np.ndarray:
        return self._units(inputs, self.layers.depth - 1, self.output, "C")

    @property
    def dimensions(self) -> int:
        return int(self.layers.plan[-3, UNITS]) if self.layers.depth > 1 else 0

    def transform(self, inputs: Inputs) -> np.ndarray:
        return self.hidden_units(inputs, self.layers.depth - 2)

    def hidden_units(self, inputs: Inputs, layer: int) -> np.ndarray:
        """A row's units lie together, so they become its list without a copy."""
        return self._units(inputs, layer, OutputScale(), "F")

    def _units(self, inputs: Inputs, layer: int, output: OutputScale, order: Literal["C", "F"]) -> np.ndarray:
        outputs = np.empty((self.layers.plan[layer, UNITS], inputs.rows), order=order)
        with self.room() as room:
            score_rows(self.scaling, self.layers, layer, *inputs, *room, tuple(output), outputs, BATON)
        return outputs

    def room(self) -> AbstractContextManager[tuple[np.ndarray, np.ndarray]]:
        """A tile, and room for the units."""
        return self._scratch.borrowed(lambda: (self.scaling.new_tile(), self.layers.new_units(TILE_ROWS)))

    def to_tables(self) -> Tables:
        parts = [self.layers.parts(layer) for layer in range(self.layers.depth)]
        return {
            **NETWORKS.of(
                activation=[ACTIVATIONS[self.layers.activation]],
                **{name: [value] for name, value in self.output._asdict().items()},
            ),
            **scaling_tables(self.scaling),
            **LAYERS.of(layer=np.arange(len(parts)), biases=[biases for _, biases, _ in parts]),
            **matrix_tables(WEIGHTS, [np.vstack([inputs, levels]) for inputs, _, levels in parts]),
        }

    @classmethod
    def from_tables(cls, tables: Tables, shape: Shape) -> Self:
        return cls.read(tables, read_scaling(tables, shape), shape.outputs)

    @classmethod
    def read(cls, tables: Tables, scaling: Scaling, outputs: int, fed: int = 0) -> Self:
        network, stored = NETWORKS.read(tables), LAYERS.read(tables).counted("layer")
        output = OutputScale(*map(network.only, OutputScale._fields))
        network.require(output.lowest <= output.highest, "lowest")
        biases = read_biases(stored)
        units = [len(each) for each in biases]
        stored.require(units[-1] == outputs, "biases")
        matrices = read_matrices(WEIGHTS, tables, [fed + scaling.one_hot_width, *units[:-1]], units)

        layers = Layers.of_zeros(scaling, units, ACTIVATIONS.index(network.only("activation", ACTIVATIONS)), fed)
        for layer, matrix in enumerate(matrices):
            inputs, bias, levels = layers.parts(layer)
            inputs[:], levels[:] = np.split(matrix, [len(inputs)])
            bias[:] = biases[layer]
        return cls(scaling, layers, output)
