"""The training kernels: back-propagation over mini-batches.

A batch is cut into shards, whose number depends on the job alone. Threads take shards for the passes forward and back,
then divide the weights for the update, which adds the shards' gradients in order. So the weights come out the same at
any thread count.
"""

import numpy as np

from sqlmine.data.kernels import helper, kernel, pointer
from sqlmine.data.teamwork import await_turn, claim, finish
from sqlmine.forms.network.activations import ONE, ZERO, f32, find_slopes
from sqlmine.forms.network.layers import BEFORE, BIASES, INPUTS, START, UNITS, WIDTH, Layers, apply_layer, forward
from sqlmine.forms.network.product import add_row, address, multiply, prefetch
from sqlmine.forms.network.scaling import TILE_ROWS
from sqlmine.learners.nn.examples import TARGET, WEIGHT
from sqlmine.learners.nn.losses import find_errors
from sqlmine.learners.nn.update import update
from sqlmine.learners.nn.workspace import Rule, Walk, Workspace, share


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
                    low, high = share(rows, shard, len(work.gradients))
                    _gather(examples, walk, first, low, high, work.batch)
                    _propagate(layers, rule, work, example_width, rows, low, high, noise)
                    _find_gradients(layers, work, example_width, low, high, work.gradients[shard])
            else:
                update(layers, rule, work, example_width, rows, part, parts, rates[step], walk.first_step + step)
            finish(board)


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
def _drop(dropout: np.float32, noise: int, units: np.ndarray, slopes: np.ndarray) -> None:
    """Silence units by a hash of their place and the step, which needs no random state that threads would share."""
    u32 = np.uint32
    limit, boost = u32(dropout * 2.0**32), ONE / (ONE - dropout)
    for i in range(len(units)):
        bits = u32(noise + i)
        bits = u32(u32(bits ^ (bits >> u32(16))) * u32(0x7FEB352D))
        bits = u32(u32(bits ^ (bits >> u32(15))) * u32(0x846CA68B))
        factor = boost if bits >= limit else ZERO
        units[i] *= factor
        slopes[i] *= factor


@helper
def _find_gradients(layers: Layers, work: Workspace, example_width: int, low: int, high: int, out: np.ndarray) -> None:
    """Of one shard. Those of biases and levels are added to the zeros that the update leaves."""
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
