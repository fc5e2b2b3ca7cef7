"""Trends, one for each series."""

from math import comb

import numpy as np

from sqlmine.data.series.panel import Panel
from sqlmine.forms.forecaster import Forecaster, Terms, numbered
from sqlmine.forms.stored import StoredRows
from sqlmine.forms.trend.tables import MAX_DEGREE, TREND_SERIES


class Trend(Forecaster):
    table = TREND_SERIES

    def predict(self, panel: Panel) -> tuple[np.ndarray, np.ndarray]:
        owners, polynomial, covariance = panel.owners, self.matrix("polynomial"), self.matrix("covariance")
        u, size = panel.positions / self.column("half_span")[owners] - 1, polynomial.shape[1]
        trend = sum(polynomial[owners, i] * u**i for i in range(size))
        doubt = sum(covariance[owners, i] * u ** sum(divmod(i, size)) for i in range(size * size))
        exponential, multiplicative = self.column("exponential")[owners], self.column("multiplicative")[owners]
        trend = np.where(exponential, np.exp(trend * exponential), trend)
        season = self.matrix("seasons", width=1)[owners, panel.positions % np.maximum(self.sizes("seasons"), 1)[owners]]
        doubt *= (np.where(exponential, trend, 1) * (1 + season * multiplicative)) ** 2
        # Each season is a mean over the cycles, and so is itself uncertain.
        noise = self.column("variance") * (
            1 + np.maximum(self.sizes("seasons") - 1, 0) / (2 * self.column("half_span"))
        )
        return trend + season * np.where(multiplicative, trend, 1), noise[owners] + doubt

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
