"""Agglomerative clustering: of the rows themselves, or with BIRCH of small groups that sum them up."""

import numpy as np
from scipy.cluster.hierarchy import fcluster
from scipy.cluster.hierarchy import linkage as agglomerate
from sklearn.cluster import Birch

from sqlmine.data.dataset import Dataset
from sqlmine.errors import SqlmineError
from sqlmine.learners.base import Fit
from sqlmine.learners.clusters.graphs import distinct, nearest
from sqlmine.learners.clusters.sampled import Sampled
from sqlmine.learners.examples import within_cells

MAX_ROWS, MAX_BIRCH_ROWS, _FULL_WIDTH = 10_000, 100_000, 64

_LOGGED_MERGES = 50
_AIMED_GROUPS, _GROUPS_EACH, _SPARE_GROUPS = 200, 5, 10  # in all, for each cluster, and times as many before a restart
_WIDENING, _PIECE_ROWS = 1.2, 2000


def fit_hierarchical(
    data: Dataset, k: int | None = None, eps: float | None = None, linkage: str = "ward", standardize: bool = True
) -> Fit:
    if k and eps:
        raise SqlmineError("k and eps both say where to cut the tree. Leave out one of them.")
    sampled = Sampled.of(data, "hierarchical", within_cells(MAX_ROWS, _FULL_WIDTH), standardize)
    k = k and sampled.checked(k)
    clusters = _merged(sampled, sampled.rows.places, np.arange(len(sampled.rows)), linkage, k, eps)
    points, which = distinct(sampled.rows.places)
    owners = np.empty(len(points), np.int64)
    owners[which] = clusters
    sampled.notes.append("A new row joins the cluster of its nearest training row.")
    return sampled.by_nearest(points, owners)


def fit_birch(
    data: Dataset, k: int | None = None, eps: float | None = None, linkage: str = "ward", standardize: bool = True
) -> Fit:
    sampled = Sampled.of(data, "birch", within_cells(MAX_BIRCH_ROWS, _FULL_WIDTH), standardize)
    k = k and sampled.checked(k)
    if eps is None:
        eps, groups = _chosen_groups(sampled, k or 2)
        sampled.notes.append(f"It chose eps := {eps:g}, which sums the rows up in {len(groups):,} subclusters.")
    elif len(groups := _groups(sampled, eps, MAX_ROWS)) > MAX_ROWS:
        raise SqlmineError(f"eps := {eps:g} makes more than {MAX_ROWS:,} subclusters, which is the limit. Raise it.")
    if k and k > len(groups):
        raise SqlmineError(f"k is {k}, but eps := {eps:g} makes only {len(groups)} subclusters. Lower one of them.")
    group_of_row = nearest(groups, sampled.rows.places, 1, data.executor).found[:, 0]
    clusters = _merged(sampled, groups, group_of_row, linkage, k)
    sampled.notes.append("A new row joins the cluster of its nearest subcluster.")
    return sampled.by_nearest(groups, clusters, eps=eps)


def _merged(
    sampled: Sampled,
    points: np.ndarray,
    point_of_row: np.ndarray,
    linkage: str,
    k: int | None,
    eps: float | None = None,
) -> np.ndarray:
    """Each point's cluster, when merging stops at k clusters or at a distance of eps."""
    if len(points) < 2:
        return np.zeros(1, np.int64)
    sampled.data.executor.report(0.0, "merging")
    tree = agglomerate(points, linkage)
    heights = tree[::-1, 2].copy()  # of the merges that leave 1, 2, ... clusters
    sampled.log += [(left, "merge_distance", height) for left, height in enumerate(heights[:_LOGGED_MERGES], 1)]
    tree[:, 2] = 1 + np.arange(len(tree))  # ranks, so that no tie stands in the way of exactly k

    def cut(count: int) -> np.ndarray:
        return fcluster(tree, len(points) - count, "distance") - 1

    if eps:
        k = 1 + int(np.sum(heights >= eps))
    elif k is None and linkage == "single" and len(heights) > 1:  # a silhouette would not know a ring or a chain
        k = 2 + int(np.diff(heights[:_LOGGED_MERGES]).argmin()) if heights[0] else 1
        sampled.notes.append(f"It chose k := {k}, at the widest gap between merges. training_log has their distances.")
    return cut(k or sampled.clearest(lambda count: cut(count)[point_of_row]))


def _chosen_groups(sampled: Sampled, k: int) -> tuple[float, np.ndarray]:
    """Starts from the spacing of as many rows as there should be subclusters, and widens it if they grow too many."""
    points, aim = distinct(sampled.rows.places)[0], max(_AIMED_GROUPS, _GROUPS_EACH * k)
    probe = np.random.default_rng([sampled.data.seed, 3]).permutation(points)[:aim]
    spacings = nearest(probe, probe, 2, sampled.data.executor).distances[:, -1]
    eps = (np.median(spacings) / np.sqrt(2) if len(points) > aim else spacings.min() / (2 * len(sampled.rows))) or 1.0
    most = min(MAX_ROWS, _SPARE_GROUPS * aim)
    while len(groups := _groups(sampled, eps := float(f"{eps:.3g}"), most)) > most:
        eps *= _WIDENING
    return eps, groups


def _groups(sampled: Sampled, radius: float, most: int) -> np.ndarray:
    """The centres of BIRCH's subclusters. It gives up once there are too many."""
    tree, places = Birch(threshold=radius, n_clusters=None, compute_labels=False), sampled.rows.places
    for first in range(0, len(places), _PIECE_ROWS):
        sampled.data.executor.report(first / len(places), "summing up rows")
        if len(tree.partial_fit(places[first : first + _PIECE_ROWS]).subcluster_centers_) > most:
            break
    return tree.subcluster_centers_
