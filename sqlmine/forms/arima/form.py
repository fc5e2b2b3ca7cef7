"""ARIMA models, one for each series."""

import numpy as np
import pyarrow as pa

from sqlmine.data.kernels import kernel
from sqlmine.data.series.panel import Panel
from sqlmine.forms.arima.filter import GAP_BUDGET, Filter, reach_of, run_filter
from sqlmine.forms.arima.tables import ARIMA_SERIES, MAX_DIFFERENCES, MAX_ORDER, MAX_REACH
from sqlmine.forms.forecaster import Forecaster, Terms, numbered
from sqlmine.forms.stored import StoredRows, lists_of

POLYNOMIALS = {"ar": "ar", "ma": "ma", "seasonal_ar": "sar", "seasonal_ma": "sma"}  # columns, and their terms' names


class Arima(Forecaster):
    table = ARIMA_SERIES

    def orders(self, periods: np.ndarray) -> np.ndarray:
        return np.column_stack([*map(self.sizes, POLYNOMIALS), self.column("d"), self.column("seasonal_d"), periods])

    def predict(self, panel: Panel) -> tuple[np.ndarray, np.ndarray]:
        orders = self.orders(panel.periods)
        coefficients = np.stack([self.matrix(name, width=orders[:, :4].max()) for name in POLYNOMIALS], axis=1)
        line = panel.spread(self.column("intercept")) + panel.spread(self.column("drift")) * panel.positions
        line += (panel.spread(self.matrix("slopes")) * panel.regressors).sum(axis=1)
        room = Filter.sized(reach_of(orders).max(), len(line))
        _predict(panel.values - line, panel.starts, orders, coefficients, GAP_BUDGET, room)
        return room.means + line, room.variances * panel.spread(self.column("variance"))

    def terms(self, regressors: list[str]) -> Terms:
        lagged = {term: self.matrix(name, np.nan) for name, term in POLYNOMIALS.items()}
        intercept = np.where(self.column("d") + self.column("seasonal_d"), np.nan, self.column("intercept"))
        drift = np.where(self.column("has_drift"), self.column("drift"), np.nan)
        names = [name for term, matrix in lagged.items() for name in numbered(term, matrix.shape[1])]
        estimates = np.column_stack([*lagged.values(), intercept, drift, self.matrix("slopes", width=len(regressors))])
        return Terms([*names, "(intercept)", "drift", *regressors], estimates)

    def methods(self, periods: np.ndarray) -> list[str]:
        return [
            f"ARIMA({p},{d},{q})" + f"({sp},{sd},{sq})[{period}]" * (sp + sd + sq > 0) + " with drift" * drift
            for (p, q, sp, sq, d, sd, period), drift in zip(
                self.orders(periods).tolist(), self.column("has_drift").tolist(), strict=True
            )
        ]

    def summary(self) -> dict[str, pa.Array]:
        return {
            prefix + "pdq": lists_of(
                np.column_stack([self.sizes(prefix + "ar"), self.column(prefix + "d"), self.sizes(prefix + "ma")])
            )
            for prefix in ("", "seasonal_")
        } | {"drift": self.rows["has_drift"]}

    def lag_terms(self) -> np.ndarray:
        return np.sum([self.sizes(name) for name in POLYNOMIALS], axis=0)

    def validate(self, stored: StoredRows, panel: Panel) -> None:
        for name in POLYNOMIALS:
            stored.require(self.sizes(name) <= MAX_ORDER, name)
        for name in ("d", "seasonal_d"):
            stored.require(np.isin(self.column(name), range(MAX_DIFFERENCES + 1)), name)
        stored.require(reach_of(self.orders(panel.periods)) <= MAX_REACH, "seasonal_d")
        stored.require(self.sizes("slopes") == panel.regressors.shape[1], "slopes")


@kernel
def _predict(
    errors: np.ndarray, starts: np.ndarray, orders: np.ndarray, coefficients: np.ndarray, budget: int, room: Filter
) -> None:
    for s in range(len(orders)):
        points = slice(starts[s], starts[s + 1])
        part = Filter(room.vectors, room.excess, room.means[points], room.variances[points])
        if not run_filter(errors[points], orders[s], coefficients[s], budget, part):
            part.means[:] = np.nan
            part.variances[:] = np.nan
