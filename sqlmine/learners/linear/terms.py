"""Chooses the terms of a linear model."""

import math
from itertools import combinations_with_replacement

import numpy as np

from sqlmine.data.dataset import Dataset, Summary
from sqlmine.data.encoding import Encoding
from sqlmine.data.kernels import kernel
from sqlmine.errors import SqlmineError, shown
from sqlmine.forms.linear.design import Design
from sqlmine.forms.linear.names import input_kinds, input_names

MAX_TERMS = 4000  # solving takes their square in memory, and their cube in time
_WILD = 1e4  # times the range of most values


def learn_design(data: Dataset, notes: list[str], degree: int = 1, most: int = MAX_TERMS) -> Design:
    """`degree` multiplies the numbers, but not BOOLEAN ones. Rare values share a term if there would be over `most`."""
    centers, scales = centers_and_scales(data.summary)
    flags = np.flatnonzero(data.summary.has_unknown)
    multiplied = [i for i, kind in enumerate(input_kinds(data.encoding)) if kind not in ("boolean", "category")]
    products = math.comb(len(multiplied) + degree, degree) - len(multiplied) - 1
    needed = 1 + len(centers) + products + len(flags) + 2 * len(data.encoding.vocabularies)
    if needed > most:
        raise SqlmineError(
            f"the model would have {needed:,} terms, and the limit is {most:,}. "
            f"Use {'a lower degree or ' * (degree > 1)}fewer features."
        )
    levels = commonest_levels(data.encoding, most - needed, notes)
    return Design(centers, scales, _products(len(centers), multiplied, degree), flags, levels)


def centers_and_scales(summary: Summary) -> tuple[np.ndarray, np.ndarray]:
    """The means of the summary's sample, and powers of two that bring each number within 1 of its mean.

    A few wild values are drawn in first, or the others would keep a large offset.
    """
    lowest, highest = np.nan_to_num(summary.lowest), np.nan_to_num(summary.highest)
    scales = np.ldexp(1.0, np.clip(np.frexp(highest / 2 - lowest / 2)[1] + 1, -1000, 1023))
    few = np.sort(summary.sample.numbers[:, :: 1 + summary.sample.rows // 1000], axis=1)
    ranks = (np.count_nonzero(few == few, axis=1)[:, None] * [0.1, 0.5, 0.9]).astype(np.int64)
    low, middle, high = np.take_along_axis(few, ranks, axis=1).T / scales
    middle = np.where(middle == middle, middle, (lowest / 2 + highest / 2) / scales)
    reach, offsets = np.where(high > low, _WILD * (high - low), np.inf), np.empty(len(scales))
    _mean_offsets(summary.sample.numbers, 1 / scales, middle, reach, offsets)
    return scales * (middle + offsets), scales


@kernel
def _mean_offsets(
    numbers: np.ndarray, factors: np.ndarray, middles: np.ndarray, reaches: np.ndarray, out: np.ndarray
) -> None:
    for j in range(len(numbers)):
        total, known, factor, middle, reach = 0.0, 0, factors[j], middles[j], reaches[j]
        for value in numbers[j]:
            if value == value:
                total, known = total + max(-reach, min(value * factor - middle, reach)), known + 1
        out[j] = total / max(1, known)


def target_scaling(sample: np.ndarray, centered: bool) -> tuple[float, float]:
    """An origin and a power of two that bring a sample of the target within 1 of 0."""
    origin = float(np.sort(sample)[len(sample) // 2]) * centered
    return origin, float(np.ldexp(1.0, np.clip(np.frexp(np.abs(sample / 2 - origin / 2).max())[1] + 1, -1000, 1023)))


def _products(numbers: int, multiplied: list[int], degree: int) -> np.ndarray:
    """Every product of two or more of the multiplied numbers, by rising degree."""
    places: dict[tuple[int, ...], int] = {(number,): 1 + number for number in range(numbers)}
    products = []
    for size in range(2, degree + 1):
        for factors in combinations_with_replacement(multiplied, size):
            products.append((places[factors[:-1]], 1 + factors[-1]))
            places[factors] = 1 + len(places)
    return np.array(products, np.int64).reshape(-1, 2)


def commonest_levels(encoding: Encoding, room: int, notes: list[str], each: int | None = None) -> np.ndarray:
    """How many values of each category stand alone: the commonest `room` of them all, and at most `each` of one."""
    vocabularies, counts = encoding.vocabularies, [vocabulary.counts[:each] for vocabulary in encoding.vocabularies]
    owners = np.repeat(np.arange(len(counts)), list(map(len, counts)))
    commonest = np.argsort(-np.concatenate([[], *counts]), kind="stable")[:room]
    levels = np.bincount(owners[commonest], minlength=len(counts))
    notes += [
        f"{shown(name)} has {len(values):,} values, and the model has room for {kept:,}. The rarer ones count as one."
        for name, values, kept in zip(input_names(encoding)[encoding.numbers :], vocabularies, levels, strict=True)
        if kept + 1 < len(values)
    ]
    return levels
