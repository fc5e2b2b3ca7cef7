"""Chooses the terms of a linear model."""

import math
from itertools import combinations_with_replacement

import numpy as np

from sqlmine.data.dataset import Dataset
from sqlmine.errors import SqlmineError, shown
from sqlmine.forms.linear.design import Design
from sqlmine.forms.linear.names import input_names

MAX_TERMS = 4000  # solving takes their square in memory, and their cube in time


def learn_design(data: Dataset, notes: list[str], degree: int = 1, most: int = MAX_TERMS) -> Design:
    """Centres are the means of the summary's sample. Scales are powers of two that bring each number within ±1."""
    summary, features = data.summary, data.encoding.features
    lowest, highest = np.nan_to_num(summary.lowest), np.nan_to_num(summary.highest)
    middles = lowest / 2 + highest / 2
    scales = np.ldexp(1.0, np.clip(np.frexp(highest / 2 - lowest / 2)[1] + 1, -1000, 1023))
    sample = (summary.sample.numbers - middles[:, None]) / scales[:, None]
    centers = middles + scales * (np.nansum(sample, axis=1) / np.maximum(1, (sample == sample).sum(axis=1)))
    flags = np.flatnonzero(summary.has_unknown)

    is_boolean = np.repeat([f.kind == "boolean" for f in features], [f.width for f in features])
    multiplied = np.flatnonzero(~is_boolean).tolist()
    products = math.comb(len(multiplied) + degree, degree) - len(multiplied) - 1
    needed = 1 + len(centers) + products + len(flags) + 2 * len(data.encoding.vocabularies)
    if needed > most:
        raise SqlmineError(
            f"the model would have {needed:,} terms, and the limit is {most:,}. "
            f"Use {'a lower degree or ' * (degree > 1)}fewer features."
        )
    levels = _levels(data, most - needed, most, notes)
    return Design(centers, scales, _products(len(centers), multiplied, degree), flags, levels)


def _products(numbers: int, multiplied: list[int], degree: int) -> np.ndarray:
    """Every product of two or more of the multiplied numbers, by rising degree."""
    places: dict[tuple[int, ...], int] = {(number,): 1 + number for number in range(numbers)}
    products = []
    for size in range(2, degree + 1):
        for factors in combinations_with_replacement(multiplied, size):
            products.append((places[factors[:-1]], 1 + factors[-1]))
            places[factors] = 1 + len(places)
    return np.array(products, np.int64).reshape(-1, 2)


def _levels(data: Dataset, room: int, most: int, notes: list[str]) -> np.ndarray:
    """The commonest values of all categories take the room that there is."""
    vocabularies = data.encoding.vocabularies
    owners = np.repeat(np.arange(len(vocabularies)), [len(vocabulary) for vocabulary in vocabularies])
    counts = np.concatenate([[], *(vocabulary.counts for vocabulary in vocabularies)])
    levels = np.bincount(owners[np.argsort(-counts, kind="stable")[:room]], minlength=len(vocabularies))
    names = input_names(data.encoding)[data.encoding.numbers :]
    notes += [
        f"The rarest {len(vocabulary) - kept:,} of the {len(vocabulary):,} values of {shown(name)} share one term, "
        f"since a model may have {most:,} terms."
        for name, vocabulary, kept in zip(names, vocabularies, levels, strict=True)
        if kept < len(vocabulary)
    ]
    return levels
