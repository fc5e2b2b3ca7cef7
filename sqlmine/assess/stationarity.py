"""Autocorrelations and tests of series of equal length, a row for each. They give what statsmodels gives for one."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.polynomial.polynomial import polyval
from scipy import fft, special

Tested = tuple[np.ndarray, np.ndarray, np.ndarray]  # each series' statistic, p-value and lags

_EXACT = 1e-24  # of the squares: a regression that leaves less has only rounding left to fit
_ADF_CELLS = 10_000_000  # of its regression, which limits the lags that are tried on very long series
_KPSS_TABLE = (0.347, 0.463, 0.574, 0.739), (0.1, 0.05, 0.025, 0.01)  # Kwiatkowski and others, 1992
_FEW_LAGS = 40  # up to which products are quicker than the FFT


def correlations(y: np.ndarray, lags: int) -> np.ndarray:
    """Of centred values, from lag 0."""
    n = y.shape[1]
    if lags <= _FEW_LAGS:
        products = np.column_stack([np.einsum("st,st->s", y[:, lag:], y[:, : n - lag]) for lag in range(lags + 1)])
    else:
        size = fft.next_fast_len(n + lags, real=True)
        products = fft.irfft(np.abs(fft.rfft(y, size)) ** 2, size)[:, : lags + 1]
    return products / products[:, :1]


def partial_correlations(acf: np.ndarray) -> np.ndarray:
    """Durbin and Levinson's recursion."""
    partial, ar, variance = acf.copy(), np.zeros_like(acf), np.ones(len(acf))
    for lag in range(1, acf.shape[1]):
        last = (acf[:, lag] - np.einsum("sk,sk->s", ar[:, 1:lag], acf[:, lag - 1 : 0 : -1])) / variance
        ar[:, 1:lag] -= last[:, None] * ar[:, lag - 1 : 0 : -1]
        partial[:, lag] = ar[:, lag] = last
        variance *= 1 - last**2
    return partial


def ljung_box(y: np.ndarray, lags: int) -> Tested:
    n = y.shape[1]
    statistics = n * (n + 2) * (correlations(y, lags)[:, 1:] ** 2 / (n - np.arange(1, lags + 1))).sum(axis=1)
    return statistics, special.chdtrc(lags, statistics), np.full(len(y), lags)


def kpss(y: np.ndarray) -> Tested:
    """Around a level, with the lags of Hobijn, Franses and Ooms (1998)."""
    n = y.shape[1]
    near = correlations(y, int(n ** (2 / 9)))[:, 1:]
    ratio = 2 * (near * np.arange(1, near.shape[1] + 1)).sum(axis=1) / (1 + 2 * near.sum(axis=1))
    lags = np.where(np.isfinite(ratio), np.minimum(np.floor(1.1447 * np.cbrt(ratio**2 * n)), n - 1), np.nan)
    acf = correlations(y, int(np.nan_to_num(lags).max()))[:, 1:]
    weights = np.maximum(1 - np.arange(1, acf.shape[1] + 1) / (lags[:, None] + 1), 0)
    variances = (y**2).sum(axis=1) * (1 + 2 * (weights * acf).sum(axis=1))
    statistics = np.where(np.isnan(lags), np.nan, (y.cumsum(axis=1) ** 2).sum(axis=1) / (n * variances))
    return statistics, np.interp(statistics, *_KPSS_TABLE), lags


def adf(y: np.ndarray, rounding: np.ndarray) -> Tested:
    """With a constant. The lags are chosen by AIC, on the steps that the most lags leave.

    Each series' values may vary by so much `rounding`, which no regression is allowed to fit.
    """
    n = y.shape[1]
    floors = n * rounding[:, None] ** 2
    most = min(int(np.ceil(12 * (n / 100) ** 0.25)), n // 2 - 2, max(_ADF_CELLS // n, 1))
    left = _squares_left(_triangle(y, most, level=1), floors)[:, 2:]
    lags, statistics = np.argmin((n - 1 - most) * np.log(left) + 2 * np.arange(most + 1), axis=1), np.empty(len(y))
    for count in np.unique(lags).tolist():
        # Of the last regressor, Student's t can be read off the triangle.
        triangle = _triangle(y[lags == count], count, level=count + 1)
        before, after = _squares_left(triangle, floors[lags == count])[:, -2:].T
        t = np.sign(triangle[:, -2, -2]) * triangle[:, -2, -1] * np.sqrt((n - 2 * count - 3) / after)
        # There is none where the constant and the lags alone give the change exactly, or the last value.
        of_level, least = _squares_left(triangle[:, :, :-1], floors[lags == count])[:, -2:].T
        defined = (before > after) & (of_level > least)
        statistics[lags == count] = np.where(defined, t, np.nan)
    return statistics, _adf_p_values(statistics), lags


def _triangle(y: np.ndarray, lags: int, level: int) -> np.ndarray:
    """R of the QR of: a constant, the lagged changes with the last value in the column `level`, and the change."""
    changes = sliding_window_view(np.diff(y), lags + 1, axis=1)
    columns = [
        np.ones(changes.shape[:2]),
        *(changes[:, :, lags - lag] for lag in range(1, lags + 1)),
        changes[:, :, -1],
    ]
    columns.insert(level, y[:, lags:-1])
    return np.asarray(np.linalg.qr(np.stack(columns, axis=1).swapaxes(1, 2), "r"))


def _squares_left(triangle: np.ndarray, floors: np.ndarray) -> np.ndarray:
    """Of the last column, after regressing it on no column, on the first, and so on; but no less than rounding."""
    squares = np.cumsum(triangle[:, ::-1, -1] ** 2, axis=1)[:, ::-1]
    return np.maximum(squares, np.maximum(_EXACT * squares[:, :1], floors))


def _adf_p_values(statistics: np.ndarray) -> np.ndarray:
    """By MacKinnon's (1994) curves. The function of statsmodels takes one statistic at a time."""
    from statsmodels.tsa import adfvalues as tables

    small, large = (polyval(statistics, curve[0]) for curve in (tables.tau_c_smallp, tables.tau_c_largep))
    within = special.ndtr(np.where(statistics <= tables.tau_star_c[0], small, large))
    return np.select([statistics > tables.tau_max_c[0], statistics < tables.tau_min_c[0]], [1.0, 0.0], within)
