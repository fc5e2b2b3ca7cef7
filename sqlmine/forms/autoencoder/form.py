"""The autoencoder form."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sqlmine.data.inputs import Inputs, Shape
from sqlmine.data.kernels import kernel
from sqlmine.data.machine import address
from sqlmine.data.teamwork import BATON, await_baton, pass_baton
from sqlmine.errors import DamagedError
from sqlmine.forms.base import Embedding
from sqlmine.forms.network.form import Network
from sqlmine.forms.network.layers import UNITS, WIDTH, Layers, forward
from sqlmine.forms.network.scaling import TILE_ROWS, TILE_STEP, Scaling, fill_tile
from sqlmine.forms.network.storage import read_scaling
from sqlmine.forms.stored import Tables


@dataclass(frozen=True)
class Autoencoder(Embedding):
    """Its outputs are the scaled numbers and each category's values as 0 or 1. Its narrowest layer is the code."""

    name = "autoencoder"

    network: Network

    def score(self, inputs: Inputs) -> np.ndarray:
        return self._errors(inputs, 1)

    def contributions(self, inputs: Inputs, classes: np.ndarray) -> np.ndarray:
        return self._errors(inputs, len(inputs.numbers) + len(inputs.codes))

    @property
    def dimensions(self) -> int:
        return int(self.network.layers.plan[:-2, UNITS].min())

    def transform(self, inputs: Inputs) -> np.ndarray:
        return self.network.hidden_units(inputs, int(self.network.layers.plan[:-2, UNITS].argmin()))

    def _errors(self, inputs: Inputs, parts: int) -> np.ndarray:
        errors = np.empty((parts, inputs.rows))
        with self.network.room() as room:
            _find_errors(self.network.scaling, self.network.layers, *inputs, *room, errors, BATON)
        return errors

    def to_tables(self) -> Tables:
        return self.network.to_tables()

    @classmethod
    def from_tables(cls, tables: Tables, shape: Shape) -> Self:
        scaling = read_scaling(tables, shape)
        network = Network.read(tables, scaling, scaling.one_hot_width)
        if shape.outputs != 1 or not network.dimensions:
            raise DamagedError("network_layers do not make up an autoencoder")
        return cls(network)


@kernel
def _find_errors(
    scaling: Scaling,
    layers: Layers,
    numbers: np.ndarray,
    codes: np.ndarray,
    tile: np.ndarray,
    units: np.ndarray,
    errors: np.ndarray,
    baton: np.ndarray,
) -> None:
    """The mean squared error in one row of `errors`, or a row for each input's part. What is unknown adds nothing."""
    pass_baton(baton)
    inputs, width, apart = len(scaling.numbers), layers.plan[-2, WIDTH], len(errors) > 1
    share = 1 / (len(numbers) + len(codes))
    for first in range(0, errors.shape[1], TILE_ROWS):
        rows = min(TILE_ROWS, errors.shape[1] - first)
        fill_tile(scaling, numbers, codes, first, rows, tile)
        rebuilt = units[forward(layers, address(tile, 0), rows, np.int64(1), np.int64(TILE_STEP), units) :]
        for part in range(len(errors)):
            for r in range(rows):
                errors[part, first + r] = 0.0
        for i in range(inputs):
            values, out = numbers[scaling.numbers[i]][first:], errors[scaling.numbers[i] * apart][first:]
            for r in range(rows):
                miss = rebuilt[r * width + i] - tile[i, r]
                out[r] += share * miss * miss if values[r] == values[r] else 0.0
        start = inputs
        for c in range(len(codes)):
            end, out = start + scaling.levels[c] + 2, errors[(len(numbers) + c) * apart][first:]
            for r in range(rows):
                actual = inputs + int(tile[inputs + c, r])
                for level in range(start, end if actual > start else start):
                    miss = rebuilt[r * width + level] - np.float32(level == actual)
                    out[r] += share * miss * miss
            start = end
    await_baton(baton)
