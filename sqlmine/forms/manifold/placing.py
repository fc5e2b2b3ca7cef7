"""From a row's nearest points to its coordinates."""

import math

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from sqlmine.data.kernels import helper, kernel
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
    for r in range(len(found)):
        _blend(points, found[r], places[r], gaps, system)
        for i, share in enumerate(system[-1]):
            for component in range(len(out)):
                out[component, r] += share * weights[found[r, i], component]


@kernel
def find_blends(points: np.ndarray, found: np.ndarray, gaps: np.ndarray, system: np.ndarray, out: np.ndarray) -> None:
    """For the points themselves."""
    for r in range(len(found)):
        _blend(points, found[r], points[r], gaps, system)
        for i, share in enumerate(system[-1]):
            out[r, i] = share


@helper
def _blend(points: np.ndarray, found: np.ndarray, place: np.ndarray, gaps: np.ndarray, system: np.ndarray) -> None:
    """The shares of some points, summing to 1, that come nearest to a place. They end as the system's last row."""
    k, shares, trace = len(found), system[-1], 0.0
    for i in range(k):
        for axis in range(len(place)):
            gaps[i, axis] = points[found[i], axis] - place[axis]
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
        shares[i] /= total
