"""GARCH models, one for each series."""

import numpy as np

from sqlmine.data.kernels import helper, kernel
from sqlmine.data.series.panel import Panel
from sqlmine.forms.forecaster import Forecaster, Terms, numbered
from sqlmine.forms.garch.tables import GARCH_SERIES, MAX_LAGS
from sqlmine.forms.stored import StoredRows


class Garch(Forecaster):
    table = GARCH_SERIES

    def predict(self, panel: Panel) -> tuple[np.ndarray, np.ndarray]:
        # Gaps are closed up, as in the fit. Only the steps after the last value are forecast.
        kept = panel.known | ~panel.before(panel.ends)
        places = np.append(0, np.cumsum(kept))
        means, variances = np.repeat(self.column("mean"), panel.lengths), np.empty(places[-1])
        weights = self.column("omega"), self.matrix("alpha"), self.matrix("beta"), self.column("first_variance")
        _variances((panel.values - means)[kept] ** 2, places[panel.starts], *weights, variances)
        return means, variances[places[:-1]]

    def terms(self, regressors: list[str]) -> Terms:
        alpha, beta = self.matrix("alpha", np.nan), self.matrix("beta", np.nan)
        names = ["(intercept)", "omega", *numbered("alpha", alpha.shape[1]), *numbered("beta", beta.shape[1])]
        return Terms(names, np.column_stack([self.column("mean"), self.column("omega"), alpha, beta]))

    def methods(self, periods: np.ndarray) -> list[str]:
        orders = zip(self.sizes("alpha").tolist(), self.sizes("beta").tolist(), strict=True)
        return [f"GARCH({p},{q})" if q else f"ARCH({p})" for p, q in orders]

    def validate(self, stored: StoredRows, panel: Panel) -> None:
        for name in ("alpha", "beta"):
            stored.require(self.sizes(name) <= MAX_LAGS, name)


@kernel
def _variances(
    squares: np.ndarray,
    starts: np.ndarray,
    omega: np.ndarray,
    alpha: np.ndarray,
    beta: np.ndarray,
    first: np.ndarray,
    out: np.ndarray,
) -> None:
    for s in range(len(omega)):
        points = slice(starts[s], starts[s + 1])
        follow_shocks(squares[points], omega[s], alpha[s], beta[s], first[s], out[points])


@helper
def follow_shocks(
    squares: np.ndarray, omega: float, alpha: np.ndarray, beta: np.ndarray, first: float, out: np.ndarray
) -> None:
    """Each step's variance. A missing square is replaced by its expectation."""
    # Most models have one lag of each kind, which is quicker to carry than to read back.
    last_alpha, last_beta = alpha[0] if len(alpha) else 0.0, beta[0] if len(beta) else 0.0
    square, variance, longer = first, first, max(len(alpha), len(beta)) > 1
    for t in range(len(squares)):
        variance = omega + last_alpha * square + last_beta * variance
        if longer:
            for lag in range(1, len(alpha)):
                variance += alpha[lag] * (squares[t - 1 - lag] if lag < t else first)
            for lag in range(1, len(beta)):
                variance += beta[lag] * (out[t - 1 - lag] if lag < t else first)
        if np.isnan(squares[t]):
            squares[t] = variance
        out[t], square = variance, squares[t]
