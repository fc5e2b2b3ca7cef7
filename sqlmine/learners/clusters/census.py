"""Passes the training rows through a fitted form, to number its clusters by falling size and describe them."""

import math
from dataclasses import replace
from functools import partial
from operator import iadd
from typing import NamedTuple

import numpy as np

from sqlmine.data.arrow import UNKNOWN
from sqlmine.data.dataset import Cases, Dataset, weights_of
from sqlmine.data.executor import Executor
from sqlmine.data.inputs import Inputs
from sqlmine.data.kernels import kernel, scramble
from sqlmine.data.teamwork import BATON
from sqlmine.forms.segments import Census, Segments
from sqlmine.forms.space import Space, coordinate, level_of
from sqlmine.learners.scaling import mean_and_deviation

NO_CENSUS = Census._make(np.empty(0) for _ in Census._fields)

_PASSES = 10
_MEDIAN_ROWS = 1 << 20  # in all clusters
_NEARLY_ALL, _MUCH_NOISE = 0.99, 0.5
_WIDEST = 100  # in standard deviations: a cluster is taken to spread no more about its centre
_NO_DISTANCE = 1e-6  # of the rows' distance from the mean of all: a centre is no more exact than this


def with_census[Form: Segments](form: Form, sizes: np.ndarray, data: Dataset) -> Form:
    """`sizes` are those expected. Empty clusters are dropped."""
    for _ in range(_PASSES):  # a row between two centres goes to the first, so a new order can change the sizes
        form = form.keeping(np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)])
        census = census_of(form, data)
        if (sizes := census.size).all() and (np.diff(sizes) <= 0).all():
            break
    return replace(form, census=census)


def census_of(form: Segments, data: Dataset) -> Census:
    """Of the clusters as they stand, empty ones included."""
    data.executor.report(1.0, "assigning rows")
    count = data.reduce_numbered(partial(_counted, form, _drawing_rates(form, data)), _Count.merged)
    sizes, weight, sse, total_sse, distance = count.clusters.T
    weight, sizes, scales = np.maximum(weight, 1e-300)[:, None], sizes.astype(np.int64), form.space.scales
    unknown_rows, unknown_weight, first, second = count.moments.T
    rows = sizes[:, None] - unknown_rows
    known = np.where(rows > 0, weight - unknown_weight, 0.0)
    gaps, deviations = mean_and_deviation(rows, known, first, second)
    offsets = np.square(form.ruler.places[: len(sizes)] - form.space.middle).sum(axis=1)
    unswollen = np.fmin(total_sse, sizes * (offsets + _WIDEST**2))  # by an absurd value
    medians = _usable(_medians(count, data.executor), sizes, unswollen, distance.sum() / len(data))
    means = form.centres.numbers + gaps * scales
    return Census(sizes, medians, sse, total_sse, known / weight, means, deviations * scales, count.levels / weight)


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


class _Count(NamedTuple):
    clusters: np.ndarray  # each one's rows, weight, two sums of squares, and sum of distances
    moments: np.ndarray
    levels: np.ndarray
    drawn: list[tuple[np.ndarray, np.ndarray]]  # the positions and squares of the rows that give the medians

    def merged(self, other: _Count) -> _Count:
        return _Count._make(map(iadd, self, other, strict=True))


def _placed(form: Segments, inputs: Inputs) -> tuple[np.ndarray, np.ndarray]:
    return form.place(inputs, np.zeros_like(BATON))  # a baton of its own, so that it never waits


def _drawing_rates(form: Segments, data: Dataset) -> np.ndarray:
    """The share of each cluster's rows that gives its median. A small cluster gives them all."""
    if len(data) <= _MEDIAN_ROWS:
        return np.ones(form.clusters)
    sample = data.summary.sample
    expected = np.bincount(_placed(form, sample)[0] - 1, minlength=form.clusters) * len(data) / sample.rows
    return np.minimum(1, _MEDIAN_ROWS / form.clusters / np.maximum(expected, 1))


def _counted(form: Segments, rates: np.ndarray, cases: Cases, start: int) -> _Count:
    space, k, (positions, squares) = form.space, form.clusters, _placed(form, cases.inputs)
    sums = np.zeros((k, 5)), np.zeros((space.numbers, k, 4)), np.zeros((k, len(space.heights)))
    _tally(space, form.ruler.places, *cases.inputs, weights_of(cases), positions, squares, *sums)
    drawn = _draw(rates, start, positions, squares[0])
    return _Count(*sums, [(positions[:drawn].copy(), squares[0, :drawn].copy())])


def _medians(count: _Count, executor: Executor) -> np.ndarray:
    positions, squares = map(np.concatenate, zip(*count.drawn, strict=True))
    grouped, starts = np.empty(len(positions)), np.bincount(positions, minlength=len(count.clusters) + 1).cumsum()
    _group_distances(positions, squares, starts.copy(), grouped)
    return np.array(executor.map(_median, np.split(grouped, starts[1:-1])))


def _usable(medians: np.ndarray, sizes: np.ndarray, total_sse: np.ndarray, mean: float) -> np.ndarray:
    """Where most rows of a cluster are at its centre, the typical distance in all clusters stands in."""
    spreads, spread = np.sqrt(total_sse / np.maximum(sizes, 1)), math.sqrt(total_sse.sum() / sizes.sum()) or 1.0
    return np.where(medians > _NO_DISTANCE * spreads, medians, mean if mean > _NO_DISTANCE * spread else spread)


def _median(values: np.ndarray) -> float:
    if not len(values):
        return 0.0
    values.partition(half := len(values) // 2)
    return values[half] if len(values) % 2 else (values[:half].max() + values[half]) / 2


@kernel
def _draw(rates: np.ndarray, start: int, nodes: np.ndarray, squares: np.ndarray) -> int:
    """Move the rows whose lot is drawn to the front, and count them. A lot follows from the row's number."""
    count = 0
    for r in range(len(nodes)):
        node, lot = nodes[r], np.int64(scramble(np.uint64(start + r)) >> np.uint64(11))
        nodes[count], squares[count] = node, squares[r]
        count += lot < rates[np.uint32(node - 1)] * 2.0**53
    return count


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
        sums[4] += math.sqrt(squares[0, r])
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
