"""Forecasting, and looking at series. The quality figure is the mean absolute error of one step ahead in training."""

from functools import partial

import numpy as np
from peers import series as peers

from jobs.job import Job
from jobs.tables import HORIZON, PERIOD, make_series

_COLUMNS = "time := 'step', value := 'value'$per"
_SEASONS, _NO_SEASONS = f"period := {PERIOD}", "period := 1"


def _job(name, sql, work=None, library="statsmodels", **more):
    peer = work and (lambda table, *_: peers.each_series(table.con, work))
    return Job(name, sql, work and library, peer, family=make_series, **more)


def _error(table, job, fits):
    ours = dict(table.trained[job.model]["metrics"][0].as_py())["mae"]
    return [ours, *([float(np.mean([fit.error for fit in fits]))] if fits else [])]


def _training(name, options, fit=None, library="statsmodels"):
    function, _, method = name.partition(" ")
    options = f"method := '{method}', {options}" if method.isidentifier() else options
    call = f"CALL train_{function}('$m', 'series', {_COLUMNS}, {options})"
    return _job(f"train_{name}", call, fit, library, quality=_error)


def _looking(function, options, work, variant=""):
    return _job(f"{function} {variant}".strip(), f"FROM {function}('series', {_COLUMNS}, {options})", work)


_arima = _training("arima", f"pdq := [1, 1, 1], {_NO_SEASONS}", peers.arima)
_SMOOTHINGS = {
    "simple": {},
    "holt": {"trend": "add"},
    "damped": {"trend": "add", "damped_trend": True},
    "holt_winters": {"trend": "add", "seasonal": "add", "seasonal_periods": PERIOD},
}


def _using(function, arguments="", work=None):
    """The peer gets each series with its fitted parameters."""
    peer = work and (lambda table, fits: peers.each_series(table.con, work, fits))
    return Job(
        function, f"FROM {function}('$m'{arguments})", work and "statsmodels", peer, [_arima], family=make_series
    )


JOBS = [
    _arima,
    _using("forecast", f", {HORIZON}", partial(peers.forecast, HORIZON)),
    _using("series_anomalies", "", peers.anomalies),
    _using("series_summary"),
    _using("backtest", f", 'series', {HORIZON}, folds := 2", partial(peers.backtest, HORIZON, 2)),
    _training("arima (orders chosen)", _SEASONS),
    _training("smoothing auto", _SEASONS),
    _training("smoothing moving_average", f"span := 3, {_NO_SEASONS}", peers.moving_average, "NumPy"),
    *(
        _training(
            f"smoothing {method}",
            f"{_SEASONS}, seasonality := 'additive'" if "seasonal" in options else _NO_SEASONS,
            partial(peers.smoothing, options),
        )
        for method, options in _SMOOTHINGS.items()
    ),
    *(
        _training(f"trend {method}", "seasonality := 'none'", partial(peers.trend, *settings))
        for method, settings in (("linear", (1, False)), ("polynomial", (2, False)), ("exponential", (1, True)))
    ),
    *(
        _training(f"garch {method}", _NO_SEASONS, partial(peers.garch, q), "arch")
        for method, q in (("garch", 1), ("arch", 0))
    ),
    _looking("series_acf", "lags := 24", partial(peers.correlations, 24)),
    _looking("series_tests", "diff := 1", peers.tests),
    *(
        _looking("series_decompose", f"method := '{method}', {_SEASONS}", partial(work, PERIOD), method)
        for method, work in (("classical", peers.classical), ("stl", peers.stl))
    ),
]
