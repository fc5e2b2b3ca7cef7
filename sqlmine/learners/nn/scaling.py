"""Chooses how each number and category enters the network."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from sqlmine.data.dataset import Dataset
from sqlmine.forms.network.scaling import Scaling

_FENCE = 6.0  # robust deviations from the median, past which a value of an even column counts as a slip
_SHARES = np.array([0.002, 0.03, 0.16, 0.5, 0.84, 0.97, 0.998])
_NORMAL_SCORES = np.array([NormalDist().inv_cdf(share) for share in _SHARES])
_END_SCORE = 3.5
_MAX_LEVELS = 131_072


class _Input(NamedTuple):
    knots: np.ndarray
    heights: np.ndarray
    if_unknown: float = 0.0


_UNKNOWN_FLAG = _Input(np.zeros(1), np.zeros(1), 1.0)


def learn_scaling(data: Dataset) -> tuple[Scaling, list[int]]:
    """The scaling, and the numbers that it found skewed."""
    summary = data.summary
    inputs: list[tuple[int, _Input]] = []
    skewed = []
    for number, sample in enumerate(np.sort(summary.sample.numbers, axis=1)):
        known = sample[: np.searchsorted(sample, np.nan)]
        scaled = _scaled(known, summary.lowest[number], summary.highest[number])
        inputs.append((number, scaled))
        if len(scaled.knots) > 2:
            skewed.append(number)
        if summary.has_unknown[number]:
            inputs.append((number, _UNKNOWN_FLAG))

    # A value with a few rows would be learned by heart. In a tiny table, a few rows are all there is.
    least = min(10, 1 + len(data) // 200)
    levels = [min(_MAX_LEVELS, np.count_nonzero(v.counts >= least)) for v in data.encoding.vocabularies]
    scaling = Scaling(
        numbers=np.array([number for number, _ in inputs], np.int64),
        starts=np.cumsum([0, *(len(each.knots) for _, each in inputs)]),
        knots=np.concatenate([[], *(each.knots for _, each in inputs)]),
        heights=np.concatenate([[], *(each.heights for _, each in inputs)]),
        if_unknown=np.array([each.if_unknown for _, each in inputs], np.float64),
        levels=np.array(levels, np.int64),
    )
    return scaling, skewed


def _scaled(known: np.ndarray, lowest: float, highest: float) -> _Input:
    """Standardize an even column, and bend a skewed one towards a bell. `known` is a sorted sample."""
    if not lowest < highest:
        return _Input(np.zeros(1), np.zeros(1))
    if not len(known):
        known = np.array([lowest, highest])
    quantiles = known[(_SHARES * len(known)).astype(int)]
    median, spread = quantiles[3], (quantiles[4] - quantiles[2]) / 2
    if spread == 0 and (quantiles[-1] - quantiles[0]) * _FENCE >= highest - lowest:
        spread = highest - lowest  # mostly one value, and no long tail: a flag, a count or a pixel
    if spread > 0:
        low, high = max(lowest, median - _FENCE * spread), min(highest, median + _FENCE * spread)
        body = (np.clip(known, low, high) - median) / spread
        center, deviation = body.mean(), body.std()
        slips = np.count_nonzero((known < low) | (known > high))
        lopsided = abs(quantiles[5] + quantiles[1] - 2 * median) > 0.7 * (quantiles[5] - quantiles[1])
        if slips <= max(1, 0.002 * len(known)) and not (
            lopsided and spread < highest - lowest and quantiles[2] < median < quantiles[4]
        ):
            knots = np.array([low, high])
            ends = (knots - median) / spread - center
            return _Input(knots, ends / max(deviation, np.abs(ends).max() / 4))
    knots, groups = np.unique([lowest, *quantiles, highest], return_inverse=True)
    scores = np.concatenate([[-_END_SCORE], _NORMAL_SCORES, [_END_SCORE]])
    heights = np.array([min(scores[groups == group], key=abs) for group in range(len(knots))])
    return _Input(knots, heights)
