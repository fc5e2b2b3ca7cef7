"""From a row's nearest points to its coordinates."""

import math

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from sqlmine.data.kernels import kernel
from sqlmine.forms import cholesky
from sqlmine.forms.axes import Sparse
from sqlmine.forms.linear.vectors import TILE_ROWS, dot

RIDGE = 1e-3  # of the neighbours' summed squared distances: more neighbours than axes would have no one best blend


def path_lengths(links: Sparse, starts: np.ndarray, width: int) -> np.ndarray:
    """[starts, width]: of the shortest path to each point, and then zeros."""
    size, lengths = len(links.starts) - 1, np.zeros((len(starts), width))
    matrix = csr_array((links.values, links.columns, links.starts.astype(np.int32)), (size, size))
    lengths[:, :size] = dijkstra(matrix, indices=starts)
    return lengths


@kernel
def weigh_paths(
    paths: np.ndarray, weights: np.ndarray, found: np.ndarray, squares: np.ndarray, own: np.ndarray, out: np.ndarray
) -> None:
    """A row's path to a point goes through the best of its neighbours."""
    for r in range(len(found)):
        for p in range(len(own)):
            own[p] = math.inf
        for i in range(found.shape[1]):
            onward, step = paths[found[r, i]], math.sqrt(squares[r, i])
            for p in range(len(own)):
                own[p] = onward[p] + step if onward[p] + step < own[p] else own[p]
        for p in range(len(own)):
            own[p] *= own[p]
        for component in range(len(out)):
            for first in range(0, len(own), TILE_ROWS):
                out[component, r] += dot(own[first:], weights[component][first:])


@kernel
def blend_neighbours(
    points: np.ndarray,
    weights: np.ndarray,
    places: np.ndarray,
    found: np.ndarray,
    gaps: np.ndarray,
    system: np.ndarray,
    out: np.ndarray,
) -> None:
    k, shares = found.shape[1], system[-1]
    for r in range(len(found)):
        trace = 0.0
        for i in range(k):
            for axis in range(places.shape[1]):
                gaps[i, axis] = points[found[r, i], axis] - places[r, axis]
            for j in range(i + 1):
                system[i, j] = cholesky.dot(gaps[i], gaps[j])
            trace += system[i, i]
        for i in range(k):
            system[i, i], shares[i] = system[i, i] + RIDGE * (trace if trace > 0 else 1.0), 1.0
        cholesky.factorize(system, k, 0.0)
        cholesky.substitute(system, k, shares)
        total = 0.0
        for i in range(k):
            total += shares[i]
        for i in range(k):
            for component in range(len(out)):
                out[component, r] += shares[i] / total * weights[found[r, i], component]
