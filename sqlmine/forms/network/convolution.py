"""Convolution layers, each with max pooling, and the pass forward through them.

An image lies row after row with its channels innermost, inside a border of zeros. Each row of the patch under the
kernel is then one run of floats.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from sqlmine.data.instructions import FLOAT, LANES, Writer, instruction, spread
from sqlmine.data.kernels import helper
from sqlmine.data.machine import address, padded
from sqlmine.forms.network.activations import activate, find_slopes
from sqlmine.forms.network.blocks import GROUP_ROWS, copy_rows
from sqlmine.forms.network.channels import FIRST

TILE, SEGMENTS = 6, 5  # the patches, and in the pass back the parts of a patch, that fill the registers

# The columns of Convolutions.plan. PITCH is the positions from one row to the next, and INSET those of the border
# before the first pixel. WIDTH is FILTERS padded. BORDERED is the floats of the image with its border.
HEIGHT, LENGTH, CHANNELS, PITCH, INSET, FILTERS, WIDTH, KERNEL_Y, KERNEL_X, POOL_Y, POOL_X, BORDERED = range(12)
# Places in the weights, with a block of STRIP floats for each row of the kernel; and places in the offsets.
WEIGHTS, STRIP, BIASES, PATCHES_AT, SEGMENTS_AT, SEGMENT_COUNT = range(12, 18)
# Places in the room. Training keeps the first three for each image of a group, and alone uses those from ERRORS on.
IMAGE, WINNERS, SLOPES, SUMS, POOLED, ERRORS, PATCHES, LISTED, TURNED, COLLECTED = range(18, 28)


class Stage(NamedTuple):
    filters: int
    kernel_height: int
    kernel_width: int
    pool_height: int
    pool_width: int


class Convolutions(NamedTuple):
    plan: np.ndarray  # int64 [layers + 1, 28]; the last row describes the result
    blocks: np.ndarray  # for each layer: each row of its kernel, then its biases
    offsets: np.ndarray  # for each layer: where each pixel's patch starts in the image, then each segment in a patch
    activation: int
    outputs: int
    size: int  # of the weights
    shared: int  # floats of the room before the images' own
    slot: int  # floats of each image's own

    @classmethod
    def of(cls, sides: Sequence[int], stages: Sequence[Stage], activation: int) -> Convolutions:
        plan, blocks, size = np.zeros((len(stages) + 1, COLLECTED + 1), np.int64), [], 0
        (height, length, channels), offsets = sides, np.empty(0, np.int64)
        for row, (filters, tall, wide, *pool) in zip(plan, stages, strict=False):
            pitch, width = length + wide // 2, padded(filters)  # two rows share the border between them
            inset, strip = (tall - 1) // 2 * pitch + (wide - 1) // 2, wide * channels * width
            bordered = ((height + tall) * pitch + wide) * channels + LANES
            row[:WEIGHTS] = height, length, channels, pitch, inset, filters, width, tall, wide, *pool, bordered
            patches = _grid(height, pitch * channels, length, channels, TILE)
            segments = _grid(tall, pitch * channels, padded(wide * channels) // LANES, LANES, SEGMENTS)
            row[WEIGHTS:PATCHES_AT] = size, strip, size + tall * strip
            row[PATCHES_AT:IMAGE] = len(offsets), len(offsets) + len(patches), len(segments)
            offsets = np.concatenate([offsets, patches, segments])
            blocks += [(size + y * strip, wide * channels, filters, False) for y in range(tall)]
            blocks.append((row[BIASES], 1, filters, True))
            height, length, size = -(-height // pool[0]), -(-length // pool[1]), int(row[BIASES]) + width
            pooled, turned, channels = height * length, filters * len(segments) * LANES, filters
            row[IMAGE:ERRORS] = bordered, pooled * width, pooled * width, len(patches) * width, pooled * width
            row[ERRORS:] = bordered, 2 * pooled, pooled, turned, turned
        plan[-1, :INSET] = height, length, channels, length
        totals = []
        for sizes in (plan[:-1, SUMS:], plan[:-1, IMAGE:SUMS]):
            sizes += -sizes % LANES
            totals.append(int(sizes.sum()))
            sizes[:] = np.cumsum(sizes).reshape(sizes.shape) - sizes
        return cls(plan, np.array(blocks, np.int64), offsets, activation, height * length * channels, size, *totals)

    @property
    def stages(self) -> list[Stage]:
        return [Stage(*row) for row in self.plan[:-1, [FILTERS, KERNEL_Y, KERNEL_X, POOL_Y, POOL_X]].tolist()]

    def room(self, kept_positions: int = 0) -> int:
        """The floats that scoring works in, or training, which keeps what it needs for the pass back."""
        return self.shared + self.slot * (GROUP_ROWS if kept_positions else 1)

    def work(self, _positions: float) -> float:
        """Multiplications for each row."""
        return float(
            self.plan[:, [HEIGHT, LENGTH, CHANNELS, WIDTH, KERNEL_Y, KERNEL_X]].prod(axis=1, dtype=float).sum()
        )


def _grid(rows: int, row_step: int, columns: int, column_step: int, multiple: int) -> np.ndarray:
    """Offsets, and then zeros up to a multiple."""
    offsets = np.add.outer(np.arange(rows) * row_step, np.arange(columns) * column_step).ravel()
    return np.pad(offsets, (0, -len(offsets) % multiple))


@intrinsic
def _filter(
    _: Any, image: Any, patches: Any, tall: Any, line: Any, depth: Any, weights: Any, width: Any, biases: Any, out: Any
) -> Any:
    """The sums of LANES filters over TILE patches, each `tall` runs of `depth` floats that lie a `line` apart."""

    def write(w: Writer, *arguments: Any) -> None:
        (image, patches, tall, line, depth, weights, width, biases, out), b = arguments, w.builder
        starts = w.displaced(image, patches, TILE)
        totals = [cgutils.alloca_once_value(b, w.load(biases, 0)) for _ in starts]
        with cgutils.for_range(b, tall) as y, cgutils.for_range(b, depth) as x:
            factors = w.load(weights, b.mul(b.add(b.mul(y.index, depth), x.index), width))
            for total, start in zip(totals, starts, strict=True):
                w.accumulate(total, spread(b, w.load(start, b.add(b.mul(y.index, line), x.index), FLOAT)), factors)
        for i, total in enumerate(totals):
            w.store(b.load(total), out, b.mul(width, width.type(i)))

    return instruction(write, image, patches, tall, line, depth, weights, width, biases, out)


@intrinsic
def _pool(_: Any, sums: Any, window: Any, sum_steps: Any, patch_steps: Any, best: Any, winners: Any) -> Any:
    """A window's highest sums, and where their patches start, from the first. Pairs are for rows and columns."""

    def write(w: Writer, sums: Any, window: Any, sum_steps: Any, patch_steps: Any, best: Any, winners: Any) -> None:
        b, places = w.builder, ir.VectorType(ir.IntType(32), LANES)
        (tall, wide), *steps = (cgutils.unpack_tuple(b, pair) for pair in (window, sum_steps, patch_steps))
        highest, found = cgutils.alloca_once_value(b, w.load(sums, 0)), cgutils.alloca_once_value(b, places(None))
        with cgutils.for_range(b, tall) as y, cgutils.for_range(b, wide) as x:
            cell, patch = (b.add(b.mul(y.index, down), b.mul(x.index, across)) for down, across in steps)
            new, place = w.load(sums, cell), spread(b, b.bitcast(b.trunc(patch, places.element), FLOAT))
            wins = b.fcmp_ordered(">", new, b.load(highest))
            b.store(b.select(wins, new, b.load(highest)), highest)
            b.store(b.select(wins, b.bitcast(place, places), b.load(found)), found)
        w.store(b.load(highest), best, 0)
        w.store(b.bitcast(b.load(found), new.type), winners, 0)

    return instruction(write, sums, window, sum_steps, patch_steps, best, winners)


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
            _filter_and_pool(front, layer, weights, address(room, 0), address(room, slot))

            # Every activation rises, so it may come after the pooling, where there is less to do.
            units = room[row[POOLED] : row[POOLED] + after[HEIGHT] * length * width]
            activate(front.activation, units)
            if keep:
                find_slopes(front.activation, units, room[slot + row[SLOPES] :])
            image = address(room, slot + after[IMAGE] + after[INSET] * filters)
            image = out + 4 * r * step if layer == len(plan) - 2 else image
            for y in range(after[HEIGHT]):
                target = image + 4 * y * after[PITCH] * filters
                copy_rows(target, filters, address(units, y * length * width), width, length, filters)


@helper
def _filter_and_pool(front: Convolutions, layer: int, weights: int, room: int, slot: int) -> None:
    row, offsets = front.plan[layer], np.intp(front.offsets.ctypes.data)
    height, length, width, pool_y, pool_x = row[HEIGHT], row[LENGTH], row[WIDTH], row[POOL_Y], row[POOL_X]
    image, line, depth = slot + 4 * row[IMAGE], row[PITCH] * row[CHANNELS], row[KERNEL_X] * row[CHANNELS]
    for lane in range(0, 4 * width, 4 * LANES):
        kernel, biases = weights + 4 * row[WEIGHTS] + lane, weights + 4 * row[BIASES] + lane
        sums = room + 4 * row[SUMS] + lane
        for first in range(0, height * length, TILE):
            patches = offsets + 8 * (row[PATCHES_AT] + first)
            _filter(image, patches, row[KERNEL_Y], line, depth, kernel, width, biases, sums + 4 * first * width)
        best, winners = room + 4 * row[POOLED] + lane, slot + 4 * row[WINNERS] + lane
        for y in range(0, height, pool_y):
            for x in range(0, length, pool_x):
                corner, window = sums + 4 * (y * length + x) * width, (min(pool_y, height - y), min(pool_x, length - x))
                _pool(corner, window, (length * width, width), (line, row[CHANNELS]), best, winners)
                best, winners = best + 4 * width, winners + 4 * width
