"""Clusters as dense regions, with noise between them: DBSCAN, and the joined dense cells of a grid."""

import math

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import minimum_spanning_tree

from sqlmine.data.dataset import Dataset
from sqlmine.data.sampling import some_rows
from sqlmine.errors import SqlmineError
from sqlmine.learners.base import Fit
from sqlmine.learners.clusters.cuts import COVERED, Cut, clearest, crowd_of
from sqlmine.learners.clusters.graphs import Graph, chained, distinct, nearest, pieces_of
from sqlmine.learners.clusters.sampled import Sampled
from sqlmine.learners.examples import within_cells

MAX_ROWS, MAX_GRID_ROWS, _FULL_WIDTH = 100_000, 200_000, 16

_ROUNDING = 1 + 1e-9  # a row at exactly eps is within it
_LISTED, _MOST_LISTED = 12, 20_000_000  # neighbours: of each row at the least, and in all
_FEWEST, _MOST_CHOSEN = 5, 20  # rows around a core row
_STEP, _GRID_STEP, _MOST_STEPS = 1.12, 1.15, 60  # between the values of eps that are tried
_TAKEN = np.arange(COVERED, 1, 0.02)  # shares of the rows that are not noise, at which eps is tried too
_APART = 3  # steps
_PROBES = 2000  # points around which a crowd is looked for
_GLANCED, _MANY_STEPS = 5000, 8  # rows, and the steps between values that make a number a scale and not a kind
_TOUCHING = 1.5  # cell widths between centres: cells that are one apart in one number or in two


def fit_dbscan(
    data: Dataset, eps: float | None = None, min_samples: int | None = None, standardize: bool = True
) -> Fit:
    sampled = Sampled.of(data, "dbscan", within_cells(MAX_ROWS, _FULL_WIDTH), standardize)
    rows, width = sampled.rows, sampled.rows.space.numbers + sampled.rows.space.categories
    wanted = min(max(2 * width, round(math.log(len(rows)))), math.isqrt(len(rows) // 4), _MOST_CHOSEN)
    usual = min(max(_FEWEST, wanted), max(2, len(rows) // 5))
    least = _least_rows(sampled, min_samples, usual)
    points, which = distinct(rows.places)
    listed = min(max(least, _LISTED) * (1 if eps else 2), len(points))
    if listed * len(points) > _MOST_LISTED:
        raise SqlmineError(f"min_samples is {min_samples:,}, which is too many for {len(rows):,} rows. Use fewer.")
    counts, graph = np.bincount(which), nearest(points, points, listed, data.executor)
    radii = _radii(graph, counts, least)
    eps = eps or _chosen_radius(sampled, points, graph, radii, counts, least)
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
    sampled: Sampled, points: np.ndarray, graph: Graph, radii: np.ndarray, counts: np.ndarray, least: int
) -> float:
    """A little past the knee of the distances to the last neighbour, or as near to it as the clusters are clearest."""
    spacings = np.sort(graph.distances[:, min(max(1, least - 1), graph.distances.shape[1] - 1)])
    if not (typical := spacings[len(spacings) // 2]):
        return _noted(sampled, [], 1.0)
    bounded, space = np.minimum(spacings, 10 * typical), sampled.rows.space
    knee = bounded[np.argmax(np.linspace(bounded[0], bounded[-1], len(bounded)) - bounded)]
    # In many dimensions a small step takes in far more.
    wanted = max(knee, typical) * 1.5 ** (2 / max(2, space.numbers + space.categories))
    lowest = max(typical / 2, _least_eps(sampled))
    steps = lowest * _STEP ** np.arange(math.log(2 * max(wanted / lowest, 1), _STEP))
    cuts = _swept(sampled, points, graph, radii, counts, least, steps)
    run = clearest(cuts)
    return _noted(sampled, cuts, np.clip(wanted, run[0] * (run[-1] / run[0]) ** 0.25, run[-1]))


def _swept(
    sampled: Sampled,
    points: np.ndarray,
    graph: Graph,
    radii: np.ndarray,
    counts: np.ndarray,
    least: int,
    steps: np.ndarray,
) -> list[Cut]:
    """At the steps, and between them wherever more rows leave the noise: in many dimensions all do within one step."""
    executor, shares = sampled.data.executor, counts / counts.sum()
    reaches = np.maximum(graph.distances, radii[graph.found])  # the eps from which each neighbour takes a point in
    taken, hosts = reaches.min(axis=1), graph.found[np.arange(len(points)), reaches.argmin(axis=1)]
    joins = np.maximum(reaches, radii[:, None])  # the eps that makes each link
    forest = minimum_spanning_tree(graph.matrix(joins, (graph.distances > 0) & (joins < np.inf))).tocoo()
    probes = some_rows(len(points), _PROBES, np.random.default_rng([sampled.data.seed, 3]))
    crowd = crowd_of(least, _dimensions(graph.distances[probes]))
    crowds = _radii(nearest(points, points[probes], crowd, executor), counts, crowd)
    between = np.quantile(taken, _TAKEN, weights=counts, method="inverted_cdf").clip(steps[0], steps[-1])

    def cut(eps: float) -> Cut:
        short = forest.data <= eps  # scipy's operators would sort the forest in place, under the other threads
        pieces = pieces_of(csr_array((forest.data[short], (forest.row[short], forest.col[short])), forest.shape))
        crowded = shares[probes] / shares[probes].sum() * (crowds <= eps)
        held = np.bincount(pieces[hosts], shares * (taken <= eps), len(points))
        return Cut.of(eps, held, np.bincount(pieces[probes], crowded, len(points)))

    return executor.map(cut, sorted({_rounded(eps) for eps in (*steps, *between)}))


def _chosen_width(sampled: Sampled, least: int) -> float:
    """Cells shrink from the whole spread until most rows are left in sparse ones, or they have long stood apart."""
    lows, highs = np.quantile(sampled.rows.places, [0.01, 0.99], axis=0)
    lowest, cuts = _least_eps(sampled), list[Cut]()
    crowd = crowd_of(least, sampled.rows.space.numbers)
    tried = max((highs - lows).max() or 1.0, lowest) / _GRID_STEP ** np.arange(_MOST_STEPS)
    for eps in map(_rounded, tried[tried >= lowest]):
        sampled.data.executor.report(len(cuts) / _MOST_STEPS, "choosing eps")
        cells, counts = _dense_cells(sampled, eps, least)
        shares, lately = counts / len(sampled.rows), [len(cut.shares) for cut in cuts[-_APART:]]
        if cuts and (shares.sum() < COVERED or (len(cells) > 1 and lately == [len(cells)] * _APART)):
            break
        pieces = _joined(sampled, cells, eps) if len(cells) else np.empty(0, np.int64)
        cuts.append(Cut.of(eps, np.bincount(pieces, shares), np.bincount(pieces, shares * (counts >= crowd))))
    run = clearest(cuts)
    return _noted(sampled, cuts, run[2 * len(run) // 3])


def _dimensions(distances: np.ndarray) -> float:
    """How many the rows fill, by how much farther twice as many neighbours lie."""
    ratios = distances[:, distances.shape[1] // 2] / distances[:, -1].clip(1e-300)
    return 1 / max(-math.log2(np.median(ratios) or 1.0), 1e-9)


def _radii(graph: Graph, counts: np.ndarray, rows: int) -> np.ndarray:
    """The eps from which each point has so many rows around it."""
    return np.where(counts[graph.found].cumsum(axis=1) >= rows, graph.distances, np.inf).min(axis=1)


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


def _rounded(eps: float) -> float:
    """So that a user can type it."""
    return float(f"{eps:.3g}")


def _noted(sampled: Sampled, cuts: list[Cut], eps: float) -> float:
    for step, cut in enumerate(cuts, 1):
        sampled.log += [(step, "eps", cut.eps), (step, "large_clusters", len(cut.shares))]
    eps = _rounded(eps)
    sampled.notes.append(f"It chose eps := {eps:g}, where the large clusters are clearest. See training_log.")
    return eps
