"""The training kernels: back-propagation over mini-batches, with the optimizer's step fused in.

A batch is cut into shards, whose number depends on the job alone. Threads take shards for the passes forward and back,
then divide the weights for the update, which adds the shards' gradients in order. So the weights come out the same at
any thread count.
"""

from typing import NamedTuple

import numpy as np

from sqlmine.data.inputs import Inputs
from sqlmine.data.kernels import helper, kernel, pointer
from sqlmine.data.teamwork import await_turn, claim, finish
from sqlmine.forms.network.activations import ONE, ZERO, f32, find_slopes
from sqlmine.forms.network.layers import BEFORE, BIASES, INPUTS, START, UNITS, WIDTH, Layers, apply_layer, forward
from sqlmine.forms.network.product import LANES, add_row, address, aligned_zeros, multiply, padded, prefetch
from sqlmine.forms.network.scaling import TILE_ROWS, Scaling, fill_tile
from sqlmine.learners.nn.losses import find_errors

TARGET, WEIGHT = -2, -1  # an example is a row of float32: a tile's column, then these two
SQUARE_DECAY = 0.999  # Adam's second beta
_TINY = f32(1e-25)  # smaller numbers become zero before they turn subnormal, which is slow


class Rule(NamedTuple):
    loss: int
    adam: bool
    momentum: np.float32
    l2: np.float32
    dropout: np.float32


class Walk(NamedTuple):
    """A stretch of an epoch, whose i-th example is number (offset + i * stride) % examples."""

    examples: int
    offset: int
    stride: int
    first: int
    last: int
    batch_size: int
    first_step: int  # counted over the whole training
    seed: int


class Workspace(NamedTuple):
    capacity: int  # rows
    batch: np.ndarray  # the examples of one step, end to end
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
    def of(cls, layers: Layers, example_width: int, batch_size: int, shards: int) -> "Workspace":
        rows, plan, size = padded(max(batch_size, TILE_ROWS)), layers.plan, len(layers.weights)
        starts = np.cumsum([0, 0, *(plan[1:-1, UNITS] * plan[:-2, WIDTH])])
        return cls(
            capacity=rows,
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


def write_examples(scaling: Scaling, inputs: Inputs, labels: np.ndarray, places: np.ndarray, out: np.ndarray) -> None:
    """Write row i of `inputs`, and row i of `labels` (target and weight), to row `places[i]` of `out`."""
    _write_examples(scaling, *inputs, labels, places, scaling.new_tile(), out)


@kernel
def _write_examples(
    scaling: Scaling,
    numbers: np.ndarray,
    codes: np.ndarray,
    labels: np.ndarray,
    places: np.ndarray,
    tile: np.ndarray,
    out: np.ndarray,
) -> None:
    for first in range(0, len(places), TILE_ROWS):
        rows = min(TILE_ROWS, len(places) - first)
        fill_tile(scaling, numbers, codes, first, rows, tile)
        for r in range(rows):
            example = out[places[first + r]]
            for i in range(len(tile)):
                example[i] = tile[i, r]
            example[TARGET], example[WEIGHT] = labels[first + r, 0], labels[first + r, 1]


@kernel
def total_loss(layers: Layers, loss: int, examples: np.ndarray, first: int, last: int, work: Workspace) -> float:
    """The weighted loss of some examples, without dropout. A tile's worth of rows must follow them."""
    total = 0.0
    for start in range(first, last, TILE_ROWS):
        rows = min(TILE_ROWS, last - start)
        last_layer = forward(layers, address(examples[start], 0), rows, examples.shape[1], np.int64(1), work.units)
        for r in range(rows):
            work.targets[r] = examples[start + r, TARGET]
        count, width = layers.plan[-2, UNITS], layers.plan[-2, WIDTH]
        find_errors(loss, work.units[last_layer:], count, width, work.targets[:rows], work.losses, work.slopes)
        for r in range(rows):
            total += work.losses[r] * examples[start + r, WEIGHT]
    return total


@kernel
def descend(
    layers: Layers,
    rule: Rule,
    examples: np.ndarray,
    walk: Walk,
    rates: np.ndarray,
    work: Workspace,
    board: np.ndarray,
    me: int,
) -> None:
    """Take one step for each of `rates`. Every thread of the team calls this, each with its own `me`."""
    parts, example_width = len(board) - 1, examples.shape[1]
    for turn in range(2 * len(rates)):
        await_turn(board, turn)
        step = turn // 2
        first = walk.first + step * walk.batch_size
        rows = min(walk.batch_size, walk.last - first)
        for attempt in range(parts):
            part = (me + attempt) % parts
            if not claim(board, part, turn):
                continue
            if turn % 2 == 0:
                noise = walk.seed + (walk.first_step + step) * 0x9E3779B1
                for shard in range(part, len(work.gradients), parts):
                    low, high = _share(rows, shard, len(work.gradients))
                    _gather(examples, walk, first, low, high, work.batch)
                    _propagate(layers, rule, work, example_width, rows, low, high, noise)
                    _find_gradients(layers, work, example_width, low, high, work.gradients[shard])
            else:
                _update(layers, rule, work, example_width, rows, part, parts, rates[step], walk.first_step + step)
            finish(board)


@helper
def _share(count: int, part: int, parts: int) -> tuple[int, int]:
    """One part's range of `count` rows, cut at multiples of LANES."""
    groups = (count + LANES - 1) // LANES
    return min(count, groups * part // parts * LANES), min(count, groups * (part + 1) // parts * LANES)


@helper
def _gather(examples: np.ndarray, walk: Walk, first: int, low: int, high: int, batch: np.ndarray) -> None:
    """Copy examples into the batch. They lie far apart, so each is asked for a few rows before it is needed."""
    width, count, stride = examples.shape[1], walk.examples, walk.stride
    index = (walk.offset + (first + low) * stride) % count
    ahead = (index + (2 + 512 // width) * stride) % count
    for r in range(low, high):
        for line in range(0, 4 * width + 60, 64):
            prefetch(address(examples, ahead * width) + line)
        source = pointer(address(examples, index * width), np.float32)
        target = pointer(address(batch, r * width), np.float32)
        for i in range(width):
            target[i] = source[i]
        index += stride - (count if index + stride >= count else 0)
        ahead += stride - (count if ahead + stride >= count else 0)


@helper
def _propagate(
    layers: Layers, rule: Rule, work: Workspace, example_width: int, batch_rows: int, low: int, high: int, noise: int
) -> None:
    """Find the units and errors of the batch's rows from `low` to `high`."""
    plan, rows, last = layers.plan, high - low, len(layers.plan) - 2
    source, row_step, at, width = address(work.batch, low * example_width), example_width, 0, 0
    for layer in range(last + 1):
        width = plan[layer, WIDTH]
        at = work.capacity * plan[layer, BEFORE] + low * width
        units, slopes = work.units[at : at + rows * width], work.slopes[at : at + rows * width]
        apply_layer(layers, layer, source, rows, row_step, np.int64(1), units)
        if layer < last:
            find_slopes(layers.activation, units, slopes)
            if rule.dropout > ZERO:
                _drop(rule.dropout, noise + at, units, slopes)
        source, row_step = address(units, 0), width

    errors, count = work.errors[at:], plan[last, UNITS]
    for r in range(low, high):
        work.targets[r] = work.batch[(r + 1) * example_width + TARGET]
    find_errors(rule.loss, work.units[at:], count, width, work.targets[low:high], work.losses[low:], errors)
    for r in range(low, high):
        weight = work.batch[(r + 1) * example_width + WEIGHT]
        work.loss_totals[r] += weight * work.losses[r]
        for k in range(count):
            errors[(r - low) * width + k] *= weight / f32(batch_rows)

    for layer in range(last, 0, -1):
        source, row_step, width = address(work.errors, at), width, plan[layer - 1, WIDTH]
        at = work.capacity * plan[layer - 1, BEFORE] + low * width
        transposed = address(work.transposed, work.transposed_starts[layer])
        errors, slopes = work.errors[at : at + rows * width], work.slopes[at:]
        multiply(
            source,
            rows,
            row_step,
            np.int64(1),
            plan[layer, UNITS],
            transposed,
            width,
            address(work.zeros, 0),
            address(errors, 0),
        )
        for i in range(len(errors)):
            errors[i] *= slopes[i]


@helper
def _drop(share: np.float32, noise: int, units: np.ndarray, slopes: np.ndarray) -> None:
    """Silence units by a hash of their place and the step, which needs no random state that threads would share."""
    u32 = np.uint32
    limit, boost = u32(share * 2.0**32), ONE / (ONE - share)
    for i in range(len(units)):
        bits = u32(noise + i)
        bits = u32(u32(bits ^ (bits >> u32(16))) * u32(0x7FEB352D))
        bits = u32(u32(bits ^ (bits >> u32(15))) * u32(0x846CA68B))
        factor = boost if bits >= limit else ZERO
        units[i] *= factor
        slopes[i] *= factor


@helper
def _find_gradients(layers: Layers, work: Workspace, example_width: int, low: int, high: int, out: np.ndarray) -> None:
    """Of one shard. Those of biases and levels are added to the zeros that `_step` leaves."""
    plan, rows, zeros = layers.plan, high - low, address(work.zeros, 0)
    source, source_width = address(work.batch, low * example_width), example_width
    for layer in range(len(plan) - 1):
        inputs, width, biases = plan[layer, INPUTS], plan[layer, WIDTH], address(out, plan[layer, BIASES])
        at = work.capacity * plan[layer, BEFORE] + low * width
        errors = address(work.errors, at)
        multiply(
            source, inputs, np.int64(1), source_width, rows, errors, width, zeros, address(out, plan[layer, START])
        )
        levels = pointer(source + 4 * inputs, np.float32)
        for r in range(rows):
            add_row(biases, errors + 4 * r * width, width)
            for c in range(layers.categories if layer == 0 else 0):
                add_row(biases + 4 * (1 + int(levels[r * source_width + c])) * width, errors + 4 * r * width, width)
        source, source_width = address(work.units, at), width


@helper
def _update(
    layers: Layers,
    rule: Rule,
    work: Workspace,
    example_width: int,
    rows: int,
    part: int,
    parts: int,
    rate: np.float32,
    step: int,
) -> None:
    """Update one part of the weights. Of the levels, only those that the batch used move, however many there are."""
    plan = layers.plan
    for layer in range(len(plan) - 1):
        width = plan[layer, WIDTH]
        low, high = _share(plan[layer, INPUTS], (part + layer) % parts, parts)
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
            level = int(levels[r * example_width])
            if work.touched[level] != step:
                work.touched[level] = step
                _step(layers.weights, rule, work, plan[0, BIASES] + (1 + level) * width, width, rate, rule.l2)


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
