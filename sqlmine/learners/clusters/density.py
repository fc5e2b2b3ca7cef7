"""Clusters as dense regions, with noise between them: DBSCAN, and the joined dense cells of a grid."""

import math
from itertools import groupby

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree

from sqlmine.data.dataset import Dataset
from sqlmine.errors import SqlmineError
from sqlmine.learners.base import Fit
from sqlmine.learners.clusters.graphs import Graph, chained, distinct, nearest, pieces_of
from sqlmine.learners.clusters.sampled import Sampled
from sqlmine.learners.kernels.examples import within_cells

MAX_ROWS, MAX_GRID_ROWS, _FULL_WIDTH = 100_000, 200_000, 16

_ROUNDING = 1 + 1e-9  # a row at exactly eps is within it
_LISTED, _MOST_LISTED = 12, 20_000_000  # neighbours: of each row at the least, and in all
_FEWEST, _MOST_CHOSEN = 5, 20  # rows around a core row
_STEP, _GRID_STEP, _MOST_STEPS = 1.12, 1.15, 60  # between the values of eps that are tried
_STEADY = 3  # steps
_NOTABLE, _COVERED = 0.05, 0.6  # of the largest cluster's rows; and the share of all rows that such clusters must hold
_GLANCED, _MANY_STEPS = 5000, 8  # rows, and the steps between values that make a number a scale and not a kind
_TOUCHING = 1.5  # cell widths between centres: cells that are one apart in one number or in two


def fit_dbscan(
    data: Dataset, eps: float | None = None, min_samples: int | None = None, standardize: bool = True
) -> Fit:
    sampled = Sampled.of(data, "dbscan", within_cells(MAX_ROWS, _FULL_WIDTH), standardize)
    rows, width = sampled.rows, sampled.rows.space.numbers + sampled.rows.space.categories
    usual = min(max(_FEWEST, 2 * width, round(math.log(len(rows)))), _MOST_CHOSEN, max(2, len(rows) // 5))
    least = _least_rows(sampled, min_samples, usual)
    points, which = distinct(rows.places)
    listed = min(max(least, _LISTED) * (1 if eps else 2), len(points))
    if listed * len(points) > _MOST_LISTED:
        raise SqlmineError(f"min_samples is {min_samples:,}, which is too many for {len(rows):,} rows. Use fewer.")
    counts, graph = np.bincount(which), nearest(points, points, listed, data.executor)
    enough = counts[graph.found].cumsum(axis=1) >= least
    radii = np.where(enough, graph.distances, np.inf).min(axis=1)  # the eps from which each point is a core point
    eps = eps or _chosen_radius(sampled, graph, radii, counts, least, width)
    reach = eps * _ROUNDING
    if not (core := radii <= reach).any():
        raise SqlmineError(
            f"every row is noise: none has {least} rows within eps := {eps:g}. Raise eps, or lower min_samples."
        )
    sampled.notes.append("A new row joins the cluster of its nearest core row. Beyond eps it is noise, cluster -1.")
    clusters = chained(points, graph, core, reach, data.executor)
    return sampled.by_nearest(points[core], clusters, reach, eps=eps, min_samples=least)


def fit_grid(data: Dataset, eps: float | None = None, min_samples: int | None = None, standardize: bool = True) -> Fit:
    sampled = Sampled.of(data, "grid", within_cells(MAX_GRID_ROWS, _FULL_WIDTH), standardize)
    least = _least_rows(sampled, min_samples, max(2, round(len(sampled.rows) ** (1 / 3) / 3)))
    eps = eps or _chosen_width(sampled, least)
    cells, _ = _dense_cells(sampled, eps, least)
    if not len(cells):
        raise SqlmineError(
            f"every row is noise: no cell of eps := {eps:g} holds {least} rows. Raise eps, or lower min_samples."
        )
    reach = eps * _ROUNDING * max(1, math.sqrt(sampled.rows.space.numbers) / 2)  # at least to a cell's corners
    sampled.notes.append(
        f"A new row joins the cluster of its nearest dense cell. Beyond {reach:.3g} from that cell's centre it is "
        "noise, cluster -1."
    )
    return sampled.by_nearest(cells, _joined(sampled, cells, eps), reach, eps=eps, min_samples=least)


def _least_rows(sampled: Sampled, given: int | None, usual: int) -> int:
    """min_samples, for the rows at hand: a sample is sparser than its table."""
    if given is None:
        sampled.notes.append(f"It chose min_samples := {usual}, for {len(sampled.rows):,} rows.")
        return usual
    least = max(round(given * len(sampled.rows) / len(sampled.data)), min(given, _FEWEST))
    if least < given:
        sampled.notes.append(f"In the sample, {least:,} rows stand for min_samples := {given:,}.")
    return least


def _chosen_radius(
    sampled: Sampled, graph: Graph, radii: np.ndarray, counts: np.ndarray, least: int, width: int
) -> float:
    """A little past the knee of the distances to the last neighbour, or as near to it as the clusters are steady."""
    spacings = np.sort(graph.distances[:, min(max(1, least - 1), graph.distances.shape[1] - 1)])
    if not (typical := spacings[len(spacings) // 2]):
        return _noted(sampled, 1.0)
    bounded = np.minimum(spacings, 10 * typical)
    knee = bounded[np.argmax(np.linspace(bounded[0], bounded[-1], len(bounded)) - bounded)]
    wanted = max(knee, typical) * 1.5 ** (2 / max(2, width))  # in many dimensions a small step takes in far more
    lowest = max(typical / 2, _least_eps(sampled))
    joins = np.maximum(graph.distances, np.maximum(radii[:, None], radii[graph.found]))  # the eps that makes each link
    forest = minimum_spanning_tree(graph.matrix(joins, (graph.distances > 0) & (joins < np.inf)))
    tried = lowest * _STEP ** np.arange(math.log(2 * max(wanted / lowest, 1), _STEP))
    found = []
    for eps in tried:
        sampled.data.executor.check()
        links = forest - forest * (forest > eps)
        found.append(_notable(sampled, np.bincount(pieces_of(links), counts * (radii <= eps))))
    steady = _steadiest(sampled, tried, found)
    return _noted(sampled, np.clip(wanted, steady[len(steady) // 4], steady[2 * len(steady) // 3]))


def _chosen_width(sampled: Sampled, least: int) -> float:
    """Cells shrink from the whole spread until most rows are left in sparse ones, or they have long stood apart."""
    lows, highs = np.quantile(sampled.rows.places, [0.01, 0.99], axis=0)
    lowest, found = _least_eps(sampled), list[int]()
    tried = max((highs - lows).max() or 1.0, lowest) / _GRID_STEP ** np.arange(_MOST_STEPS)
    for eps in tried[tried >= lowest]:
        sampled.data.executor.report(len(found) / _MOST_STEPS, "choosing eps")
        cells, counts = _dense_cells(sampled, eps, least)
        if found and (
            counts.sum() < _COVERED * len(sampled.rows)
            or (len(cells) > 1 and found[-_STEADY:] == [len(cells)] * _STEADY)
        ):
            break
        found.append(_notable(sampled, np.bincount(_joined(sampled, cells, eps), counts)) if len(cells) else 0)
    steady = _steadiest(sampled, tried, found)
    return _noted(sampled, steady[len(steady) // 3])


def _least_eps(sampled: Sampled) -> float:
    """Just over the step of a rounded number, such as an hour, or each of its values would be a cluster."""
    numbers = sampled.rows.places[:: 1 + len(sampled.rows) // _GLANCED, : sampled.rows.space.numbers]
    steps = (np.diff(np.unique(values)) for values in numbers.T)
    return 1.01 * max((float(np.median(each)) for each in steps if len(each) >= _MANY_STEPS), default=0.0)


def _dense_cells(sampled: Sampled, width: float, least: int) -> tuple[np.ndarray, np.ndarray]:
    """Their centres, and their rows' count. The grid's lines pass through the mean, and each value has its own cell."""
    places, numbers = sampled.rows.places.copy(), sampled.rows.space.numbers
    places[:, :numbers] = (np.floor(places[:, :numbers] / width) + 0.5) * width
    cells, which = distinct(places)
    counts = np.bincount(which)
    return cells[counts >= least], counts[counts >= least]


def _joined(sampled: Sampled, cells: np.ndarray, width: float) -> np.ndarray:
    graph = nearest(cells, cells, _LISTED, executor := sampled.data.executor)
    return chained(cells, graph, np.ones(len(cells), bool), _TOUCHING * width, executor)


def _notable(sampled: Sampled, sizes: np.ndarray) -> int:
    """How many clusters are not tiny, or 0 if those leave out too many rows."""
    notable = sizes[sizes >= _NOTABLE * sizes.max()]
    return len(notable) if notable.sum() >= _COVERED * len(sampled.rows) else 0


def _steadiest(sampled: Sampled, tried: np.ndarray, found: list[int]) -> np.ndarray:
    """The longest run of eps that gives the same number of clusters: if possible, several."""
    for step, (eps, count) in enumerate(zip(tried, found, strict=False), 1):
        sampled.log += [(step, "eps", eps), (step, "large_clusters", count)]
    runs = [(count, list(steps)) for count, steps in groupby(range(len(found)), found.__getitem__)]
    return tried[max(runs, key=lambda run: (run[0] > 1 and len(run[1]) >= _STEADY, run[0] > 0, len(run[1])))[1]]


def _noted(sampled: Sampled, eps: float) -> float:
    eps = float(f"{eps:.3g}")
    sampled.notes.append(f"It chose eps := {eps:g}, where the number of large clusters is steadiest. See training_log.")
    return eps
