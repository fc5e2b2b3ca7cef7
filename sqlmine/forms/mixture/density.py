"""The components' densities at points from `Space.located`. What a point does not know is integrated out."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sqlmine.data.kernels import helper, kernel
from sqlmine.forms.cholesky import factorize, substitute
from sqlmine.forms.linear.vectors import TILE_ROWS, new_tile
from sqlmine.forms.space import Space

_PIECE_ROWS, _PIECE_CELLS = 8192, 1 << 20
_LOG_ROOT = math.log(2 * math.pi) / 2


class Components(NamedTuple):
    log_peaks: np.ndarray  # the log of each weight times the density of the numbers at their mean
    means: np.ndarray  # [components, numbers]
    roots: np.ndarray  # [components, numbers, numbers], lower triangular: root.T @ root is the precision
    precisions: np.ndarray
    log_shares: np.ndarray  # [components, levels]

    @classmethod
    def of(
        cls, weights: np.ndarray, means: np.ndarray, covariances: np.ndarray, value_shares: np.ndarray
    ) -> Components:
        """Raises LinAlgError unless the covariances are positive definite."""
        roots = np.tril(np.linalg.inv(np.linalg.cholesky(covariances)))
        log_peaks = np.log(weights) + (np.log(np.einsum("kjj->kj", roots)) - _LOG_ROOT).sum(axis=1)
        precisions = np.einsum("kij,kil->kjl", roots, roots)
        return cls._make(map(np.ascontiguousarray, (log_peaks, means, roots, precisions, np.log(value_shares))))


class Room(NamedTuple):
    gaps: np.ndarray  # a tile: from a component's mean, completed
    sums: np.ndarray
    lacking: np.ndarray  # the numbers that a point does not know
    factor: np.ndarray  # the Cholesky factor of their precision
    solution: np.ndarray

    @classmethod
    def of(cls, numbers: int) -> Room:
        tile, square = new_tile(numbers), np.empty((numbers, numbers))
        return cls(tile, np.empty(TILE_ROWS), np.empty(numbers, np.int64), square, np.empty(numbers))


def slices(rows: int, components: int) -> Iterator[slice]:
    """Pieces of some rows, short enough to hold a number for each component."""
    step = max(TILE_ROWS, min(_PIECE_ROWS, _PIECE_CELLS // components))
    return (slice(first, first + step) for first in range(0, rows, step))


def value_shares(space: Space, sizes: tuple[int, ...], shares: np.ndarray) -> np.ndarray:
    """The share of one value at each level: the values that are pooled in a category's last level split its share."""
    values = np.ones(len(space.heights))
    values[space.starts[1:] - 1] = np.maximum(1, np.array(sizes, np.int64) - np.diff(space.starts) + 1)
    return shares / values


@helper
def complete(precision: np.ndarray, gaps: np.ndarray, room: Room) -> int:
    """Put in the place of each unknown gap what the known ones predict. Returns how many were unknown."""
    count, lacking, factor = 0, room.lacking, room.factor
    for j in range(len(gaps)):
        if math.isnan(gaps[j]):
            lacking[count], gaps[j] = j, 0.0
            count += 1
    for a in range(count):
        row, pull = precision[lacking[a]], 0.0
        for j in range(len(gaps)):
            pull -= row[j] * gaps[j]
        room.solution[a] = pull
        for b in range(a + 1):
            factor[a, b] = row[lacking[b]]
    factorize(factor, count, 1e-12)
    substitute(factor, count, room.solution)
    for a in range(count):
        gaps[lacking[a]] = room.solution[a]
    return count


def log_densities(components: Components, points: np.ndarray) -> np.ndarray:
    """[components, rows]: the log of each component's weight times its density."""
    logs = np.empty((len(components.means), points.shape[1]))
    _log_densities(components, points, Room.of(components.means.shape[1]), logs)
    return logs


def completed_gaps(components: Components, points: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """[rows, numbers]: from the mean of a component for each row."""
    numbers = components.means.shape[1]
    gaps = np.ascontiguousarray(points[:numbers].T - components.means[chosen])
    _complete_rows(components.precisions, chosen, gaps, Room.of(numbers))
    return gaps


@kernel
def _complete_rows(precisions: np.ndarray, chosen: np.ndarray, gaps: np.ndarray, room: Room) -> None:
    for r in range(len(gaps)):
        complete(precisions[chosen[r]], gaps[r], room)


@kernel
def _log_densities(components: Components, points: np.ndarray, room: Room, logs: np.ndarray) -> None:
    numbers, gaps, sums = len(room.gaps), room.gaps, room.sums
    for first in range(0, logs.shape[1], TILE_ROWS):
        rows = min(TILE_ROWS, logs.shape[1] - first)
        for k in range(len(logs)):
            out = logs[k][first:]
            for r in range(rows):
                out[r], sums[r] = components.log_peaks[k], 0.0
            for j in range(numbers):
                values, gap, mean = points[j][first:], gaps[j], components.means[k, j]
                for r in range(rows):
                    gap[r] = values[r] - mean
                    sums[r] += values[r]
            for r in range(rows):
                for a in range(complete(components.precisions[k], gaps[:, r], room) if math.isnan(sums[r]) else 0):
                    out[r] += _LOG_ROOT - math.log(room.factor[a, a])
            for i in range(numbers):
                for r in range(rows):
                    sums[r] = 0.0
                root, fours = components.roots[k, i], min((i + 4) // 4, numbers // 4) * 4
                for j in range(0, fours, 4):  # four at a time spare three quarters of the writing
                    p, q, s, t = root[j], root[j + 1], root[j + 2], root[j + 3]
                    for r in range(rows if p or q or s or t else 0):  # a diagonal covariance has mostly zeros
                        sums[r] += (p * gaps[j, r] + q * gaps[j + 1, r]) + (s * gaps[j + 2, r] + t * gaps[j + 3, r])
                for j in range(fours, i + 1):
                    gap, entry = gaps[j], root[j]
                    for r in range(rows):
                        sums[r] += entry * gap[r]
                for r in range(rows):
                    out[r] -= sums[r] * sums[r] / 2
            for j in range(numbers, len(points)):
                for r in range(rows):
                    level = points[j, first + r]
                    if not math.isnan(level):
                        out[r] += components.log_shares[k, int(level)]


def log_total(logs: np.ndarray) -> np.ndarray:
    """The log of the sum over the components."""
    highest = logs.max(axis=0)
    return highest + np.log(np.exp(logs - highest).sum(axis=0))
