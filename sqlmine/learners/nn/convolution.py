"""The pass back through pooling and convolutions.

Only a window's winner has an error, and of those only the ones that the activation and dropout let through. So each
filter lists its few errors, and works on the patches of the image under them. A patch is cut into segments of LANES.
"""

from typing import Any

import numpy as np
from numba.core import cgutils
from numba.extending import intrinsic

from sqlmine.data.instructions import FLOAT, INDEX, LANES, Writer, fused, instruction, spread
from sqlmine.data.kernels import helper, pointer
from sqlmine.data.machine import address
from sqlmine.forms.network import convolution as at
from sqlmine.forms.network.activations import ZERO
from sqlmine.forms.network.convolution import SEGMENTS, Convolutions


@intrinsic
def _collect(_: Any, sums: Any, image: Any, segments: Any, patches: Any, errors: Any, count: Any) -> Any:
    """Add each error times some segments of its patch to `sums`."""

    def write(w: Writer, sums: Any, image: Any, segments: Any, patches: Any, errors: Any, count: Any) -> None:
        starts = w.displaced(image, segments, SEGMENTS)
        totals = [cgutils.alloca_once_value(w.builder, w.load(sums, s * LANES)) for s in range(SEGMENTS)]
        with cgutils.for_range(w.builder, count) as loop:
            patch, error = w.load(patches, loop.index, INDEX), spread(w.builder, w.load(errors, loop.index, FLOAT))
            for total, start in zip(totals, starts, strict=True):
                w.accumulate(total, error, w.load(start, patch))
        for s, total in enumerate(totals):
            w.store(w.builder.load(total), sums, s * LANES)

    return instruction(write, sums, image, segments, patches, errors, count)


@intrinsic
def _hand_back(_: Any, weights: Any, image: Any, segments: Any, patches: Any, errors: Any, count: Any) -> Any:
    """Add each error times some segments of `weights` to its patch."""

    def write(w: Writer, weights: Any, image: Any, segments: Any, patches: Any, errors: Any, count: Any) -> None:
        starts, factors = w.displaced(image, segments, SEGMENTS), [w.load(weights, s * LANES) for s in range(SEGMENTS)]
        with cgutils.for_range(w.builder, count) as loop:
            patch, error = w.load(patches, loop.index, INDEX), spread(w.builder, w.load(errors, loop.index, FLOAT))
            for factor, start in zip(factors, starts, strict=True):
                w.store(fused(w.builder, error, factor, w.load(start, patch)), start, patch)

    return instruction(write, weights, image, segments, patches, errors, count)


@helper
def convolve_back(
    front: Convolutions, weights: int, spans: np.ndarray, room: np.ndarray, output_errors: int, gradients: int
) -> None:
    """Add the gradients of the group that `convolve` kept in the room."""
    plan = front.plan
    for layer in range(1, len(plan) - 1):
        _turn(plan[layer], weights, address(room, plan[layer, at.TURNED]), np.int64(0))
    for r in range(len(spans)):
        incoming = output_errors + 4 * r * front.outputs
        for layer in range(len(plan) - 2, -1, -1):
            slot = address(room, front.shared + r * front.slot)
            _layer_back(front, layer, address(room, 0), slot, incoming, gradients)
            incoming = address(room, plan[layer, at.ERRORS])
    for layer in range(len(plan) - 1):
        _turn(plan[layer], gradients, address(room, plan[layer, at.COLLECTED]), np.int64(1))


@helper
def _layer_back(front: Convolutions, layer: int, room: int, slot: int, incoming: int, gradients: int) -> None:
    """For one image. The errors that come in lie as the next layer's image does."""
    row, after = front.plan[layer], front.plan[layer + 1]
    filters, width, channels, length = row[at.FILTERS], row[at.WIDTH], row[at.CHANNELS], after[at.LENGTH]
    listed, outgoing = (room + 4 * row[at.PATCHES], room + 4 * row[at.LISTED]), room + 4 * row[at.ERRORS]
    patches, errors = pointer(listed[0], np.int64), pointer(listed[1], np.float32)
    cleared, across = pointer(outgoing, np.float32), row[at.POOL_X] * channels
    for i in range(row[at.BORDERED] if layer else 0):
        cleared[i] = ZERO
    for f in range(filters):
        count, total = 0, ZERO
        for y in range(after[at.HEIGHT]):
            given = pointer(incoming + 4 * ((after[at.INSET] + y * after[at.PITCH]) * filters + f), np.float32)
            line, corner = slot + 4 * (y * length * width + f), y * row[at.POOL_Y] * row[at.PITCH] * channels
            slopes, winners = (
                pointer(line + 4 * row[at.SLOPES], np.float32),
                pointer(line + 4 * row[at.WINNERS], np.int32),
            )
            for x in range(length):
                error = given[x * filters] * slopes[x * width]
                errors[count], patches[count] = error, corner + x * across + winners[x * width]
                count, total = count + (error != ZERO), total + error
        pointer(gradients, np.float32)[row[at.BIASES] + f] += total
        for first in range(0, row[at.SEGMENT_COUNT] if count else 0, SEGMENTS):
            own = room + 4 * (f * row[at.SEGMENT_COUNT] + first) * LANES
            segments = np.intp(front.offsets.ctypes.data) + 8 * (row[at.SEGMENTS_AT] + first)
            _collect(own + 4 * row[at.COLLECTED], slot + 4 * row[at.IMAGE], segments, *listed, count)
            if layer:
                _hand_back(own + 4 * row[at.TURNED], outgoing, segments, *listed, count)


@helper
def _turn(row: np.ndarray, kernel: int, turned: int, back: int) -> None:
    """Copy a layer's weights so that each filter's lie together in segments; or move its gradients `back`."""
    depth, width = row[at.KERNEL_X] * row[at.CHANNELS], row[at.WIDTH]
    for y in range(row[at.KERNEL_Y]):
        for f in range(row[at.FILTERS]):
            strip = pointer(kernel + 4 * (row[at.WEIGHTS] + y * row[at.STRIP] + f), np.float32)
            own = pointer(turned + 4 * (f * row[at.SEGMENT_COUNT] + y * -(-depth // LANES)) * LANES, np.float32)
            for i in range(depth):
                if back:
                    strip[i * width], own[i] = strip[i * width] + own[i], ZERO
                else:
                    own[i] = strip[i * width]
