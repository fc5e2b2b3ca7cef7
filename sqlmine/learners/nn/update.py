"""The optimizer's step."""

import numpy as np

from sqlmine.data.instructions import LANES
from sqlmine.data.kernels import helper, kernel, pointer
from sqlmine.data.machine import address
from sqlmine.forms.network.activations import ONE, ZERO, f32
from sqlmine.forms.network.blocks import AT, COLUMNS, IS_BIAS, ROWS
from sqlmine.forms.network.layers import BIASES, INPUTS, START, UNITS, WIDTH, Layers
from sqlmine.learners.nn.workspace import Rule, Workspace, share

SQUARE_DECAY = 0.999  # Adam's second beta
_TINY = f32(1e-25)  # smaller numbers become zero before they turn subnormal, which is slow


@helper
def update(
    layers: Layers, rule: Rule, work: Workspace, rows: int, part: int, parts: int, rate: np.float32, step: int
) -> None:
    """Update one part of the weights. Of the levels, only those that the batch used move, however many there are."""
    plan = layers.plan
    for layer in range(len(plan) - 1):
        width = plan[layer, WIDTH]
        low, high = share(plan[layer, INPUTS], (part + layer) % parts, parts)
        for first in range(low, high, LANES):  # a few rows at a time, which stay in the cache
            last = min(high, first + LANES)
            _step(layers.weights, rule, work, plan[layer, START] + first * width, (last - first) * width, rate, rule.l2)
            if layer:
                transpose(layers, layer, first, last, work)
        if layer % parts == part:
            _step(layers.weights, rule, work, plan[layer, BIASES], width, rate, ZERO)
    width = plan[0, WIDTH]
    for c in range(part, layers.categories, parts):
        levels = pointer(address(work.batch, plan[0, INPUTS] + c), np.float32)
        for r in range(rows):
            level = int(levels[r * work.example_width])
            if work.touched[level] != step:
                work.touched[level] = step
                _step(layers.weights, rule, work, plan[0, BIASES] + (1 + level) * width, width, rate, rule.l2)


@helper
def update_front(
    layers: Layers, blocks: np.ndarray, rule: Rule, work: Workspace, part: int, parts: int, rate: np.float32
) -> None:
    for b in range(part, len(blocks), parts):
        at, width = layers.plan[-1, START] + blocks[b, AT], -(-blocks[b, COLUMNS] // LANES) * LANES
        _step(layers.weights, rule, work, at, blocks[b, ROWS] * width, rate, ZERO if blocks[b, IS_BIAS] else rule.l2)


@helper
def _step(
    all_weights: np.ndarray, rule: Rule, work: Workspace, at: int, count: int, rate: np.float32, l2: np.float32
) -> None:
    """Move `count` weights, and clear their gradients. Adam's bias correction is part of `rate`."""
    weights, velocities, squares, gradients = (
        all_weights[at:],
        work.velocities[at:],
        work.squares[at:],
        work.gradients[0][at:],
    )
    for shard in range(1, len(work.gradients)):
        more = work.gradients[shard][at:]
        for i in range(count):
            gradients[i] += more[i]
            more[i] = ZERO
    momentum, adam = rule.momentum, rule.adam
    for i in range(count):
        gradient = gradients[i] + l2 * weights[i]
        velocity = momentum * velocities[i] + gradient
        velocity = ZERO if abs(velocity) < _TINY else velocity
        square = f32(SQUARE_DECAY) * squares[i] + f32(1 - SQUARE_DECAY) * (gradient * gradient + _TINY)
        weight = weights[i] - rate * velocity / (np.sqrt(square) + f32(1e-8) if adam else ONE)
        weights[i] = ZERO if abs(weight) < f32(1e-12) else weight
        gradients[i], velocities[i], squares[i] = ZERO, velocity, square


@kernel
def transpose(layers: Layers, layer: int, low: int, high: int, work: Workspace) -> None:
    """Copy some rows of a layer's weights to the transposed matrix, through which errors flow back."""
    width, step = layers.plan[layer, WIDTH], layers.plan[layer - 1, WIDTH]
    weights = pointer(address(layers.weights, layers.plan[layer, START]), np.float32)
    transposed = pointer(address(work.transposed, work.transposed_starts[layer]), np.float32)
    for first in range(low, high, LANES):
        for unit in range(layers.plan[layer, UNITS]):
            for i in range(first, min(high, first + LANES)):
                transposed[unit * step + i] = weights[i * width + unit]
