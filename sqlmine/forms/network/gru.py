"""A layer of gated recurrent units, and the pass forward through it. For each step x and the state h before it:

reset = sigmoid(x W0 + b0 + h U0), update = sigmoid(x W1 + b1 + h U1), memory = h U2 + b3,
candidate = tanh(x W2 + b2 + reset * memory), and the next state is candidate + update * (h - candidate).
"""

from typing import NamedTuple

import numpy as np

from sqlmine.data.instructions import LANES
from sqlmine.data.kernels import helper, pointer
from sqlmine.data.machine import address, padded
from sqlmine.forms.network.activations import ONE, ZERO, f32, sigmoid
from sqlmine.forms.network.blocks import AT, GROUP_ROWS, copy_rows
from sqlmine.forms.network.channels import COUNT, FIRST, longest
from sqlmine.forms.network.product import ROW_MULTIPLE, add_product, multiply

GATES = 3
FROM_STEP, FROM_STATE, BIAS = range(3)  # gate g's blocks follow 3 * g; the last block of all is b3
# The planes of a step's slot, each with a group's units. The steps' values follow them, with a 1 after each row's.
RESET, UPDATE, CANDIDATE, MEMORY, STATE, VALUES = range(6)


class Gru(NamedTuple):
    blocks: np.ndarray
    channels: int
    outputs: int
    width: int  # outputs, padded
    size: int  # of the weights
    shared: int  # floats of the room before the slots: the state's errors, and each U transposed
    slot: int

    @classmethod
    def of(cls, channels: int, units: int) -> Gru:
        width, blocks, at = padded(units), [], 0
        for _ in range(GATES):  # the biases follow W, so that one product gives the gradients of both
            state = at + padded(channels + 1, ROW_MULTIPLE) * width
            blocks += [
                (at, channels, units, False),
                (state, units, units, False),
                (at + channels * width, 1, units, True),
            ]
            at = state + padded(units, ROW_MULTIPLE) * width
        blocks.append((at, 1, units, True))
        shared, slot = (GROUP_ROWS + GATES * units) * width, GROUP_ROWS * (VALUES * width + channels + 1) + LANES
        return cls(np.array(blocks, np.int64), channels, units, width, at + ROW_MULTIPLE * width, shared, slot)

    def room(self, kept_positions: int = 0) -> int:
        """The floats that scoring works in, or training, which keeps each step for the pass back."""
        return self.shared + self.slot * (kept_positions + 2)

    def work(self, positions: float) -> float:
        """Multiplications for each row."""
        return positions * GATES * (self.channels + self.outputs + LANES) * self.width


@helper
def recur(
    front: Gru, weights: int, values: int, spans: np.ndarray, room: np.ndarray, keep: bool, out: int, step: int
) -> None:
    """Write the last state of each of a group's sequences, `step` floats apart. All run as long as the longest."""
    blocks, channels, units, width = front.blocks, front.channels, front.outputs, front.width
    plane, rows, one, steps = GROUP_ROWS * width, np.int64(GROUP_ROWS), np.int64(1), longest(spans)
    slot = address(room, front.shared)
    for i in range(plane):
        room[front.shared + STATE * plane + i] = ZERO
    for t in range(steps + 1):
        state, given = slot + 4 * STATE * plane, slot + 4 * VALUES * plane
        x, found = pointer(given, np.float32), pointer(values, np.float32)
        for r in range(GROUP_ROWS):
            count = spans[r, COUNT] if r < len(spans) else -1
            if t == count:
                copy_rows(out + 4 * r * step, step, state + 4 * r * width, width, one, units)
            for c in range(channels):
                x[r * (channels + 1) + c] = found[spans[r, FIRST] + t * channels + c] if t < count else ZERO
            x[r * (channels + 1) + channels] = ONE
        if t == steps:
            break

        for gate in range(GATES):
            sums, biases = slot + 4 * gate * plane, weights + 4 * blocks[3 * gate + BIAS, AT]
            w, u = weights + 4 * blocks[3 * gate + FROM_STEP, AT], weights + 4 * blocks[3 * gate + FROM_STATE, AT]
            multiply(given, rows, channels + 1, one, channels, w, width, biases, sums)
            if gate == CANDIDATE:
                multiply(state, rows, width, one, units, u, width, weights + 4 * blocks[-1, AT], sums + 4 * plane)
            else:
                add_product(state, rows, width, one, units, u, width, sums)
        here = pointer(slot, np.float32)
        slot = address(room, front.shared + (t + 1 if keep else (t + 1) % 2) * front.slot)
        for i in range(2 * plane):
            here[i] = sigmoid(here[i])
        for i in range(plane):
            total = here[CANDIDATE * plane + i] + here[i] * here[MEMORY * plane + i]
            here[CANDIDATE * plane + i] = f32(2) * sigmoid(f32(2) * total) - ONE
        following = pointer(slot + 4 * STATE * plane, np.float32)
        for i in range(plane):
            candidate = here[CANDIDATE * plane + i]
            following[i] = candidate + here[UPDATE * plane + i] * (here[STATE * plane + i] - candidate)
