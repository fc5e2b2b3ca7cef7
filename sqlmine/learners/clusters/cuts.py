"""Judges the clusters that each value of eps would give."""

import math
from itertools import groupby
from typing import NamedTuple

import numpy as np

COVERED = 0.5  # the share of all rows that the large clusters must hold

_LARGE = 0.05  # of the largest cluster's rows
_CROWD = 14  # standard errors of a count, in one dimension
_PEAK = 0.05  # the share of a cluster's rows that must be in a crowd
_STEADY = 1.25  # the ratio of eps over which chance does not keep a number of clusters


class Cut(NamedTuple):
    """The large clusters at one eps, or none if they leave out too many rows."""

    eps: float
    shares: np.ndarray  # of all rows
    peaked: np.ndarray  # whether each is much denser inside than at its edge

    @classmethod
    def of(cls, eps: float, shares: np.ndarray, crowded: np.ndarray) -> Cut:
        """`crowded` is the share of all rows that are in each cluster and have a crowd around them."""
        large = shares >= _LARGE * shares.max(initial=0)
        large &= shares[large].sum() >= COVERED
        return cls(eps, shares[large], crowded[large] >= _PEAK * shares[large])


def crowd_of(least: int, dimensions: float) -> int:
    """Too many rows to meet by chance, where clusters part at `least`. More dimensions leave fewer gaps by chance."""
    return math.ceil(least + _CROWD * math.sqrt(least) / max(1, dimensions))


def clearest(cuts: list[Cut]) -> np.ndarray:
    """The rising values of eps in the best run of cuts with the same number of clusters, as far as its best cut.

    Even shapeless rows fall in pieces at some eps, so a cluster counts only if it is peaked or the run is steady.
    """

    def judged(run: list[Cut]) -> tuple[tuple[float, bool, float], list[Cut]]:
        ratio = run[-1].eps / run[0].eps
        parted = np.array([_parted(cut.shares[cut.peaked | (ratio >= _STEADY)]) for cut in run])
        return (parted @ parted, len(run[0].shares) == 1, ratio), run[: len(run) - parted[::-1].argmax()]

    runs = groupby(sorted(cuts, key=lambda cut: cut.eps), lambda cut: len(cut.shares))
    _, best = max((judged(list(run)) for _, run in runs), key=lambda each: each[0])
    return np.array([cut.eps for cut in best])


def _parted(shares: np.ndarray) -> float:
    """The chance that two rows are in different ones of these clusters."""
    return float(shares @ (shares.sum() - shares))
