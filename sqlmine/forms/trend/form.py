"""Trends, one for each series."""

from math import comb

import numpy as np

from sqlmine.data.kernels import helper, kernel
from sqlmine.data.series.panel import Panel
from sqlmine.forms.forecaster import Forecaster, Terms, numbered
from sqlmine.forms.stored import StoredRows
from sqlmine.forms.trend.tables import MAX_DEGREE, TREND_SERIES


class Trend(Forecaster):
    table = TREND_SERIES

    def predict(self, panel: Panel) -> tuple[np.ndarray, np.ndarray]:
        half_spans, periods = self.column("half_span"), np.maximum(self.sizes("seasons"), 1)
        # Each season is a mean over the cycles, and so is itself uncertain.
        noise = self.column("variance") * (1 + (periods - 1) / (2 * half_spans))
        shapes = self.column("exponential"), self.column("multiplicative"), half_spans, periods, noise
        matrices = self.matrix("polynomial"), self.matrix("covariance"), self.matrix("seasons", width=1)
        means, variances = np.empty((2, len(panel.values)))
        _predict(panel.starts, *shapes, *matrices, means, variances)
        return means, variances

    def terms(self, regressors: list[str]) -> Terms:
        polynomial, seasons = self.matrix("polynomial"), self.matrix("seasons", np.nan)
        size = polynomial.shape[1]
        names = ["(intercept)", "t", *(f"t^{power}" for power in range(2, size))][:size]
        in_steps = np.einsum("sij,sj->si", to_steps(self.column("half_span"), size), polynomial)
        seasons += self.column("multiplicative")[:, None]
        return Terms(names + numbered("season", seasons.shape[1]), np.column_stack([in_steps, seasons]))

    def methods(self, periods: np.ndarray) -> list[str]:
        shapes = np.select(
            [self.column("exponential"), self.sizes("polynomial") > 2], ["exponential", "polynomial"], "linear"
        )
        seasons = [self.column("multiplicative"), self.sizes("seasons") > 0]
        return (
            shapes + np.select(seasons, [" trend, multiplicative seasons", " trend, additive seasons"], " trend")
        ).tolist()

    def degrees(self, counts: np.ndarray) -> np.ndarray:
        return np.maximum(counts - self.sizes("polynomial") - np.maximum(self.sizes("seasons") - 1, 0), 1)

    def validate(self, stored: StoredRows, panel: Panel) -> None:
        sizes = self.sizes("polynomial")
        stored.require((sizes == sizes[0]) & (sizes > 1) & (sizes <= MAX_DEGREE + 1), "polynomial")
        stored.require(self.sizes("covariance") == sizes**2, "covariance")
        stored.require((self.sizes("seasons") == 0) | (self.sizes("seasons") == panel.periods), "seasons")
        stored.require(self.column("half_span") > 0, "half_span")


def to_steps(half_spans: np.ndarray, size: int) -> np.ndarray:
    """For each series, the matrix that rewrites a stored polynomial in powers of the step."""
    binomials = np.array([[comb(j, i) * (-1) ** (i + j) for j in range(size)] for i in range(size)])
    return binomials / (half_spans[:, None] ** np.arange(size))[:, :, None]


@helper
def value_at(polynomial: np.ndarray, u: float) -> float:
    value = 0.0
    for coefficient in polynomial[::-1]:
        value = value * u + coefficient
    return value


@kernel
def _predict(
    starts: np.ndarray,
    exponential: np.ndarray,
    ratios: np.ndarray,
    half_spans: np.ndarray,
    periods: np.ndarray,
    noise: np.ndarray,
    polynomials: np.ndarray,
    covariances: np.ndarray,
    seasons: np.ndarray,
    means: np.ndarray,
    variances: np.ndarray,
) -> None:
    size = polynomials.shape[1]
    for s in range(len(periods)):
        phase = 0
        for t in range(starts[s], starts[s + 1]):
            u, season, doubt = (t - starts[s]) / half_spans[s] - 1, seasons[s, phase], 0.0
            for row in range(size - 1, -1, -1):
                doubt = doubt * u + value_at(covariances[s][row * size : (row + 1) * size], u)
            trend = value_at(polynomials[s], u)
            if exponential[s]:
                trend = np.exp(trend)
                doubt *= trend * trend
            means[t] = trend * (1 + season) if ratios[s] else trend + season
            variances[t] = noise[s] + (doubt * (1 + season) ** 2 if ratios[s] else doubt)
            phase = phase + 1 if phase + 1 < periods[s] else 0
