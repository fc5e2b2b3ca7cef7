"""Rows held in a space, and the distances from one point to many of them."""

import math

import numpy as np

from sqlmine.data.kernels import helper
from sqlmine.forms.space import Space

STRETCH = 512  # rows of a cloud that are met together, within the processor's cache


def filled(space: Space, points: np.ndarray) -> np.ndarray:
    """Points from `Space.located`, with the mean in place of each unknown number."""
    numbers = points[: space.numbers]
    means = space.means.astype(points.dtype)[:, None]
    return np.vstack([np.where(np.isnan(numbers), means, numbers), points[space.numbers :]])


def levels_of(coordinates: np.ndarray) -> np.ndarray:
    """The categories' part of some points, as integers that are -1 where unknown."""
    return np.nan_to_num(coordinates, nan=-1).astype(np.int64)


def cloud_of(space: Space, points: np.ndarray) -> np.ndarray:
    """[stretches, numbers + 2 * categories, STRETCH]: the filled points, then the squared height of each level."""
    levels = levels_of(points[space.numbers :])
    rows = np.zeros((len(points) + len(levels), -(-points.shape[1] // STRETCH) * STRETCH), points.dtype)
    rows[: len(points), : points.shape[1]] = filled(space, points)
    rows[len(points) :, : points.shape[1]] = np.append(space.heights**2, 0)[levels]
    return np.ascontiguousarray(rows.reshape(len(rows), -1, STRETCH).transpose(1, 0, 2))


@helper
def square_distances(space: Space, point: np.ndarray, stretch: np.ndarray, squares: np.ndarray) -> None:
    """From a point to the rows of one stretch of a cloud. What the point does not know is left out."""
    numbers, categories = len(space.origins), len(space.starts) - 1
    for r in range(STRETCH):
        squares[r] = 0
    j = 0
    while j < numbers:
        if j + 4 <= numbers and not math.isnan(point[j] + point[j + 1] + point[j + 2] + point[j + 3]):
            a, b, c, d = point[j], point[j + 1], point[j + 2], point[j + 3]
            for r in range(STRETCH):  # four at a time spare three quarters of the writing
                p, q, s, t = stretch[j, r] - a, stretch[j + 1, r] - b, stretch[j + 2, r] - c, stretch[j + 3, r] - d
                squares[r] += (p * p + q * q) + (s * s + t * t)
            j += 4
            continue
        a = point[j]
        if not math.isnan(a):
            for r in range(STRETCH):
                squares[r] += (stretch[j, r] - a) * (stretch[j, r] - a)
        j += 1
    for j in range(numbers, numbers + categories):
        level = point[j]
        if not math.isnan(level):
            own = space.heights[int(level)] ** 2
            for r in range(STRETCH):
                squares[r] += 0.0 if stretch[j, r] == level else own + stretch[j + categories, r]
