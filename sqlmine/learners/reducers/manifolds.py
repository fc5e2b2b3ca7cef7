"""Reducers that unroll the graph of each row's neighbours: Isomap and locally linear embedding."""

import math
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, eye_array

from sqlmine.data.dataset import Dataset
from sqlmine.errors import SqlmineError
from sqlmine.forms.axes import Sparse
from sqlmine.forms.knn.index import leaf_order
from sqlmine.forms.manifold.form import Manifold
from sqlmine.forms.manifold.placing import find_blends, path_lengths
from sqlmine.forms.manifold.tables import MAX_NEIGHBOURS, MAX_POINTS
from sqlmine.forms.space import Space
from sqlmine.learners.base import Fit
from sqlmine.learners.clusters.graphs import Graph, distinct, nearest, pieces_of, shortest_links
from sqlmine.learners.clusters.sampled import unweighted_rows
from sqlmine.learners.library import one_blas_thread
from sqlmine.learners.modes import lowest_modes
from sqlmine.learners.reducers.counting import FEWEST, checked_count, reduced, upright
from sqlmine.learners.reducers.curved import MOST_CHOSEN, Spectrum, described, within_limits

_GENEROSITY = {
    "isomap": 1.0,
    "lle": 1.4,
}  # neighbours for each log of the rows: one short cut spoils all of Isomap's paths
_WIDENINGS = (1, 1.5, 2, 3)  # of the usual number of neighbours, to join the graph up
_PIECE_ROWS = 256
_SHIFT = 1e-11  # just above the rounding of an eigenvalue of 0


class _Neighbourhoods(NamedTuple):
    space: Space
    points: np.ndarray  # the distinct rows
    graph: Graph  # without the points themselves
    notes: list[str]

    @classmethod
    def of(cls, data: Dataset, method: str, neighbours: int | None, least: int, standardize: bool) -> _Neighbourhoods:
        notes: list[str] = []
        rows = unweighted_rows(data, method, lambda _: MAX_POINTS, notes, standardize)
        points = distinct(rows.places)[0]
        if len(points) <= (needed := neighbours or 2):
            raise SqlmineError(f"{needed} neighbours take more than the {len(points)} distinct rows that there are.")
        points, usual = points[leaf_order(points)], max(least, 2, round(_GENEROSITY[method] * math.log(len(points))))
        counts = [neighbours] if neighbours else [round(usual * factor) for factor in _WIDENINGS]
        found, distances = nearest(points, points, counts[-1] + 1, data.executor)
        graphs = [Graph(found[:, 1 : count + 1], distances[:, 1 : count + 1]) for count in counts]
        graph = next((each for each in graphs if not _pieces(each).any()), graphs[0])
        if neighbours is None:
            notes.append(f"It chose neighbours := {graph.found.shape[1]}, for {len(points):,} distinct rows.")
        return cls(rows.space, points, graph, notes)

    @property
    def dimension(self) -> float:
        """Levina and Bickel's estimate, from how fast the distance grows from one neighbour to the next."""
        distances = np.maximum(self.graph.distances, 1e-300)
        return float(1 / max(np.log(distances[:, -1:] / distances[:, :-1]).mean(), 1 / self.space.axes))

    def chosen_count(self, most: int) -> int:
        count = min(max(FEWEST, round(self.dimension)), MOST_CHOSEN, most)
        self.notes.append(f"It chose components := {count}. The rows spread in about {self.dimension:.1f} dimensions.")
        return count


def fit_isomap(
    data: Dataset, components: int | None = None, neighbours: int | None = None, standardize: bool = True
) -> Fit:
    near = space, points, graph, notes = _Neighbourhoods.of(data, "isomap", neighbours, 0, standardize)
    count, size = (
        within_limits(components, len(points)) or max(FEWEST, min(round(near.dimension), MOST_CHOSEN)),
        len(points),
    )
    matrix = graph.matrix(graph.distances)
    if (pieces := _pieces(graph)).any():
        notes.append(f"The graph of neighbours has {pieces.max() + 1} pieces, so each two got their shortest link.")
        starts, ends, lengths = (
            each[np.tril_indices(len(each), -1)] for each in shortest_links(points, pieces, data.executor)
        )
        matrix += csr_array((lengths, (starts, ends)), matrix.shape)
    matrix = matrix.maximum(matrix.T)
    links, kernels = (
        Sparse(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data),
        np.empty((size, size)),
    )
    for starts in np.array_split(np.arange(size), -(-size // _PIECE_ROWS)):
        data.executor.report(starts[0] / size / 2, "finding paths")
        kernels[starts] = -0.5 * path_lengths(links, starts, size) ** 2
    spectrum = Spectrum.of(data, kernels, count)
    weights, biases, coordinates, shares = spectrum.first(
        components or near.chosen_count(min(len(spectrum.shares), space.axes))
    )
    found, k = described(data, space, points, coordinates, shares), graph.found.shape[1]
    return reduced(Manifold(found, "isomap", space, points, k, -0.5 * weights, biases, links), notes, neighbours=k)


@one_blas_thread()
def fit_lle(
    data: Dataset, components: int | None = None, neighbours: int | None = None, standardize: bool = True
) -> Fit:
    least = min(components or 0, MAX_NEIGHBOURS // 3 - 1) + 1
    near = space, points, graph, notes = _Neighbourhoods.of(data, "lle", neighbours, least, standardize)
    most = min(space.axes, (k := graph.found.shape[1]) - 1)
    count = checked_count(
        components or near.chosen_count(most), most, f"{k} neighbours on {space.axes} axes give {most}"
    )
    if (pieces := _pieces(graph)).any():
        notes.append(
            f"The graph of neighbours has {pieces.max() + 1} pieces, so the components may only tell which piece a row "
            "is in. Raise neighbours, or use method := 'isomap'."
        )
    data.executor.report(0.0, "finding components")
    misses = eye_array(len(points)) - graph.matrix(_blends(points, graph.found))
    errors, modes = lowest_modes(misses.T @ misses, count + 1, _SHIFT, data.seed)  # the first mode is constant
    embedding, unlinked = np.ascontiguousarray(upright(modes[:, 1:])), Sparse.of(np.empty((len(points), 0)))
    found = described(data, space, points, embedding)
    form = Manifold(found, "lle", space, points, k, embedding, np.zeros(count), unlinked)
    return reduced(form, notes, neighbours=k, reconstruction_error=errors[1:].sum())


def _blends(points: np.ndarray, found: np.ndarray) -> np.ndarray:
    """[points, k]: the shares of its neighbours that rebuild each point, as they will rebuild a new row."""
    shares, k = np.empty(found.shape), found.shape[1]
    find_blends(points, found, np.empty((k, points.shape[1])), np.empty((k + 1, k)), shares)
    return shares


def _pieces(graph: Graph) -> np.ndarray:
    return pieces_of(graph.matrix(graph.found >= 0))
