"""The pass back through pooling and convolutions."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from sqlmine.data.kernels import helper, pointer
from sqlmine.forms.network import convolution as at
from sqlmine.forms.network.blocks import copy_rows, copy_transposed
from sqlmine.forms.network.convolution import RUN, Convolutions, correlate
from sqlmine.forms.network.product import LANES, VECTOR, add_product, add_row, address, spread


@intrinsic
def _route(_: Any, target: Any, errors: Any, winners: Any, place: Any) -> Any:
    """Of a vector of errors, hand a place in the window those of the lanes that it won."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        target, errors, winners = (builder.inttoptr(each, VECTOR.as_pointer()) for each in arguments[:3])
        place = spread(builder, builder.sitofp(arguments[3], ir.FloatType()))
        won = builder.fcmp_ordered("==", builder.load(winners, align=4), place)
        builder.store(builder.select(won, builder.load(errors, align=4), VECTOR(None)), target, align=4)

    return types.void(*[types.intp] * 4), emit


@helper
def convolve_back(
    front: Convolutions, weights: int, spans: np.ndarray, room: np.ndarray, output_errors: int, gradients: int
) -> None:
    """Add the gradients of the group that `convolve` kept in the room."""
    plan = front.plan
    for layer in range(1, len(plan) - 1):  # errors flow back through each kernel turned by half a circle
        row, before = plan[layer], plan[layer - 1, at.WIDTH]
        channels, width, cells = row[at.CHANNELS], row[at.WIDTH], row[at.KERNEL_Y] * row[at.KERNEL_X]
        for cell in range(cells):
            y, x = divmod(cell, row[at.KERNEL_X])
            source = weights + 4 * (row[at.WEIGHTS] + y * row[at.STRIP] + x * channels * width)
            flipped = address(room, row[at.FLIPPED] + (cells - 1 - cell) * width * before)
            copy_transposed(flipped, before, source, width, channels, width)

    for r in range(len(spans)):
        slot, row, after = front.shared + r * front.slot, plan[-2], plan[-1]
        given, filters = output_errors + 4 * r * front.outputs, row[at.FILTERS]
        copy_rows(address(room, row[at.INCOMING]), row[at.WIDTH], given, filters, front.outputs // filters, filters)
        for layer in range(len(plan) - 2, -1, -1):
            row, after = plan[layer], plan[layer + 1]
            width, pitch, channels, line = (
                row[at.WIDTH],
                row[at.PITCH],
                row[at.CHANNELS],
                after[at.LENGTH] * row[at.WIDTH],
            )
            incoming, incoming_line = address(room, row[at.INCOMING]), after[at.PITCH] * width
            for y in range(after[at.HEIGHT]):
                pooled = incoming + 4 * y * incoming_line
                errors = pointer(pooled, np.float32)
                slopes = pointer(address(room, slot + row[at.SLOPES] + y * line), np.float32)
                for i in range(line):
                    errors[i] *= slopes[i]
                for x in range(after[at.LENGTH]):
                    add_row(gradients + 4 * row[at.BIASES], pooled + 4 * x * width, width)

            bordered, winners = address(room, row[at.ERRORS]), address(room, slot + row[at.WINNERS])
            inside = bordered + 4 * (row[at.KERNEL_Y] // 2 * pitch + row[at.KERNEL_X] // 2) * width
            pool_y, pool_x, length = row[at.POOL_Y], row[at.POOL_X], row[at.LENGTH]
            for y in range(row[at.HEIGHT]):
                pooled, won = incoming + 4 * (y // pool_y) * incoming_line, winners + 4 * (y // pool_y) * line
                for across in range(pool_x):
                    place, target = y % pool_y * pool_x + across, inside + 4 * (y * pitch + across) * width
                    for lane in range(0, 4 * width, 4 * LANES):
                        offset = lane
                        for x in range(0, length - across, pool_x):
                            _route(target + 4 * x * width + lane, pooled + offset, won + offset, place)
                            offset += 4 * width

            positions, image = row[at.HEIGHT] * pitch, address(room, slot + row[at.IMAGE])
            for first in range(0, positions, RUN):
                count, sums = min(RUN, positions - first), inside + 4 * first * width
                for y in range(row[at.KERNEL_Y]):
                    runs, strip = image + 4 * (first + y * pitch) * channels, row[at.WEIGHTS] + y * row[at.STRIP]
                    rows = row[at.KERNEL_X] * channels
                    add_product(runs, rows, np.int64(1), channels, count, sums, width, gradients + 4 * strip)
            if layer:
                before, flipped = plan[layer - 1], address(room, row[at.FLIPPED])
                strip, out = row[at.KERNEL_X] * width * before[at.WIDTH], address(room, before[at.INCOMING])
                correlate(row, bordered, width, flipped, strip, before[at.WIDTH], address(room, row[at.ZEROS]), out)
