"""Passes the training rows through a fitted form, to number its clusters by falling size and describe them."""

import math
import threading
from dataclasses import replace
from typing import TypeVar

import numpy as np

from sqlmine.data.arrow import UNKNOWN
from sqlmine.data.dataset import Dataset
from sqlmine.data.inputs import Inputs
from sqlmine.data.kernels import kernel
from sqlmine.data.teamwork import BATON
from sqlmine.forms.segments import Census, Segments
from sqlmine.forms.space import Space, coordinate, level_of
from sqlmine.learners.clusters.scaling import mean_and_deviation, weights_of

Form = TypeVar("Form", bound=Segments)

NO_CENSUS = Census._make(np.empty(0) for _ in Census._fields)

_PASSES = 10
_NEARLY_ALL, _MUCH_NOISE = 0.99, 0.5
_NO_DISTANCE = 1e-6  # of the rows' distance from the mean of all: a centre is no more exact than this


def with_census(form: Form, sizes: np.ndarray, data: Dataset) -> Form:
    """`sizes` are those expected. Empty clusters are dropped."""
    for _ in range(_PASSES):  # a row between two centres goes to the first, so a new order can change the sizes
        form = form.keeping(np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)])
        census = census_of(form, data)
        if (sizes := census.size).all() and (np.diff(sizes) <= 0).all():
            break
    return replace(form, census=census)


def census_of(form: Segments, data: Dataset) -> Census:
    """Of the clusters as they stand, empty ones included."""
    return _Count(form, data).census()


def census_notes(form: Segments, k: int) -> list[str]:
    """What is odd about the sizes of the clusters, of which k were fitted."""
    sizes, found, notes = form.census.size, form.node_count - 1, []
    if found < k:
        notes.append(f"Only {found} of the {k} clusters won any rows. The others are dropped.")
    if found > 1 and sizes[0] > _NEARLY_ALL * sizes.sum():
        notes.append(
            f"Cluster 1 holds all but {sizes[1:].sum():,} of the rows. If those are outliers, leave them out of the "
            "source to find segments among the rest."
        )
    if form.noisy and sizes[-1] > _MUCH_NOISE * sizes.sum():
        notes.append(f"{sizes[-1] / sizes.sum():.0%} of the rows are noise. Raise eps, or use fewer features.")
    elif form.noisy and found == 1:
        notes.append("The dense rows form a single cluster. A lower eps, or fewer features, may part them.")
    return notes


class _Count:
    def __init__(self, form: Segments, data: Dataset) -> None:
        self._form, self._data = form, data
        self._nodes, self._squares = np.empty(len(data), np.int32), np.empty(len(data))
        self._totals = self._new_sums()
        self._early: dict[int, tuple[int, tuple[np.ndarray, ...]]] = {}
        self._summed, self._lock = 0, threading.Lock()

    def _new_sums(self) -> tuple[np.ndarray, ...]:
        clusters, space = self._form.clusters, self._form.space
        return np.zeros((clusters, 4)), np.zeros((space.numbers, clusters, 4)), np.zeros((clusters, len(space.heights)))

    def _add(self, inputs: Inputs, rows: slice) -> None:
        form, sums = self._form, self._new_sums()
        self._data.executor.report(rows.start / len(self._data), "assigning rows")
        nodes, squares = form.place(inputs, np.zeros_like(BATON))  # a baton of its own, so that it never waits
        self._nodes[rows], self._squares[rows] = nodes, squares[0]
        _tally(form.space, form.ruler.places, *inputs, weights_of(self._data, rows), nodes, squares, *sums)
        with self._lock:  # pieces are summed in order, and at once, since there may be thousands
            self._early[rows.start] = rows.stop, sums
            while self._summed in self._early:
                self._summed, sums = self._early.pop(self._summed)
                for total, part in zip(self._totals, sums, strict=True):
                    total += part

    def census(self) -> Census:
        self._data.map(self._add)
        space, (clusters, numbers, levels) = self._form.space, self._totals
        sizes, weight, sse, total_sse = clusters.T
        weight, sizes = np.maximum(weight, 1e-300)[:, None], sizes.astype(np.int64)
        unknown_rows, unknown_weight, first, second = numbers.T
        rows = sizes[:, None] - unknown_rows
        known = np.where(rows > 0, weight - unknown_weight, 0.0)
        gaps, deviations = mean_and_deviation(rows, known, first, second)
        means, medians = self._form.centres.numbers + gaps * space.scales, self._medians(sizes, total_sse)
        return Census(sizes, medians, sse, total_sse, known / weight, means, deviations * space.scales, levels / weight)

    def _medians(self, sizes: np.ndarray, total_sse: np.ndarray) -> np.ndarray:
        """Where most rows of a cluster are at its centre, the typical distance in all clusters stands in."""
        grouped, ends = np.empty(len(self._nodes)), np.cumsum(sizes)
        _group_distances(self._nodes, self._squares, ends - sizes, grouped)
        medians = np.array(self._data.executor.map(_median, np.split(grouped, ends[:-1])))
        spreads = np.sqrt(total_sse / np.maximum(sizes, 1))
        if (usable := medians > _NO_DISTANCE * spreads).all():
            return medians
        spread = float(np.sqrt(total_sse.sum() / len(grouped))) or 1.0
        return np.where(usable, medians, mean if (mean := grouped.mean()) > _NO_DISTANCE * spread else spread)


def _median(values: np.ndarray) -> float:
    if not len(values):
        return 0.0
    values.partition(half := len(values) // 2)
    return values[half] if len(values) % 2 else (values[:half].max() + values[half]) / 2


@kernel
def _group_distances(nodes: np.ndarray, squares: np.ndarray, starts: np.ndarray, grouped: np.ndarray) -> None:
    for r in range(len(nodes)):
        grouped[starts[nodes[r] - 1]] = math.sqrt(squares[r])
        starts[nodes[r] - 1] += 1


@kernel
def _tally(
    space: Space,
    places: np.ndarray,
    numbers: np.ndarray,
    codes: np.ndarray,
    weights: np.ndarray,
    nodes: np.ndarray,
    squares: np.ndarray,
    clusters: np.ndarray,
    moments: np.ndarray,
    levels: np.ndarray,
) -> None:
    """Moments are about the cluster's centre, after the count and the weight of the rows that lack the number."""
    for r in range(len(nodes)):
        sums = clusters[np.uint32(nodes[r] - 1)]
        sums[0] += 1
        sums[1] += weights[r]
        sums[2] += squares[0, r]
        sums[3] += squares[1, r]
    for j in range(len(numbers)):
        values, by_cluster, origin, per_unit = numbers[j], moments[j], space.origins[j], 1 / space.scales[j]
        for r in range(len(nodes)):
            cluster, weight = np.uint32(nodes[r] - 1), weights[r]
            gap = coordinate(values[r], origin, per_unit) - places[cluster, j]
            if math.isnan(gap):
                by_cluster[cluster, 0] += 1
                by_cluster[cluster, 1] += weight
            else:
                by_cluster[cluster, 2] += weight * gap
                by_cluster[cluster, 3] += weight * gap * gap
    for c in range(len(codes)):
        for r in range(len(nodes)):
            level = level_of(space.starts, c, codes[c, r])
            if level != UNKNOWN:
                levels[nodes[r] - 1, level] += weights[r]
