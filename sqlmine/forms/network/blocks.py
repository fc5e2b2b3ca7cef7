"""The matrices of a front, which lie end to end in one array of weights."""

import numpy as np

from sqlmine.data.kernels import helper, pointer
from sqlmine.data.machine import padded

GROUP_ROWS = 16  # rows that go through a front together

# The columns of a table of blocks. AT is a place in the weights, and a block's rows are its COLUMNS padded apart.
AT, ROWS, COLUMNS, IS_BIAS = range(4)


def matrices(blocks: np.ndarray, weights: np.ndarray) -> list[np.ndarray]:
    """A writable view of each block."""
    return [weights[at : at + rows * padded(columns)].reshape(rows, -1)[:, :columns] for at, rows, columns, _ in blocks]


@helper
def copy_rows(target: int, target_step: int, source: int, source_step: int, rows: int, count: int) -> None:
    """Copy `count` floats of each row, given addresses and the floats from one row to the next."""
    if target_step == count == source_step:
        rows, count = 1, rows * count
    for r in range(rows):
        out, found = (
            pointer(target + 4 * r * target_step, np.float32),
            pointer(source + 4 * r * source_step, np.float32),
        )
        for i in range(count):
            out[i] = found[i]


@helper
def copy_transposed(target: int, target_step: int, source: int, source_step: int, rows: int, count: int) -> None:
    """Like `copy_rows`, but each row of the source becomes a column."""
    out, found = pointer(target, np.float32), pointer(source, np.float32)
    for i in range(count):
        for r in range(rows):
            out[i * target_step + r] = found[r * source_step + i]
