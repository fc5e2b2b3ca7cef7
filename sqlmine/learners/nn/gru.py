"""The pass back through the steps of a GRU."""

import numpy as np

from sqlmine.data.kernels import helper, pointer
from sqlmine.data.machine import address
from sqlmine.forms.network.activations import ONE, ZERO, f32
from sqlmine.forms.network.blocks import AT, GROUP_ROWS, copy_rows, copy_transposed
from sqlmine.forms.network.channels import COUNT, longest
from sqlmine.forms.network.gru import CANDIDATE, FROM_STATE, FROM_STEP, GATES, MEMORY, STATE, UPDATE, VALUES, Gru
from sqlmine.forms.network.product import add_product

_FAINT, _LOUD = f32(1e-18), f32(1e3)  # over many steps an error may turn subnormal, which is slow, or overflow


@helper
def recur_back(
    front: Gru, weights: int, spans: np.ndarray, room: np.ndarray, output_errors: int, gradients: int
) -> None:
    """Add the gradients of the group that `recur` kept in the room. A row has no errors after its own last step."""
    blocks, channels, units, width = front.blocks, front.channels, front.outputs, front.width
    plane, rows, one = GROUP_ROWS * width, np.int64(GROUP_ROWS), np.int64(1)
    carried, transposed = address(room, 0), address(room, plane)
    errors = pointer(carried, np.float32)
    for i in range(plane):
        errors[i] = ZERO
    for gate in range(GATES):
        u = weights + 4 * blocks[3 * gate + FROM_STATE, AT]
        copy_transposed(transposed + 4 * gate * units * width, width, u, width, units, units)

    for t in range(longest(spans) - 1, -1, -1):
        for r in range(len(spans)):
            if spans[r, COUNT] == t + 1:
                copy_rows(carried + 4 * r * width, width, output_errors + 4 * r * units, units, one, units)
        slot = address(room, front.shared + t * front.slot)
        here = pointer(slot, np.float32)
        for i in range(plane):  # each plane's units give way to its errors
            reset, update, candidate = here[i], here[UPDATE * plane + i], here[CANDIDATE * plane + i]
            error = ZERO if abs(errors[i]) < _FAINT else min(_LOUD, max(-_LOUD, errors[i]))
            inner = error * (ONE - update) * (ONE - candidate * candidate)
            here[i] = inner * here[MEMORY * plane + i] * reset * (ONE - reset)
            here[UPDATE * plane + i] = error * (here[STATE * plane + i] - candidate) * update * (ONE - update)
            here[CANDIDATE * plane + i], here[MEMORY * plane + i], errors[i] = inner, inner * reset, error * update

        state, given = slot + 4 * STATE * plane, slot + 4 * VALUES * plane
        for gate in range(GATES):
            sums = slot + 4 * gate * plane
            w, u = gradients + 4 * blocks[3 * gate + FROM_STEP, AT], gradients + 4 * blocks[3 * gate + FROM_STATE, AT]
            add_product(given, channels + 1, one, channels + 1, rows, sums, width, w)
            if gate == CANDIDATE:
                sums, ones = slot + 4 * MEMORY * plane, given + 4 * channels
                add_product(ones, one, one, channels + 1, rows, sums, width, gradients + 4 * blocks[-1, AT])
            add_product(state, units, one, width, rows, sums, width, u)
            add_product(sums, rows, width, one, units, transposed + 4 * gate * units * width, width, carried)
