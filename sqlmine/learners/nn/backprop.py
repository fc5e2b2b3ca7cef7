"""Back-propagation through the dense layers, for the rows of a batch from `low` to `high`."""

import numpy as np

from sqlmine.data.kernels import helper, kernel, pointer
from sqlmine.data.machine import address
from sqlmine.forms.network.activations import HALF, ONE, ZERO, f32, find_slopes
from sqlmine.forms.network.examples import TARGET, WEIGHT
from sqlmine.forms.network.layers import BEFORE, BIASES, INPUTS, START, UNITS, WIDTH, Layers, apply_layer, forward
from sqlmine.forms.network.product import add_row, multiply
from sqlmine.forms.network.scaling import TILE_ROWS
from sqlmine.learners.nn.losses import RECONSTRUCTION, find_errors
from sqlmine.learners.nn.workspace import Workspace


@kernel
def add_losses(layers: Layers, loss: int, examples: np.ndarray, first: int, last: int, work: Workspace) -> None:
    """Add some examples' losses, without dropout, to the totals. ROW_MULTIPLE rows must follow them."""
    for start in range(first, last, TILE_ROWS):
        rows, source = min(TILE_ROWS, last - start), address(examples[start], 0)
        at = forward(layers, source, rows, work.example_width, np.int64(1), work.units)
        compare(layers, loss, work, source, np.int64(0), rows, rows, work.units[at:], work.slopes)


@helper
def pass_forward(layers: Layers, dropout: np.float32, work: Workspace, low: int, high: int, noise: int) -> int:
    """Find the units and their slopes, and return where the last layer's start."""
    plan, rows, last = layers.plan, high - low, len(layers.plan) - 2
    source, row_step, at = address(work.batch, low * work.example_width), work.example_width, 0
    for layer in range(last + 1):
        width = plan[layer, WIDTH]
        at = work.capacity * plan[layer, BEFORE] + low * width
        units, slopes = work.units[at : at + rows * width], work.slopes[at : at + rows * width]
        apply_layer(layers, layer, source, rows, row_step, np.int64(1), units)
        if layer < last:
            find_slopes(layers.activation, units, slopes)
            if dropout > ZERO:
                drop(dropout, noise + at, units, slopes)
        source, row_step = address(units, 0), width
    return at


@helper
def compare(
    layers: Layers,
    loss: int,
    work: Workspace,
    source: int,
    low: int,
    high: int,
    batch_rows: int,
    outputs: np.ndarray,
    errors: np.ndarray,
) -> None:
    """Add up the rows' weighted losses, and find the last layer's errors. Row 0 of the examples is at `source`."""
    inputs, count, width = layers.plan[0, INPUTS], layers.plan[-2, UNITS], layers.plan[-2, WIDTH]
    examples, step = pointer(source, f32), work.example_width
    given, missed = pointer(address(outputs, 0), f32), pointer(address(errors, 0), f32)
    if loss != RECONSTRUCTION:
        for r in range(low, high):
            work.targets[r] = examples[(r + 1) * step + TARGET]
        find_errors(loss, outputs, count, width, work.targets[low:high], work.losses[low:], errors)
    for r in range(low, high):
        weight, at, total = examples[(r + 1) * step + WEIGHT], (r - low) * width, work.losses[r]
        if loss == RECONSTRUCTION:  # the targets are the inputs, and for each level row 0 or 1
            total = ZERO
            for k in range(count):
                missed[at + k] = given[at + k] - (examples[r * step + k] if k < inputs else ZERO)
                total += HALF * missed[at + k] * missed[at + k]
            for k in range(inputs, inputs + layers.categories):
                level = at + inputs + int(examples[r * step + k])
                missed[level] -= ONE
                total -= missed[level] + HALF
        work.loss_totals[r] += weight * total
        for k in range(count):
            missed[at + k] *= weight / f32(batch_rows)


@helper
def pass_back(layers: Layers, work: Workspace, low: int, high: int) -> None:
    """Find every layer's errors from the last one's."""
    plan, rows = layers.plan, high - low
    width = plan[-2, WIDTH]
    at = work.capacity * plan[-2, BEFORE] + low * width
    for layer in range(len(plan) - 2, 0, -1):
        source, row_step, width = address(work.errors, at), width, plan[layer - 1, WIDTH]
        at = work.capacity * plan[layer - 1, BEFORE] + low * width
        transposed, zeros = address(work.transposed, work.transposed_starts[layer]), address(work.zeros, 0)
        errors, slopes = work.errors[at : at + rows * width], work.slopes[at:]
        multiply(source, rows, row_step, np.int64(1), plan[layer, UNITS], transposed, width, zeros, address(errors, 0))
        for i in range(len(errors)):
            errors[i] *= slopes[i]


@helper
def drop(dropout: np.float32, noise: int, units: np.ndarray, slopes: np.ndarray) -> None:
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
def find_gradients(layers: Layers, work: Workspace, low: int, high: int, out: np.ndarray) -> None:
    """Of one shard. Those of biases and levels are added to the zeros that the update leaves."""
    plan, rows, zeros = layers.plan, high - low, address(work.zeros, 0)
    source, source_width = address(work.batch, low * work.example_width), work.example_width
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
