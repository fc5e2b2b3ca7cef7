"""The functions of models that read series, and those that look at series without a model."""

from sqlmine.functions.declare import table_function
from sqlmine.learners.series import PERIOD, READING
from sqlmine.options import TEXT, Option, number, one_of, whole

HORIZON = Option("horizon", whole(1, 100_000), "")
LEVEL = Option("level", number("a number between 0 and 1", lambda x: 0 < x < 1), "The interval's probability.", 0.95)
FOLDS = Option("folds", whole(1, 1000), "How many origins to forecast from, each a horizon after the last.", 3)
_NEWER = Option("source", TEXT, "Newer observations, or the regressors of the steps ahead. Nothing is fitted again.")
_DIFF = Option("diff", whole(0, 3), "How many times to difference the values first.", 0)
_LAGS = whole(1, 10_000)

TESTS = (*READING, _DIFF, Option("lags", _LAGS, "How many lags the Ljung-Box test covers.", 1))
ACF = (*READING, _DIFF, Option("lags", _LAGS, "The last lag. By default 10 log10(steps), or two periods if more."))
DECOMPOSE = (
    *READING,
    PERIOD,
    Option("method", one_of("stl", "classical"), "Loess, or moving averages and fixed seasons.", "stl"),
    Option("seasonality", one_of("additive", "multiplicative"), "Whether the parts add or multiply.", "additive"),
)

_MODEL, _SOURCE, _USING, _EXPLORING = ("model",), ("source",), "series.forecasting", "series.exploring"
FUNCTIONS = (
    table_function("forecast", ("model", "horizon"), _USING, "Each series' next steps, with intervals.", LEVEL, _NEWER),
    table_function(
        "backtest",
        ("model", "source", "horizon"),
        _USING,
        "Fits again at earlier origins, and scores the forecasts against the seasonal naive one.",
        FOLDS,
    ),
    table_function("series_summary", _MODEL, _USING, "Each series' status, frequency, orders and fit."),
    table_function("series_anomalies", _MODEL, _USING, "The observations outside their one-step interval.", LEVEL),
    table_function("series_tests", _SOURCE, _EXPLORING, "The ADF, KPSS and Ljung-Box tests.", *TESTS),
    table_function("series_acf", _SOURCE, _EXPLORING, "Autocorrelations and partial autocorrelations.", *ACF),
    table_function("series_decompose", _SOURCE, _EXPLORING, "Trend, season and remainder.", *DECOMPOSE),
)
