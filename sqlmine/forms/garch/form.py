"""GARCH models, one for each series."""

import numpy as np

from sqlmine.data.kernels import kernel
from sqlmine.data.series.panel import Panel
from sqlmine.forms.forecaster import Forecaster, Terms, numbered
from sqlmine.forms.garch.tables import GARCH_SERIES, MAX_LAGS
from sqlmine.forms.stored import StoredRows


class Garch(Forecaster):
    table = GARCH_SERIES

    def predict(self, panel: Panel) -> tuple[np.ndarray, np.ndarray]:
        # Gaps are closed up, as in the fit. Only the steps after the last value are forecast.
        kept = panel.known | (np.arange(len(panel.values)) >= panel.latest[panel.starts[1:] - 1][panel.owners])
        places = np.append(0, np.cumsum(kept))
        means, variances = self.column("mean")[panel.owners], np.empty(places[-1])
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
    """A missing square is replaced by its expectation."""
    for s in range(len(omega)):
        for t in range(starts[s], starts[s + 1]):
            out[t] = omega[s]
            for lag in range(alpha.shape[1]):
                out[t] += alpha[s, lag] * (squares[t - 1 - lag] if t - lag > starts[s] else first[s])
            for lag in range(beta.shape[1]):
                out[t] += beta[s, lag] * (out[t - 1 - lag] if t - lag > starts[s] else first[s])
            if np.isnan(squares[t]):
                squares[t] = out[t]
