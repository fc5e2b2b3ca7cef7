"""The compiled pass from rows to a kernel machine's outputs."""

import math
from typing import NamedTuple

import numpy as np

from sqlmine.data.kernels import helper, kernel
from sqlmine.data.teamwork import await_baton, pass_baton
from sqlmine.forms.axes import TILE_ROWS, Sparse, combine, fill_tile
from sqlmine.forms.exponential import exp_minus
from sqlmine.forms.kernel.tables import KERNELS
from sqlmine.forms.space import Space

AS_THEY_ARE, DIVIDED, COUPLED, COUNTED = range(4)  # how outputs become scores
WORK_ROWS = 5

_POLY, _RBF = KERNELS.index("poly"), KERNELS.index("rbf")
_LARGEST_BASE = 1e25  # whose highest power stays finite
_FAINTEST = 600.0  # minus the log of a kernel that is about to underflow


class Machine(NamedTuple):
    kernel: int
    gamma: float
    degree: int
    coef0: float
    points: Sparse  # [points, axes]
    squares: np.ndarray  # of each point's length
    weights: Sparse  # [points, outputs]
    lines: np.ndarray  # [outputs, 3]: bias, slope and intercept
    pooling: int


@kernel
def score_rows(
    space: Space,
    machine: Machine,
    numbers: np.ndarray,
    codes: np.ndarray,
    tile: np.ndarray,
    sums: np.ndarray,
    work: np.ndarray,
    scores: np.ndarray,
    baton: np.ndarray,
) -> None:
    pass_baton(baton)
    lengths, shifts, nearest = work[0], work[1], work[2]
    for first in range(0, scores.shape[1], TILE_ROWS):
        rows = min(TILE_ROWS, scores.shape[1] - first)
        fill_tile(space, numbers, codes, first, rows, tile)
        for r in range(rows):
            lengths[r] = shifts[r] = 0.0
        for axis in range(len(tile) if machine.kernel == _RBF else 0):
            for r in range(rows):
                lengths[r] += tile[axis, r] * tile[axis, r]
        for _ in range(2):  # a ratio of kernels that all underflow is taken again, relative to the nearest point's
            _add_up(machine, tile, rows, work, sums)
            faint = False
            for r in range(rows if machine.pooling == DIVIDED else 0):
                if nearest[r] > _FAINTEST:
                    shifts[r], faint = nearest[r], True
            if not faint:
                break
        _pool(machine, sums, rows, first, scores)
    await_baton(baton)


@helper
def _add_up(machine: Machine, tile: np.ndarray, rows: int, work: np.ndarray, sums: np.ndarray) -> None:
    lengths, shifts, nearest, values, bases = work[0], work[1], work[2], work[3], work[4]
    weights, gamma, coef0 = machine.weights, machine.gamma, machine.coef0
    for output in range(len(sums)):
        for r in range(rows):
            sums[output, r] = machine.lines[output, 0]
    for r in range(rows):
        nearest[r] = math.inf
    for point in range(len(machine.squares)):
        combine(machine.points, point, 0.0, tile, rows, values)
        if machine.kernel == _RBF:
            square = machine.squares[point]
            for r in range(rows):
                gap = gamma * (lengths[r] + square - 2 * values[r])
                nearest[r] = gap if gap < nearest[r] else nearest[r]
                values[r] = gap - shifts[r] if gap > shifts[r] else 0.0
            for r in range(rows):
                values[r] = exp_minus(values[r])
        elif machine.kernel == _POLY:
            for r in range(rows):
                values[r] = bases[r] = min(_LARGEST_BASE, max(-_LARGEST_BASE, gamma * values[r] + coef0))
            for _ in range(machine.degree - 1):
                for r in range(rows):
                    values[r] *= bases[r]
        for at in range(weights.starts[point], weights.starts[point + 1]):
            out, weight = sums[weights.columns[at]], weights.values[at]
            for r in range(rows):
                out[r] += weight * values[r]


@helper
def _pool(machine: Machine, sums: np.ndarray, rows: int, first: int, scores: np.ndarray) -> None:
    duelling = machine.pooling == COUPLED or machine.pooling == COUNTED
    for output in range(len(sums) if duelling else len(scores)):
        out, total, slope, intercept = sums[output], sums[-1], machine.lines[output, 1], machine.lines[output, 2]
        for r in range(rows if machine.pooling == DIVIDED else 0):
            out[r] /= total[r]
        for r in range(rows):
            out[r] = slope * out[r] + intercept
    for score in range(len(scores)):
        out = scores[score][first:]
        if duelling:
            _settle(sums, score, len(scores), machine.pooling == COUNTED, rows, out)
        else:
            for r in range(rows):
                out[r] = sums[score, r]


@helper
def _settle(duels: np.ndarray, own: int, classes: int, counted: bool, rows: int, out: np.ndarray) -> None:
    """A class's wins, or the log of 1 / (1 + each other's odds against it): its probability, if the duels agree."""
    for r in range(rows):
        out[r] = 0.0
    for other in range(classes):
        low, high = min(own, other), max(own, other)
        if low < high:
            duel = duels[low * (2 * classes - low - 3) // 2 + high - 1]
            for r in range(rows):
                odds = exp_minus(abs(duel[r]))
                won = (duel[r] > 0) == (own == low)
                out[r] += 1.0 * won if counted else odds if won else 1 / odds
    for r in range(0 if counted else rows):
        out[r] = -math.log1p(out[r])
