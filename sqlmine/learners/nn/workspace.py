"""What the training kernels are given, and the memory that they work in."""

from typing import NamedTuple

import numpy as np

from sqlmine.data.instructions import LANES
from sqlmine.data.kernels import helper
from sqlmine.data.machine import aligned_zeros, padded
from sqlmine.forms.network.layers import INPUTS, UNITS, WIDTH, Layers
from sqlmine.forms.network.scaling import TILE_ROWS


class Rule(NamedTuple):
    loss: int
    adam: bool
    momentum: np.float32
    l2: np.float32
    dropout: np.float32


class Walk(NamedTuple):
    """A stretch of the way through a chunk, whose i-th example is number (offset + i * stride) % examples."""

    examples: int
    offset: int
    stride: int
    first: int
    batch_size: int
    first_step: int  # counted over the whole training
    seed: int


class Workspace(NamedTuple):
    capacity: int  # rows
    example_width: int
    batch: np.ndarray  # the examples of one step end to end, each after its front's outputs
    units: np.ndarray
    slopes: np.ndarray  # of each unit, dropout included
    errors: np.ndarray  # the loss's derivative by each unit's sum
    targets: np.ndarray
    losses: np.ndarray
    loss_totals: np.ndarray  # float64, one for each place in a batch
    transposed: np.ndarray  # layer l's [units, width of layer l - 1] matrix starts at transposed_starts[l]
    transposed_starts: np.ndarray
    gradients: np.ndarray  # [shards, weights]
    velocities: np.ndarray  # like the weights, as is the next
    squares: np.ndarray
    touched: np.ndarray  # for each level row, the last step that updated it
    zeros: np.ndarray

    @classmethod
    def of(cls, layers: Layers, batch_size: int, shards: int) -> Workspace:
        rows, plan, size = padded(max(batch_size, TILE_ROWS)), layers.plan, len(layers.weights)
        starts = np.cumsum([0, 0, *(plan[1:-1, UNITS] * plan[:-2, WIDTH])])
        example_width = int(plan[0, INPUTS]) + layers.categories + 2
        return cls(
            capacity=rows,
            example_width=example_width,
            batch=aligned_zeros(rows * example_width + LANES),
            units=layers.new_units(rows),
            slopes=layers.new_units(rows),
            errors=layers.new_units(rows),
            targets=aligned_zeros(rows),
            losses=aligned_zeros(rows),
            loss_totals=np.zeros(rows),
            transposed=aligned_zeros(starts[-1]),
            transposed_starts=starts,
            gradients=aligned_zeros(shards * size).reshape(shards, size),
            velocities=aligned_zeros(size),
            squares=aligned_zeros(size),
            touched=np.full(len(layers.parts(0)[2]), -1),
            zeros=aligned_zeros(plan[:, WIDTH].max()),
        )


@helper
def share(count: int, part: int, parts: int) -> tuple[int, int]:
    """One part's range of `count` rows, cut at multiples of LANES."""
    groups = (count + LANES - 1) // LANES
    return min(count, groups * part // parts * LANES), min(count, groups * (part + 1) // parts * LANES)
