"""Chooses how each number and category enters the network."""

from collections.abc import Callable
from functools import partial
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from sqlmine.data.dataset import Dataset
from sqlmine.forms.network.scaling import Scaling

_FENCE = 6.0  # robust deviations from the median, past which a value of an even column counts as a slip
_SHARES = np.array([0.002, 0.03, 0.16, 0.5, 0.84, 0.97, 0.998])
_NORMAL_SCORES = np.array([NormalDist().inv_cdf(share) for share in _SHARES])
_END_SCORE = 3.5
_HIGHEST = 4.0  # a rare flag would otherwise stand far out
_MAX_LEVELS = 131_072
_LARGEST, _HEADROOM, _FAINT = np.finfo(np.float64).max, 2.0**16, 1e-280


class Curve(NamedTuple):
    knots: np.ndarray
    heights: np.ndarray
    if_unknown: float = 0.0


Draw = Callable[[np.ndarray, float, float], Curve]  # given a sorted sample of a number, its lowest and its highest

_UNKNOWN_FLAG = Curve(np.zeros(1), np.zeros(1), 1.0)


def learn_scaling(data: Dataset, numbers: int) -> Scaling:
    """Of the first `numbers`, and all categories."""
    summary = data.summary
    inputs: list[tuple[int, Curve]] = []
    for number, sample in enumerate(np.sort(summary.sample.numbers[:numbers], axis=1)):
        known = sample[: np.searchsorted(sample, np.nan)]
        inputs.append((number, _curve(_scaled, known, summary.lowest[number], summary.highest[number])))
        if summary.has_unknown[number]:
            inputs.append((number, _UNKNOWN_FLAG))
    return _joined(inputs, own_levels(data, _MAX_LEVELS))


def learn_curves(
    samples: list[np.ndarray], lowest: np.ndarray, highest: np.ndarray, draw: Draw | None = None
) -> Scaling:
    """An input for each sorted sample of known values."""
    curves = map(partial(_curve, draw or _scaled), samples, lowest, highest, strict=True)
    return _joined(list(enumerate(curves)), np.zeros(0, np.int64))


def own_levels(data: Dataset, most: int) -> np.ndarray:
    counts = [np.count_nonzero(vocabulary.counts >= least_rows(data)) for vocabulary in data.encoding.vocabularies]
    return np.minimum(most, np.array(counts, np.int64))


def _joined(inputs: list[tuple[int, Curve]], levels: np.ndarray) -> Scaling:
    return Scaling(
        numbers=np.array([number for number, _ in inputs], np.int64),
        starts=np.cumsum([0, *(len(each.knots) for _, each in inputs)]),
        knots=np.concatenate([[], *(each.knots for _, each in inputs)]),
        heights=np.concatenate([[], *(each.heights for _, each in inputs)]),
        if_unknown=np.array([each.if_unknown for _, each in inputs], np.float64),
        levels=levels,
    )


def _curve(draw: Draw, known: np.ndarray, lowest: float, highest: float) -> Curve:
    """At either end of what a double holds, no difference between knots may overflow, nor the slope between them."""
    unit = _HEADROOM if max(-lowest, highest) > _LARGEST / _HEADROOM else 1.0
    known, ends = (
        np.where(np.abs(values) < _FAINT, 0, values / unit) for values in (known, np.array([lowest, highest]))
    )
    curve = draw(known, *ends)
    if unit == 1:
        return curve
    knots = np.unique(np.clip([*curve.knots, np.clip(0, *curve.knots[[0, -1]])], -_LARGEST / unit, _LARGEST / unit))
    return Curve(knots * unit, np.interp(knots, curve.knots, curve.heights))


def _scaled(known: np.ndarray, lowest: float, highest: float) -> Curve:
    """Standardize an even column, and bend a skewed one towards a bell. `known` is a sorted sample."""
    if not lowest < highest:
        return Curve(np.zeros(1), np.zeros(1))
    known = known if len(known) else np.array([lowest, highest])
    quantiles = known[(_SHARES * len(known)).astype(int)]
    if spread := _even_spread(known, quantiles, highest - lowest):
        median = quantiles[3]
        knots = np.clip([lowest, highest], median - _FENCE * spread, median + _FENCE * spread)
        body = (np.clip(known, *knots) - median) / spread
        ends = (knots - median) / spread - body.mean()
        return Curve(knots, ends / max(body.std(), np.abs(ends).max() / _HIGHEST))
    knots, groups = np.unique([lowest, *quantiles, highest], return_inverse=True)
    scores = np.concatenate([[-_END_SCORE], _NORMAL_SCORES, [_END_SCORE]])
    return Curve(knots, np.array([min(scores[groups == group], key=abs) for group in range(len(knots))]))


def _even_spread(known: np.ndarray, quantiles: np.ndarray, span: float) -> float:
    """A robust deviation, or 0 if the column is skewed."""
    least, low, lower, median, upper, high, most = quantiles
    if lower == upper:  # mostly one value: without a long tail it is a flag, a count or a pixel
        return span if (most - least) * _FENCE >= span else 0.0
    spread = (upper - lower) / 2
    slips = np.count_nonzero(np.abs(known - median) > _FENCE * spread)
    lopsided = lower < median < upper and abs(high + low - 2 * median) > 0.7 * (high - low)
    return 0.0 if lopsided or slips > max(1, _SHARES[0] * len(known)) else spread


def least_rows(data: Dataset) -> int:
    """What a value needs for weights of its own. Fewer rows would be learned by heart, unless a few is all there is."""
    return min(10, 1 + len(data) // 200)
