"""Numbers that all but follow from earlier ones. A model may be erratic where they part, which no real row does."""

from statistics import NormalDist
from typing import NamedTuple, Self

import numpy as np

from sqlmine.forms.stored import Tables, lists_of
from sqlmine.model.tables import TIES

_MOST_NUMBERS, _ROWS, _ROWS_FOR_A_NUMBER = 100, 1000, 5
_LEFT_UNEXPLAINED = 0.05  # of a follower's variance
_MOST_UNKNOWN, _FARTHEST = 0.1, 10.0  # a share of the rows; spans from the median


class Scale(NamedTuple):
    """Ties are measured from each number's median, in the span of its quantiles."""

    middles: np.ndarray  # [numbers, 1]
    spans: np.ndarray

    @classmethod
    def of(cls, quantiles: np.ndarray) -> Self:
        spans = np.nan_to_num(quantiles[:, -1:] - quantiles[:, :1], nan=0, posinf=0)
        return cls(np.nan_to_num(quantiles[:, [quantiles.shape[1] // 2]]), np.where(spans > 0, spans, np.inf))

    def __call__(self, numbers: np.ndarray) -> np.ndarray:
        return (numbers - self.middles) / self.spans


class Ties(NamedTuple):
    followers: np.ndarray
    intercepts: np.ndarray
    slopes: np.ndarray  # [followers, numbers]; 0 for every follower
    deviations: np.ndarray  # of what the others leave

    @classmethod
    @np.errstate(over="ignore", invalid="ignore")
    def of(cls, sample: np.ndarray, quantiles: np.ndarray) -> Self:
        count = len(sample)
        if not 1 < count <= _MOST_NUMBERS:
            return cls(np.zeros(0, np.int32), np.zeros(0), np.zeros((0, count)), np.zeros(0))
        values = Scale.of(quantiles)(sample[:, :: -(sample.shape[1] // -_ROWS)])
        usual = np.abs(values) <= _FARTHEST
        used = usual.mean(axis=1) >= 1 - _MOST_UNKNOWN
        values = np.where(used[:, None], values, 0)[:, usual[used].all(axis=0)]
        rows = values.shape[1]
        means = values.sum(axis=1) / max(1, rows)
        left = np.einsum("ir,jr->ij", values, values) / max(1, rows) - np.outer(means, means)
        variances, mixes, followers, leaders = left.diagonal().copy(), np.eye(count), [], 0
        for number in np.flatnonzero(variances > 1e-9):  # takes each leader out of the numbers after it
            if left[number, number] < _LEFT_UNEXPLAINED * variances[number]:
                followers.append(number)
            elif _ROWS_FOR_A_NUMBER * (leaders := leaders + 1) <= rows:
                factors = left[number + 1 :, [number]] / left[number, number]
                left[number + 1 :] -= factors * left[number]
                mixes[number + 1 :] -= factors * mixes[number]
        deviations = np.sqrt(np.maximum(left.diagonal()[followers], 0))
        slopes = (np.eye(count) - mixes)[followers]
        return cls(np.array(followers, np.int32), (mixes[followers] * means).sum(axis=1), slopes, deviations)

    def noise(self, rows: int) -> np.ndarray:
        """[followers, rows], spread as what the others leave of them."""
        normal = [NormalDist().inv_cdf((row + 0.5) / rows) for row in range(rows)]
        return np.random.default_rng(1).permuted(np.outer(self.deviations, normal), axis=1)

    @np.errstate(over="ignore", invalid="ignore")
    def follow(self, numbers: np.ndarray, noise: np.ndarray, quantiles: np.ndarray) -> None:
        """Sets each follower's known values from the other numbers."""
        scale, own = Scale.of(quantiles), self.followers
        values = self.intercepts[:, None] + np.einsum("fn,nr->fr", self.slopes, np.nan_to_num(scale(numbers))) + noise
        values = scale.middles[own] + scale.spans[own] * values
        numbers[own] = np.where(np.isnan(numbers[own]) | ~np.isfinite(values), numbers[own], values)

    def to_tables(self) -> Tables:
        slopes = lists_of(self.slopes)
        return TIES.of(number=self.followers, intercept=self.intercepts, slopes=slopes, deviation=self.deviations)

    @classmethod
    def from_tables(cls, tables: Tables, numbers: int) -> Self:
        rows = TIES.read(tables)
        followers = rows.numbers("number")
        rows.require((np.diff(followers, prepend=-1) > 0) & (followers < min(numbers, _MOST_NUMBERS)), "number")
        return cls(followers, rows.numbers("intercept"), rows.matrix("slopes", numbers), rows.numbers("deviation"))
