"""Chooses where to cut a column of numbers into bands."""

import numpy as np

from sqlmine.learners.library import quiet

_ROWS_MOVED, _WIDTH_MOVED = 0.001, 0.01  # how much an edge may be off, for the sake of a short label


def edges_of(values: np.ndarray, method: str, buckets: int) -> list[float]:
    """The least number of each band but the first. Ties may leave fewer bands than `buckets`."""
    values = np.sort(values[~np.isnan(values)])
    if not len(values) or values[0] == values[-1]:
        return []
    edges = _METHODS[method](values, buckets)
    widths = np.diff([values[0], *edges, values[-1]])
    slack = _WIDTH_MOVED * np.minimum(widths[:-1], widths[1:])
    return sorted({_rounded(edge, room, values) for edge, room in zip(edges.tolist(), slack.tolist(), strict=True)})


def _equal_width(values: np.ndarray, buckets: int) -> np.ndarray:
    return np.linspace(values[0], values[-1], buckets + 1)[1:-1]


def _equal_count(values: np.ndarray, buckets: int) -> np.ndarray:
    """Equal values stay together, so each edge is the start of the run that lies nearest to its rank."""
    starts = np.flatnonzero(values[1:] != values[:-1])
    starts += 1
    if len(starts) < buckets:
        return values[starts]
    ranks = np.arange(1, buckets) * len(values) / buckets
    after = np.searchsorted(starts, np.ceil(ranks).astype(np.intp))
    lower, upper = starts[np.maximum(after - 1, 0)], starts[np.minimum(after, len(starts) - 1)]
    return values[np.unique(np.where(ranks - lower <= upper - ranks, lower, upper))]


def _clusters(values: np.ndarray, buckets: int) -> np.ndarray:
    """Halfway between the centres of K-Means."""
    from sklearn.cluster import KMeans

    points, weights = np.unique(values[:: 1 + len(values) // 100_000], return_counts=True)
    with quiet():
        found = KMeans(min(buckets, len(points)), n_init=5, random_state=0).fit(points[:, None], sample_weight=weights)
    centres = np.unique(found.cluster_centers_)
    return (centres[:-1] + centres[1:]) / 2


def _rounded(edge: float, slack: float, values: np.ndarray) -> float:
    """The number with the fewest digits that cuts the values as good as alike."""
    for digits in range(1, 17):
        short = float(f"{edge:.{digits}g}")
        moved = abs(np.searchsorted(values, short) - np.searchsorted(values, edge))
        if abs(short - edge) <= slack and moved <= _ROWS_MOVED * len(values):
            return short
    return edge


_METHODS = {"equal_count": _equal_count, "equal_width": _equal_width, "clusters": _clusters}
