"""Spectral clustering: K-Means on the slowest modes of the graph that joins each row to its neighbours."""

import math

import numpy as np
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.sparse import csr_array
from scipy.sparse.csgraph import laplacian
from scipy.spatial.distance import squareform
from sklearn.cluster import k_means
from threadpoolctl import threadpool_limits

from sqlmine.data.dataset import Dataset
from sqlmine.errors import SqlmineError
from sqlmine.learners.base import Fit
from sqlmine.learners.clusters.graphs import distinct, nearest, pieces_of, shortest_links
from sqlmine.learners.clusters.sampled import Sampled
from sqlmine.learners.library import one_blas_thread, quiet, seed_of
from sqlmine.learners.modes import lowest_modes

MAX_ROWS, MAX_MODES = 5000, 200

_MORE_MODES = 10  # than the graph has pieces, to choose k among
_SHIFT = 1e-5
_FLOOR = 0.02  # of the median eigenvalue: below it, eigenvalues all mean "as good as apart"


@one_blas_thread()
def fit_spectral(
    data: Dataset, k: int | None = None, neighbours: int | None = None, starts: int = 10, standardize: bool = True
) -> Fit:
    sampled = Sampled.of(data, "spectral", lambda _: MAX_ROWS, standardize)
    points, which = distinct(sampled.rows.places)
    if k and sampled.checked(k) > MAX_MODES:
        raise SqlmineError(f"k is {k}, and the limit of spectral is {MAX_MODES} clusters. Use fewer.")
    if neighbours is None:
        neighbours = max(2, min(round(1.6 * math.log(len(points))), len(points) // 2))
        sampled.notes.append(f"It chose neighbours := {neighbours}, for {len(points):,} distinct rows.")
    graph = nearest(points, points, neighbours, data.executor)
    links = graph.matrix(np.full(graph.found.shape, 0.5))
    links += links.T
    pieces = pieces_of(links)
    count = int(pieces.max()) + 1

    def cut(k: int, modes: np.ndarray | None = None) -> np.ndarray:
        if k < count:
            gaps = shortest_links(points, pieces, data.executor)[2]
            return cut_tree(linkage(squareform(gaps, checks=False), "single"), k)[pieces, 0]
        if k == count or k >= len(points):
            return pieces if k == count else np.arange(len(points))
        modes = _modes(data, links, k) if modes is None else modes[:, :k]
        with quiet(), threadpool_limits(1, "openmp"):  # on a busy machine, its threads would spin for each other
            return k_means(modes, k, n_init=starts, random_state=seed_of(data))[1]

    modes, tried = None, min(count + _MORE_MODES, len(points) // 3)
    if k is None and tried > MAX_MODES:
        sampled.notes.append(f"It chose k := {(k := count)}, the number of pieces in the graph of neighbours.")
    elif k is None and tried > max(2, count):
        k = _widest_gap(sampled, links, modes := _modes(data, links, tried), count)
    elif k is None:  # too few points for their eigenvalues to tell
        k = sampled.clearest(lambda k: cut(k)[which])
    if k < count:
        sampled.notes.append(f"The graph of neighbours has {count} pieces, so the nearest were joined to leave {k}.")
    sampled.notes.append("A new row joins the cluster of its nearest training row.")
    return sampled.by_nearest(points, cut(k, modes), neighbours=neighbours)


def _modes(data: Dataset, links: csr_array, count: int) -> np.ndarray:
    data.executor.report(0.0, "finding the graph's modes")
    matrix, roots = laplacian(links, normed=True, return_diag=True)
    return lowest_modes(matrix, count, _SHIFT, data.seed)[1] / roots[:, None]


def _widest_gap(sampled: Sampled, links: csr_array, modes: np.ndarray, pieces: int) -> int:
    """The k after which the eigenvalues of the graph's Laplacian rise most steeply."""
    between = links.sum(axis=1) - 1  # each row is its own neighbour
    values = np.maximum(1 - ((links @ modes - modes) * modes).sum(axis=0) / (between @ modes**2), 0)
    sampled.log += [(step, "eigenvalue", value) for step, value in enumerate(values, 1)]
    least, rises = max(2, pieces), np.diff(np.log(values + _FLOOR * np.median(values[pieces:]) + 1e-12))
    k = least + int(rises[least - 1 :].argmax())
    sampled.notes.append(f"It chose k := {k}, where the graph's eigenvalues jump. training_log has them.")
    return k
