"""A network's weights as kernels hold them, and the pass forward."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sqlmine.data.kernels import helper, kernel, pointer
from sqlmine.data.machine import address, aligned_zeros, padded
from sqlmine.data.teamwork import await_baton, pass_baton
from sqlmine.forms.network.activations import activate
from sqlmine.forms.network.product import ROW_MULTIPLE, add_row, multiply
from sqlmine.forms.network.scaling import TILE_ROWS, TILE_STEP, Scaling, fill_tile

# The columns of Layers.plan. WIDTH is UNITS padded, and BEFORE sums the earlier layers' widths.
# START and BIASES are places in the weights.
INPUTS, UNITS, WIDTH, BEFORE, START, BIASES = range(6)


class Layers(NamedTuple):
    """Each layer is a matrix in `weights`: input rows (padded), a row of biases, and in layer 0 the level rows."""

    weights: np.ndarray
    plan: np.ndarray  # int64 [layers + 1, 6]; the last row holds the totals
    categories: int
    activation: int

    @classmethod
    def of_zeros(cls, scaling: Scaling, units: Sequence[int], activation: int, fed: int = 0) -> Layers:
        """`fed` inputs, from a front, come before those of the scaling."""
        plan = np.zeros((len(units) + 1, 6), np.int64)
        plan[:, INPUTS] = [fed + len(scaling.numbers), *units]
        plan[:-1, UNITS], plan[:-1, WIDTH] = units, [padded(count) for count in units]
        input_rows = np.array([padded(count, ROW_MULTIPLE) for count in plan[:, INPUTS]])
        rows = input_rows[:-1] + 1
        rows[0] += scaling.level_starts[-1]
        plan[1:, START], plan[1:, BEFORE] = np.cumsum(rows * plan[:-1, WIDTH]), np.cumsum(plan[:-1, WIDTH])
        plan[:, BIASES] = plan[:, START] + input_rows * plan[:, WIDTH]
        return cls(aligned_zeros(plan[-1, START]), plan, len(scaling.levels), activation)

    @property
    def depth(self) -> int:
        return len(self.plan) - 1

    def parts(self, layer: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Writable views of a layer's input weights, biases and level weights."""
        inputs, units, width, _, start, biases = self.plan[layer]
        first, rest = (
            part.reshape(-1, width)[:, :units]
            for part in (self.weights[start:biases], self.weights[biases : self.plan[layer + 1, START]])
        )
        return first[:inputs], rest[0], rest[1:]

    def new_units(self, rows: int) -> np.ndarray:
        """Room for every layer's units: layer l starts at `rows * plan[l, BEFORE]`."""
        return aligned_zeros(rows * self.plan[-1, BEFORE])


@helper
def apply_layer(
    layers: Layers, layer: int, source: int, rows: int, row_step: int, input_step: int, out: np.ndarray
) -> None:
    """Compute a layer's units, a row after another, from the address of its inputs. The last layer stays linear."""
    inputs, width = layers.plan[layer, INPUTS], layers.plan[layer, WIDTH]
    weights = address(layers.weights, layers.plan[layer, START])
    biases = address(layers.weights, layers.plan[layer, BIASES])
    multiply(source, rows, row_step, input_step, inputs, weights, width, biases, address(out, 0))
    for c in range(layers.categories if layer == 0 else 0):  # what a one-hot column would add
        levels = pointer(source + 4 * (inputs + c) * input_step, np.float32)
        for r in range(rows):
            add_row(address(out, r * width), biases + 4 * (1 + int(levels[r * row_step])) * width, width)
    if layer < len(layers.plan) - 2:
        activate(layers.activation, out[: rows * width])


@helper
def forward(layers: Layers, source: int, rows: int, row_step: int, input_step: int, units: np.ndarray) -> int:
    """Compute all units for up to TILE_ROWS rows, and return where the last layer's start."""
    for layer in range(len(layers.plan) - 1):
        out = units[TILE_ROWS * layers.plan[layer, BEFORE] :]
        apply_layer(layers, layer, source, rows, row_step, input_step, out)
        source, row_step, input_step = address(out, 0), layers.plan[layer, WIDTH], 1
    return TILE_ROWS * layers.plan[-2, BEFORE]


@helper
def rescaled(unit: float, output_scale: tuple[float, float, float, float]) -> float:
    center, scale, lowest, highest = output_scale
    return min(highest, max(lowest, center + scale * unit))


@kernel
def score_rows(
    scaling: Scaling,
    layers: Layers,
    layer: int,
    numbers: np.ndarray,
    codes: np.ndarray,
    tile: np.ndarray,
    units: np.ndarray,
    output_scale: tuple[float, float, float, float],
    outputs: np.ndarray,
    baton: np.ndarray,
) -> None:
    pass_baton(baton)
    found, width = units[TILE_ROWS * layers.plan[layer, BEFORE] :], layers.plan[layer, WIDTH]
    for first in range(0, outputs.shape[1], TILE_ROWS):
        rows = min(TILE_ROWS, outputs.shape[1] - first)
        fill_tile(scaling, numbers, codes, first, rows, tile)
        forward(layers, address(tile, 0), rows, np.int64(1), np.int64(TILE_STEP), units)
        if outputs.strides[0] > outputs.strides[1]:  # either way, the writes follow one another in memory
            for output in range(len(outputs)):
                for r in range(rows):
                    outputs[output, first + r] = rescaled(found[r * width + output], output_scale)
        else:
            for r in range(rows):
                out, own = outputs[:, first + r], found[r * width :]
                for output in range(len(out)):
                    out[output] = rescaled(own[output], output_scale)
    await_baton(baton)
