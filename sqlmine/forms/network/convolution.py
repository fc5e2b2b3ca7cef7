"""Convolution layers, each with max pooling, and the pass forward through them.

An image lies row after row with its channels innermost, inside a border of zeros. A row of the kernel then covers one
run of floats, and the next position's run starts `channels` later, so a convolution is a few matrix products.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from sqlmine.data.kernels import helper
from sqlmine.forms.network.activations import activate, find_slopes
from sqlmine.forms.network.blocks import GROUP_ROWS, copy_rows
from sqlmine.forms.network.channels import FIRST
from sqlmine.forms.network.product import LANES, ROW_MULTIPLE, VECTOR, add_product, address, multiply, padded, spread

RUN = 128  # positions whose sums stay in the cache

# The columns of Convolutions.plan. PITCH is the positions from one row to the next, and INSET those of the border
# before the first pixel. WIDTH is FILTERS padded. WEIGHTS and BIASES are places in the weights, with a block of STRIP
# floats for each row of the kernel.
HEIGHT, LENGTH, CHANNELS, PITCH, INSET, FILTERS, WIDTH, KERNEL_Y, KERNEL_X, POOL_Y, POOL_X = range(11)
WEIGHTS, STRIP, BIASES = range(11, 14)
# Places in the room. Training keeps the first three for each image of a group.
IMAGE, WINNERS, SLOPES, SUMS, POOLED, ERRORS, INCOMING, FLIPPED, ZEROS = range(14, 23)


class Stage(NamedTuple):
    filters: int
    kernel_height: int
    kernel_width: int
    pool_height: int
    pool_width: int


class Convolutions(NamedTuple):
    plan: np.ndarray  # int64 [layers + 1, 23]; the last row describes the result
    blocks: np.ndarray  # for each layer: each row of its kernel, then its biases
    activation: int
    outputs: int
    size: int  # of the weights
    shared: int  # floats of the room before the images' own
    slot: int  # floats of each image's own

    @classmethod
    def of(cls, sides: Sequence[int], stages: Sequence[Stage], activation: int) -> "Convolutions":
        plan, blocks, size = np.zeros((len(stages) + 1, ZEROS + 1), np.int64), [], 0
        height, length, channels = sides
        for row, (filters, tall, wide, *pool) in zip(plan, stages, strict=False):
            pitch, width = length + wide // 2, padded(filters)  # two rows share the border between them
            inset, strip = (tall - 1) // 2 * pitch + (wide - 1) // 2, padded(wide * channels, ROW_MULTIPLE) * width
            row[:WEIGHTS] = height, length, channels, pitch, inset, filters, width, tall, wide, *pool
            row[WEIGHTS:IMAGE] = size, strip, size + tall * strip
            blocks += [(size + y * strip, wide * channels, filters, False) for y in range(tall)]
            blocks.append((row[BIASES], 1, filters, True))
            bordered, flipped = (height + tall) * pitch + wide + LANES, tall * wide * width * padded(channels)
            height, length, size = -(-height // pool[0]), -(-length // pool[1]), int(row[BIASES]) + width
            pooled, whole = height * length * width, bordered * width
            row[IMAGE:] = (
                padded(bordered * channels),
                pooled,
                pooled,
                whole,
                pooled,
                whole,
                0,
                flipped,
                padded(channels),
            )
            channels = filters
        plan[-1, :INSET] = height, length, channels, length
        plan[:-1, INCOMING] = (plan[1:, HEIGHT] * plan[1:, PITCH] + LANES) * plan[:-1, WIDTH]
        totals = []
        for sizes in (plan[:-1, SUMS:], plan[:-1, IMAGE:SUMS]):
            totals.append(int(sizes.sum()))
            sizes[:] = np.cumsum(sizes).reshape(sizes.shape) - sizes
        return cls(plan, np.array(blocks, np.int64), activation, height * length * channels, size, *totals)

    @property
    def stages(self) -> list[Stage]:
        return [Stage(*row) for row in self.plan[:-1, [FILTERS, KERNEL_Y, KERNEL_X, POOL_Y, POOL_X]].tolist()]

    def room(self, kept_positions: int = 0) -> int:
        """The floats that scoring works in, or training, which keeps what it needs for the pass back."""
        return self.shared + self.slot * (GROUP_ROWS if kept_positions else 1)

    def work(self, _positions: float) -> float:
        """Multiplications for each row."""
        return float(self.plan[:, [HEIGHT, PITCH, CHANNELS, WIDTH, KERNEL_Y, KERNEL_X]].prod(axis=1, dtype=float).sum())


@intrinsic
def _compete(_: Any, best: Any, winners: Any, sums: Any, place: Any) -> Any:
    """Where a vector of sums beats the best so far, or is the first, keep it and its place in the window."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        best, winners, sums = (builder.inttoptr(each, VECTOR.as_pointer()) for each in arguments[:3])
        old, new = builder.load(best, align=4), builder.load(sums, align=4)
        place = spread(builder, builder.sitofp(arguments[3], ir.FloatType()))
        wins = builder.or_(builder.fcmp_ordered(">", new, old), builder.fcmp_ordered("==", place, VECTOR(None)))
        builder.store(builder.select(wins, new, old), best, align=4)
        builder.store(builder.select(wins, place, builder.load(winners, align=4)), winners, align=4)

    return types.void(*[types.intp] * 4), emit


@helper
def correlate(
    row: np.ndarray, image: int, channels: int, weights: int, strip: int, width: int, start: int, out: int
) -> None:
    """Slide the kernel of a row of the plan over an image, given addresses."""
    positions, depth = row[HEIGHT] * row[PITCH], row[KERNEL_X] * channels
    for first in range(0, positions, RUN):
        count, runs, sums = min(RUN, positions - first), image + 4 * first * channels, out + 4 * first * width
        multiply(runs, count, channels, np.int64(1), depth, weights, width, start, sums)
        for y in range(1, row[KERNEL_Y]):
            runs += 4 * row[PITCH] * channels
            add_product(runs, count, channels, np.int64(1), depth, weights + 4 * y * strip, width, sums)


@helper
def convolve(
    front: Convolutions, weights: int, values: int, spans: np.ndarray, room: np.ndarray, keep: bool, out: int, step: int
) -> None:
    """Write the outputs of a group's images, `step` floats apart."""
    plan = front.plan
    for r in range(len(spans)):
        slot, line = front.shared + r * keep * front.slot, plan[0, LENGTH] * plan[0, CHANNELS]
        image = address(room, slot + plan[0, IMAGE] + plan[0, INSET] * plan[0, CHANNELS])
        copy_rows(image, plan[0, PITCH] * plan[0, CHANNELS], values + 4 * spans[r, FIRST], line, plan[0, HEIGHT], line)
        for layer in range(len(plan) - 1):
            row, after = plan[layer], plan[layer + 1]
            filters, width, length = row[FILTERS], row[WIDTH], after[LENGTH]
            sums, winners = address(room, row[SUMS]), address(room, slot + row[WINNERS])
            image, biases = address(room, slot + row[IMAGE]), weights + 4 * row[BIASES]
            correlate(row, image, row[CHANNELS], weights + 4 * row[WEIGHTS], row[STRIP], width, biases, sums)

            # Every activation rises, so it may come after the pooling, where there is less to do.
            units = room[row[POOLED] : row[POOLED] + after[HEIGHT] * length * width]
            pool_y, pool_x, best, image_length = row[POOL_Y], row[POOL_X], address(units, 0), row[LENGTH]
            for y in range(row[HEIGHT]):
                for across in range(pool_x):
                    place, found = y % pool_y * pool_x + across, sums + 4 * (y * row[PITCH] + across) * width
                    for lane in range(0, 4 * width, 4 * LANES):
                        at = 4 * (y // pool_y) * length * width + lane
                        for x in range(0, image_length - across, pool_x):
                            _compete(best + at, winners + at, found + 4 * x * width + lane, place)
                            at += 4 * width
            activate(front.activation, units)
            if keep:
                find_slopes(front.activation, units, room[slot + row[SLOPES] :])

            image = address(room, slot + after[IMAGE] + after[INSET] * filters)
            image = out + 4 * r * step if layer == len(plan) - 2 else image
            for y in range(after[HEIGHT]):
                copy_rows(
                    image + 4 * y * after[PITCH] * filters,
                    filters,
                    best + 4 * y * length * width,
                    width,
                    length,
                    filters,
                )
