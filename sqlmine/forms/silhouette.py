"""The silhouette: how much nearer rows are to their own cluster than to the next. It judges models, and chooses k."""

import math

import numpy as np

from sqlmine.data.executor import Executor
from sqlmine.data.kernels import kernel
from sqlmine.forms.cloud import STRETCH, cloud_of, filled, square_distances
from sqlmine.forms.space import Space

_PIECE_ROWS = 256


def silhouette(space: Space, points: np.ndarray, clusters: np.ndarray, executor: Executor) -> float:
    """Of points from `Space.located`. It takes every pair, so the points should be a sample."""
    clusters = np.unique(clusters, return_inverse=True)[1]
    order, sizes = np.argsort(clusters, kind="stable"), np.bincount(clusters)
    if len(sizes) < 2:
        return math.nan
    points = filled(space, points.astype(np.float32).take(order, axis=1))
    cloud, clusters, ends = cloud_of(space, points), clusters[order], np.cumsum(sizes)

    def widths(first: int) -> np.ndarray:
        rows = slice(first, first + _PIECE_ROWS)
        own = np.arange(len(clusters[rows])), clusters[rows]
        sums, room = np.zeros((len(clusters[rows]), len(sizes))), np.empty(STRETCH, np.float32)
        _sum_distances(space, np.ascontiguousarray(points[:, rows].T), cloud, ends, room, sums)
        inside = sums[own] / np.maximum(sizes[own[1]] - 1, 1)
        sums[own] = np.inf
        outside = (sums / sizes).min(axis=1)
        return (sizes[own[1]] > 1) * (outside - inside) / np.maximum(np.maximum(inside, outside), 1e-300)

    return float(np.concatenate(executor.map(widths, range(0, len(clusters), _PIECE_ROWS))).mean())


@kernel
def _sum_distances(
    space: Space, points: np.ndarray, cloud: np.ndarray, ends: np.ndarray, distances: np.ndarray, sums: np.ndarray
) -> None:
    """From each point to each cluster, whose rows stand together in the cloud."""
    for s in range(len(cloud)):
        for p in range(len(points)):
            square_distances(space, points[p], cloud[s], distances)
            for r in range(STRETCH):
                distances[r] = math.sqrt(distances[r])
            start = 0
            for cluster in range(len(ends)):
                total, stop = 0.0, max(0, min(STRETCH, ends[cluster] - s * STRETCH))
                for distance in distances[start:stop]:
                    total += distance
                sums[p, cluster] += total
                start = stop
