"""Finds the best split of one column from its histogram."""

import math
from typing import NamedTuple

import numpy as np

from sqlmine.data.kernels import helper
from sqlmine.forms.trees.ruler import BINS
from sqlmine.learners.trees.histograms import Units, count_in

ABSENT = -1  # the branch of a bin without rows
NO_SPLIT = -1.0  # as a gain

_SORTED = 320
_ORDERINGS = 8  # with many classes, categories are sorted by the share of each of this many


class Criterion(NamedTuple):
    units: Units
    min_leaf: int
    entropy: bool = False  # else squared error, which for classes is Gini's impurity
    many_ways_for_categories: bool = False
    many_ways_for_numbers: bool = False
    gain_ratio: bool = False
    gradients: bool = False  # the rows carry gradients, so only a gain shows that a split is of use
    l2: float = 0.0
    smoothing: float = 0.0  # the weight of rows without gradient that is added to each category to sort them
    noise: float = 0.0  # what a split of the rows at random gains on average; see `_luck`


class Scratch(NamedTuple):
    order: np.ndarray  # uint8: the bins that hold rows, between two 0s, and from _SORTED on as categories are sorted
    keys: np.ndarray  # float64 [256]
    sums: np.ndarray  # int64 [258, lanes]: the node's, then each branch's


@helper
def search(
    cells: np.ndarray, size: int, category: bool, criterion: Criterion, scratch: Scratch, branches: np.ndarray
) -> tuple[float, float]:
    """The gain, and the entropy of the branches' weights. Leaves each bin's branch, and branch 0's sums."""
    order, total, known = scratch.order, scratch.sums[0], 0
    for bin_ in range(1, size):
        order[np.uint64(1 + known)] = bin_
        known += cells[np.uint64(bin_), 0] != 0
    order[0], order[1 + known], unknown = 0, 0, int(cells[0, 0] != 0)
    if known + unknown < 2:
        return NO_SPLIT, 0.0
    _sum_bins(cells, order[: 1 + known], total)
    for bin_ in range(256):
        branches[bin_] = ABSENT
    if criterion.many_ways_for_categories if category else criterion.many_ways_for_numbers:
        return _many_ways(cells, order[1 : 1 + known], category, criterion, scratch.sums, branches)

    # Unknown is one more category, or else it is tried after all numbers and before them.
    best, best_cut, best_try, lanes = NO_SPLIT, 0, 0, cells.shape[1]
    tries = 1 + unknown if not category else 1 if lanes <= 3 else min(lanes - 1, _ORDERINGS)
    for attempt in range(tries):
        sequence = order[_sequence(cells, known + unknown, attempt, category, criterion, scratch)]
        if lanes == 2:
            gain, cut = _cut_by_totals(cells, sequence, total[0], total[1], criterion.noise * category, criterion)
        else:
            gain, cut = _cut_by_classes(cells, sequence, total, scratch.sums[1], criterion)
        if gain > best and (category or cut > attempt):  # unknown by itself must be the last branch
            best, best_cut, best_try = gain, cut, attempt
    if not best_cut:
        return NO_SPLIT, 0.0
    if best_try != tries - 1:
        sequence = order[_sequence(cells, known + unknown, best_try, category, criterion, scratch)]
    _sum_bins(cells, sequence[:best_cut], scratch.sums[1])
    left, whole = scratch.sums[1, 0], total[0]
    branches[0] = left < whole - left  # without unknown rows to learn from, they will follow the crowd
    for i, bin_ in enumerate(sequence):
        branches[bin_] = i >= best_cut
    if not criterion.gain_ratio:
        return best, 0.0
    return best, _spread(whole, criterion) - _spread(left, criterion) - _spread(whole - left, criterion)


@helper
def _sum_bins(cells: np.ndarray, bins: np.ndarray, sums: np.ndarray) -> None:
    for lane in range(len(sums)):
        total = 0
        for i in range(len(bins)):
            total += cells[bins[i], lane]
        sums[lane] = total


@helper
def _sequence(
    cells: np.ndarray, count: int, attempt: int, category: bool, criterion: Criterion, scratch: Scratch
) -> slice:
    """Where `scratch.order` has the bins in an order in which the best split is a cut."""
    bins, keys, units = scratch.order[1 : 1 + count], scratch.keys, criterion.units
    if not category:
        return slice(1 - attempt, 1 - attempt + count)
    lane = 1 + attempt if cells.shape[1] - 1 <= _ORDERINGS else _common_class(scratch.sums[0], attempt)
    for i in range(count):
        keys[i] = cells[bins[i], lane] / ((cells[bins[i], 0] >> units.count_bits) + criterion.smoothing * units.weight)
    for i in range(count):  # counting the smaller keys is the quickest sort of so few
        rank, key = 0, keys[i]
        for j in range(count):
            rank += (keys[j] < key) | ((keys[j] == key) & (j < i))
        scratch.order[_SORTED + rank] = bins[i]
    return slice(_SORTED, _SORTED + count)


@helper
def _common_class(total: np.ndarray, rank: int) -> int:
    """The lane of the class with `rank` heavier ones in the node."""
    chosen = 0
    for _ in range(rank + 1):
        heaviest = 0
        for lane in range(1, len(total)):
            lighter = total[lane] < total[chosen] or (total[lane] == total[chosen] and lane > chosen)
            if lighter and (not heaviest or total[lane] > total[heaviest]):
                heaviest = lane
        chosen = heaviest
    return chosen


@helper
def _cut_by_totals(
    cells: np.ndarray, sequence: np.ndarray, mass: int, total: int, noise: float, criterion: Criterion
) -> tuple[float, int]:
    """The fall in squared error, written as a difference of means so that no large terms cancel."""
    units, left_mass, left_total = criterion.units, 0, 0
    l2, most = criterion.l2 * units.weight, count_in(mass, units) - criterion.min_leaf
    both = (mass >> units.count_bits) + 2 * l2
    best, best_cut = NO_SPLIT, 0
    for i in range(len(sequence) - 1):
        left_mass += cells[sequence[i], 0]
        left_total += cells[sequence[i], 1]
        left, right = (left_mass >> units.count_bits) + l2, ((mass - left_mass) >> units.count_bits) + l2
        apart = left_total * right - (total - left_total) * left
        if apart * apart > best * (left * right) and criterion.min_leaf <= count_in(left_mass, units) <= most:
            worth = apart * apart / (left * right)
            if noise:
                worth -= noise * _luck(len(sequence), i + 1) * both * units.total**2 / units.weight
            if worth > best:
                best, best_cut = worth, i + 1
    gain = (best - float(total) ** 2 * l2 / (both - l2)) / both
    return gain * units.weight / units.total**2 if best_cut else NO_SPLIT, best_cut


@helper
def _luck(values: int, chosen: int) -> float:
    """How many times the noise the best such choice of categories gains by chance, beyond what a threshold does.

    That is close to the logarithm of the number of choices.
    """
    choices = math.lgamma(values + 1.0) - math.lgamma(chosen + 1.0) - math.lgamma(values - chosen + 1.0)
    return max(0.0, choices - math.log(BINS))


@helper
def _weight(mass: int, criterion: Criterion) -> float:
    return (mass >> criterion.units.count_bits) / criterion.units.weight


@helper
def _spread(mass: int, criterion: Criterion) -> float:
    weight = _weight(mass, criterion)
    return weight * np.log2(weight) if mass else 0.0


@helper
def _impurity(first: np.ndarray, sign: int, second: np.ndarray, criterion: Criterion) -> float:
    """Impurity times weight, of the rows of `first` with or without those of `second`."""
    mass, parts = first[0] + sign * second[0], 0.0
    for lane in range(1, len(first)):
        part = first[lane] + sign * second[lane]
        parts += _spread(part, criterion) if criterion.entropy else _weight(part, criterion) ** 2
    if criterion.entropy:
        return _spread(mass, criterion) - parts
    return _weight(mass, criterion) - parts / _weight(mass, criterion)


@helper
def _alone(sums: np.ndarray, criterion: Criterion) -> float:
    return _impurity(sums, np.int64(0), sums, criterion)


@helper
def _add(source: np.ndarray, target: np.ndarray) -> None:
    for lane in range(len(target)):
        target[lane] += source[lane]


@helper
def _cut_by_classes(
    cells: np.ndarray, sequence: np.ndarray, total: np.ndarray, left: np.ndarray, criterion: Criterion
) -> tuple[float, int]:
    _sum_bins(cells, sequence[:0], left)
    least, best_cut, most = np.inf, 0, count_in(total[0], criterion.units) - criterion.min_leaf
    for i in range(len(sequence) - 1):
        _add(cells[sequence[i]], left)
        if criterion.min_leaf <= count_in(left[0], criterion.units) <= most:
            impurity = _alone(left, criterion) + _impurity(total, np.int64(-1), left, criterion)
            if impurity < least:
                least, best_cut = impurity, i + 1
    return max(0.0, _alone(total, criterion) - least) if best_cut else NO_SPLIT, best_cut


@helper
def _many_ways(
    cells: np.ndarray, bins: np.ndarray, category: bool, criterion: Criterion, sums: np.ndarray, branches: np.ndarray
) -> tuple[float, float]:
    """A branch for each bin. A small bin of numbers joins its neighbours, and a small category joins unknown."""
    ways, first, gathered, rest = 0, 0, 0, sums[-1]
    _sum_bins(cells, bins[:0], rest)
    _add(cells[0], rest)
    for i, bin_ in enumerate(bins):
        gathered += count_in(cells[bin_, 0], criterion.units)
        if gathered >= criterion.min_leaf:
            _sum_bins(cells, bins[first : i + 1], sums[1 + ways])
            for member in bins[first : i + 1]:
                branches[member] = ways
            ways, first, gathered = ways + 1, i + 1, 0
        elif category:
            _add(cells[bin_], rest)
            first, gathered = i + 1, 0
    for bin_ in bins[first : len(bins) if ways else 0]:
        _add(cells[bin_], sums[ways])
        branches[bin_] = ways - 1

    rest_rows = count_in(rest[0], criterion.units)
    if ways and rest_rows >= criterion.min_leaf and (ways == 1 or rest[0] != cells[0, 0]):
        branches[0], ways = ways, ways + 1
        _sum_bins(cells, bins[:0], sums[ways])
    elif ways < 2:
        return NO_SPLIT, 0.0
    else:  # the rest goes where it adds the least impurity, or if there is none, with the crowd
        least = np.inf
        for way in range(ways):
            own = sums[1 + way]
            cost = _impurity(own, np.int64(1), rest, criterion) - _alone(own, criterion) if rest_rows else -own[0]
            if cost < least:
                least, branches[0] = cost, way
    _add(rest, sums[1 + branches[0]])
    gain, spread = _alone(sums[0], criterion), _spread(sums[0, 0], criterion)
    for way in range(1, 1 + ways):
        gain, spread = gain - _alone(sums[way], criterion), spread - _spread(sums[way, 0], criterion)
    return max(0.0, gain), spread
