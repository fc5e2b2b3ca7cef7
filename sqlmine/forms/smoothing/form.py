"""Smoothing models, one for each series."""

import numpy as np

from sqlmine.data.kernels import helper, kernel
from sqlmine.data.series.panel import Panel
from sqlmine.forms.forecaster import Forecaster, Terms
from sqlmine.forms.smoothing.tables import MAX_WINDOW, PARAMETERS, SMOOTHING_SERIES
from sqlmine.forms.stored import StoredRows

ALPHA, BETA, GAMMA, PHI, LEVEL, SLOPE = range(len(PARAMETERS))


class Smoothing(Forecaster):
    table = SMOOTHING_SERIES

    def predict(self, panel: Panel) -> tuple[np.ndarray, np.ndarray]:
        x, windows, out = self._parameters(), self.column("window_size"), np.empty((2, len(panel.values)))
        seasons, periods = self.matrix("seasons", width=1), np.maximum(self.sizes("seasons"), 1)
        ratios, recent = self.column("multiplicative"), np.empty(windows.max())
        _predict(panel.values, panel.starts, x, seasons, periods, ratios, windows, recent, out[0], out[1])
        out[1] *= panel.spread(self.column("variance"))
        return out[0], out[1]

    def terms(self, regressors: list[str]) -> Terms:
        x, windows = self._parameters(), self.column("window_size")
        flat = ~self.column("has_slope")
        x[flat, BETA] = x[flat, SLOPE] = np.nan
        x[self.sizes("seasons") == 0, GAMMA] = x[x[:, PHI] == 1, PHI] = x[windows > 0] = np.nan
        return Terms([*PARAMETERS, "span"], np.column_stack([x, np.where(windows, windows, np.nan)]))

    def methods(self, periods: np.ndarray) -> list[str]:
        kinds = {
            "moving_average": self.column("window_size") > 0,
            "holt_winters, multiplicative": self.column("multiplicative"),
            "holt_winters, additive": self.sizes("seasons") > 0,
            "damped": self.column("phi") < 1,
            "holt": self.column("has_slope"),
        }
        return np.select(list(kinds.values()), list(kinds), "simple").tolist()

    def validate(self, stored: StoredRows, panel: Panel) -> None:
        stored.require((self.column("window_size") >= 0) & (self.column("window_size") <= MAX_WINDOW), "window_size")
        stored.require((self.sizes("seasons") == 0) | (self.sizes("seasons") == panel.periods), "seasons")

    def _parameters(self) -> np.ndarray:
        return np.column_stack([self.column(name) for name in PARAMETERS])


@helper
def smooth(y: np.ndarray, x: np.ndarray, seasons: np.ndarray, ratios: bool, means: np.ndarray) -> None:
    """Each step's prediction. A missing value counts as no error. Overwrites `seasons`."""
    # Each step waits for the one before, so whatever can be is multiplied beforehand.
    alpha, phi, level, slope, phase = x[ALPHA], x[PHI], x[LEVEL], x[PHI] * x[SLOPE], 0
    for_slope, for_season = phi * alpha * x[BETA], x[GAMMA] * (1 - alpha)
    for t in range(len(y)):
        level, slope, season = level + slope, phi * slope, seasons[phase]
        means[t] = level * (1 + season) if ratios else level + season
        if not np.isnan(y[t]):
            error = (y[t] / (1 + season) if ratios else y[t] - season) - level
            if for_season:
                seasons[phase] += for_season * (error * (1 + season) / level if ratios else error)
            level, slope = level + alpha * error, slope + for_slope * error
        phase = phase + 1 if phase + 1 < len(seasons) else 0


@helper
def _average(y: np.ndarray, recent: np.ndarray, means: np.ndarray) -> None:
    """The mean of the last known values, once there are enough to fill `recent`."""
    slot, full, total, fresh = 0, False, 0.0, 0.0
    recent[:] = 0.0
    for t in range(len(y)):
        means[t] = total / len(recent) if full else np.nan
        if not np.isnan(y[t]):
            total, fresh = total + (y[t] - recent[slot]), fresh + y[t]
            recent[slot], slot = y[t], slot + 1
            if slot == len(recent):  # start anew, or the rounding from one huge value would stay for ever
                slot, full, total, fresh = 0, True, fresh, 0.0


@kernel
def _predict(
    values: np.ndarray,
    starts: np.ndarray,
    parameters: np.ndarray,
    seasons: np.ndarray,
    periods: np.ndarray,
    ratios: np.ndarray,
    windows: np.ndarray,
    recent: np.ndarray,
    means: np.ndarray,
    variances: np.ndarray,
) -> None:
    """Variances are exact for additive models (Hyndman and others, 2008), and to first order for the others."""
    for s in range(len(periods)):
        points, x = slice(starts[s], starts[s + 1]), parameters[s]
        if windows[s]:
            _average(values[points], recent[: windows[s]], means[points])
        else:
            smooth(values[points], x, seasons[s][: periods[s]], ratios[s], means[points])
        ahead, spread, damped = 0, 1.0, 0.0
        for t in range(starts[s], starts[s + 1]):
            variances[t] = spread * means[t] ** 2 if ratios[s] else spread
            if np.isnan(values[t]):
                ahead, damped = ahead + 1, x[PHI] * (1 + damped)
                spread += (
                    x[ALPHA] * (1 + x[BETA] * damped) + x[GAMMA] * (1 - x[ALPHA]) * (ahead % periods[s] == 0)
                ) ** 2
            else:
                ahead, spread, damped = 0, 1.0, 0.0
