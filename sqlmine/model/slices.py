"""Divides each input into a few ranges or values, from its spread in training."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sqlmine.data.encoding import Feature
from sqlmine.forms.trees.conditions import CategoryWriter, Choice, Interval, NumberWriter
from sqlmine.model.model import Model
from sqlmine.model.profile import QUANTILES

_MOST_VALUES = 200  # of a category, the commonest
_RANGES = 5
_FEW = 8  # a number with no more quantiles that differ gets a range for each
_TIME_STEPS = (86400, 3600, 60, 1)


class Slices(NamedTuple):
    """The ranges of one number, rising and then perhaps unknown, or the values of one category, by code."""

    name: str
    slot: int  # its row in `Inputs.codes` if it has no `edges`, else in `Inputs.numbers`
    edges: np.ndarray | None  # the highest value of each range but the last
    values: list[str | None]
    rules: list[str]
    shares: np.ndarray  # of the training rows
    examples: list[np.ndarray]


def slices_of(model: Model) -> list[Slices]:
    """Inputs that hardly vary are left out."""
    found = []
    for feature, slot in zip(model.encoding.features, model.encoding.slots, strict=True):
        if feature.kind == "category":
            found.append(_values(feature, slot))
        for number in range(slot, slot + feature.width):
            spread = model.profile.quantiles[number], model.profile.unknown_shares[number]
            if not np.isnan(spread[0][0]):
                found.append(_ranges(feature, number - slot, number, *spread))
    return [slices for slices in found if len(slices.values) > 1]


def _values(feature: Feature, slot: int) -> Slices:
    assert feature.vocabulary is not None
    writer, counts = CategoryWriter(feature), feature.vocabulary.counts
    values = feature.vocabulary.values[:_MOST_VALUES].to_pylist()
    rules = [writer.rule(Choice(frozenset([code]), False)) for code in range(len(values))]
    shares = counts[:_MOST_VALUES] / max(1, counts.sum())
    return Slices(feature.name, slot, None, values, rules, shares, list(np.arange(len(values))[:, None]))


def _ranges(feature: Feature, item: int, slot: int, quantiles: np.ndarray, unknown_share: float) -> Slices:
    if feature.kind == "boolean":  # a rare side falls between the quantiles
        quantiles = np.sort(np.concatenate([quantiles, np.setdiff1d([0.0, 1.0], quantiles)]))
    writer, edges = NumberWriter(feature, item), _edges(feature, quantiles)
    bounds = [-math.inf, *edges.tolist(), math.inf]
    intervals = [Interval(above, at_most, False) for above, at_most in pairwise(bounds)]
    examples = np.split(quantiles, np.searchsorted(quantiles, edges, "right"))
    shares = [len(each) / len(quantiles) * (1 - unknown_share) for each in examples]
    name = feature.name + f"[{item + 1}]" * (feature.kind == "list")
    values: list[str | None] = [
        f"{interval.at_most:.0f}"
        if feature.type.endswith(("INT", "INTEGER")) and interval.at_most - interval.above == 1
        else writer.caption(interval).removeprefix(f"{name} ").removeprefix("= ")
        for interval in intervals
    ]
    if unknown_share:
        intervals, values = [*intervals, Interval(0, 0, True)], [*values, None]
        shares, examples = [*shares, unknown_share], [*examples, np.array([np.nan])]
    return Slices(name, slot, edges, values, list(map(writer.rule, intervals)), np.array(shares), examples)


def _edges(feature: Feature, quantiles: np.ndarray) -> np.ndarray:
    distinct = np.unique(quantiles)
    places = np.arange(len(distinct))
    if len(distinct) > _FEW:
        ranks = np.arange(1, _RANGES) * QUANTILES // _RANGES
        places = np.unique(np.minimum(np.searchsorted(distinct, quantiles[ranks]), len(distinct) - 2))
    gaps = [distinct[place : place + 2].tolist() for place in places if place < len(distinct) - 1]
    return np.array([_roundest(low, high, feature.kind == "timestamp") for low, high in gaps])


def _roundest(low: float, high: float, is_time: bool) -> float:
    """The number from `low` to below `high` that is shortest to write."""
    middle = low / 2 + high / 2
    if is_time:
        candidates = [float(middle // step * step) for step in _TIME_STEPS]
    else:
        candidates = [float(f"{value:.{digits}g}") for digits in range(1, 16) for value in (low, middle)]
    return next((candidate for candidate in candidates if low <= candidate < high), low)
