"""statsmodels and arch on each series of a table. They hold the GIL, so many series are shared among processes."""

import os
import warnings
from concurrent.futures import ProcessPoolExecutor, wait
from functools import cache
from multiprocessing import get_context
from typing import NamedTuple

import numpy as np
from arch import arch_model
from statsmodels.regression.linear_model import OLS
from statsmodels.tsa import holtwinters, seasonal, stattools
from statsmodels.tsa.statespace.sarimax import SARIMAX
from threadpoolctl import threadpool_limits

_CHUNK = 20  # series


class Fit(NamedTuple):
    parameters: object
    error: float


def _start():
    threadpool_limits(1)
    warnings.simplefilter("ignore")


@cache
def _pool():
    return ProcessPoolExecutor(mp_context=get_context("spawn"), initializer=_start)


def each_series(con, work, *more):
    rows = con.sql("SELECT step, value FROM series ORDER BY id, step").fetchnumpy()
    series = np.split(rows["value"], np.flatnonzero(rows["step"] == 0)[1:])
    if len(series) == 1:
        return _mapped(work, series, *more)
    size = min(_CHUNK, max(1, len(series) // os.cpu_count()))
    chunks = ([each[first : first + size] for each in (series, *more)] for first in range(0, len(series), size))
    tasks = []
    try:
        tasks.extend(_pool().submit(_mapped, work, *chunk) for chunk in chunks)
        return [result for task in tasks for result in task.result()]
    finally:  # so that nothing runs on after the time limit
        wait([task for task in tasks if not task.cancel()])


def _mapped(work, *columns):
    return list(map(work, *columns, strict=True))


def _fit(parameters, errors):
    return Fit(parameters, np.abs(errors).mean())


def _arima(values):
    return SARIMAX(values, order=(1, 1, 1), concentrate_scale=True)


def arima(values):
    fit = _arima(values).fit(disp=False, low_memory=True, cov_type="none")
    return _fit(fit.params, fit.resid[1:])


def forecast(horizon, values, fit):
    return _arima(values).filter(fit.parameters, cov_type="none").get_forecast(horizon).conf_int()


def anomalies(values, fit):
    errors = _arima(values).filter(fit.parameters, cov_type="none").standardized_forecasts_error[0]
    return np.flatnonzero(np.abs(errors) > 1.96)


def backtest(horizon, folds, values, _):
    pasts = (values[: -horizon * fold] for fold in range(1, folds + 1))
    return [forecast(horizon, past, arima(past)) for past in pasts]


def moving_average(values):
    return _fit(None, values[3:] - np.convolve(values[:-1], np.full(3, 1 / 3), "valid"))


def smoothing(options, values):
    fit = holtwinters.ExponentialSmoothing(values, initialization_method="heuristic", **options).fit(use_brute=False)
    return _fit(fit.params, fit.resid)


def trend(degree, logarithms, values):
    fit = OLS(np.log(values) if logarithms else values, np.vander(np.linspace(0, 1, len(values)), degree + 1)).fit()
    return _fit((fit.params, fit.bse), values - (np.exp(fit.fittedvalues) if logarithms else fit.fittedvalues))


def garch(q, values):
    fit = arch_model(values, p=1, q=q, rescale=False).fit(disp="off", show_warning=False)
    return _fit(fit.params.to_numpy(), fit.resid)


def correlations(lags, values):
    found = stattools.acf(values, nlags=lags)
    return found, stattools.levinson_durbin(found, lags, isacov=True)[2]


def tests(values):
    changes = np.diff(values)
    ljung_box = stattools.q_stat(stattools.acf(changes, nlags=1)[1:], len(changes))
    return stattools.adfuller(changes)[:2], stattools.kpss(changes)[:2], ljung_box


def classical(period, values):
    parts = seasonal.seasonal_decompose(values, period=period)
    return parts.trend, parts.seasonal, parts.resid


def stl(period, values):
    parts = seasonal.STL(values, period).fit()
    return parts.trend, parts.seasonal, parts.resid
