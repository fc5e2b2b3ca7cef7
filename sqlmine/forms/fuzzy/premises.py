"""The IF side of a fuzzy system's rules."""

import math
from itertools import product
from typing import NamedTuple

import numpy as np


class Premise(NamedTuple):
    axis: int
    width: float  # of all its sets, so that only the nearest centre's can be the strongest
    centres: np.ndarray


def rule_count(premises: list[Premise]) -> int:
    return math.prod(len(premise.centres) for premise in premises)


def rule_sets(premises: list[Premise]) -> np.ndarray:
    """[rules, premises]: the set that each rule takes."""
    return np.array(list(product(*(range(len(premise.centres)) for premise in premises))), np.int64)


def gates(premises: list[Premise]) -> tuple[np.ndarray, np.ndarray]:
    """The log of each rule's firing, but for a part that all share, is linear: [rules, premises] and [rules]."""
    slopes, constants = np.zeros((rule_count(premises), len(premises))), np.zeros(rule_count(premises))
    for (_, width, centres), sets, own in zip(premises, rule_sets(premises).T, slopes.T, strict=True):
        own[:] = centres[sets] / width**2
        constants -= own * centres[sets] / 2
    return slopes, constants
