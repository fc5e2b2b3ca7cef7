"""Forecasting."""

from sqlmine.forms.arima.tables import MAX_DIFFERENCES, MAX_ORDER, MAX_SEASONAL_ORDER
from sqlmine.forms.garch.tables import MAX_LAGS
from sqlmine.forms.smoothing.tables import MAX_WINDOW
from sqlmine.forms.trend.tables import MAX_DEGREE
from sqlmine.learners.base import Algorithm
from sqlmine.options import (
    COLUMN,
    FLAG,
    GROUP_COLUMNS,
    PROBABILITY,
    SHARE,
    Accepts,
    Option,
    list_of,
    number,
    one_of,
    whole,
)

MAX_PERIOD = 2100
AGGREGATES = ("sum", "avg")
FILL = Option(
    "fill",
    number("a number", lambda _: True) | one_of("previous", "linear"),
    "What stands for gaps and NULLs inside a series. By default they are missing values.",
)

# How a source becomes series.
READING = (
    Option("time", COLUMN, "The column of dates, timestamps or integers."),
    Option("value", COLUMN, "The column of values."),
    Option("per", GROUP_COLUMNS, "The columns that tell the series apart. Each series is treated by itself."),
    Option("aggregate", one_of(*AGGREGATES), "Combines rows of the same time. By default they are an error."),
    FILL,
)
PERIOD = Option(
    "period", whole(1, MAX_PERIOD), "The steps in a cycle; 1 for none. By default the calendar's, or found."
)
_HOLDOUT = Option(
    "holdout", whole(0, 2**31 - 1) | SHARE, "How many last steps, or what share, to keep for evaluate.", 0
)
_LOG = Option("log", FLAG, "Models the logarithm of the values. Forecasts are still in their own units.", False)
_SEASONALITY = one_of("none", "additive", "multiplicative")


def _order(most: int, differences: int) -> Accepts:
    def read(value: object) -> list[int] | None:
        order = list_of(whole(0, most)).read(value)
        return order if order and len(order) == 3 and order[1] <= differences else None

    return Accepts(f"a list [p, d, q], with p and q from 0 to {most} and d from 0 to {differences}", read)


def _entry(name: str, help: str, *options: Option) -> Algorithm:
    options = (*READING, PERIOD, *options, _HOLDOUT)
    return Algorithm(name, f"{__name__}.{name}", help, ("forecasting",), options, family="series", distributes=True)


ENTRIES = (
    _entry(
        "arima",
        "Fits seasonal ARIMA by exact likelihood, choosing the differences and orders unless they are given.",
        Option("pdq", _order(MAX_ORDER, MAX_DIFFERENCES), "The AR order, differences and MA order. By default chosen."),
        Option("seasonal_pdq", _order(MAX_SEASONAL_ORDER, 2), "The same for seasons. Chosen if pdq is, else none."),
        Option("drift", FLAG, "Adds a linear trend. Chosen if pdq is, else false."),
        Option(
            "regressors", list_of(COLUMN, 100), "Numeric columns that explain the value; the errors are then ARIMA."
        ),
        _LOG,
    ),
    _entry(
        "smoothing",
        "Fits a moving average or exponential smoothing.",
        Option(
            "method",
            one_of("auto", "moving_average", "simple", "holt", "damped", "holt_winters"),
            "'auto' chooses the trend and the seasons by AICc.",
            "auto",
        ),
        Option("seasonality", _SEASONALITY, "By default chosen for 'auto' and 'holt_winters', else 'none'."),
        Option("span", whole(1, MAX_WINDOW), "How many values a moving average takes. By default the period, or 3."),
        Option("alpha", PROBABILITY, "The weight of news in the level. By default fitted."),
        Option("beta", PROBABILITY, "The weight of news in the slope. By default fitted."),
        Option("gamma", PROBABILITY, "The weight of news in the seasons. By default fitted."),
        Option("phi", number("above 0 and at most 1", lambda x: 0 < x <= 1), "The slope's damping. By default fitted."),
        _LOG,
    ),
    _entry(
        "trend",
        "Fits a curve in time, alone or with fixed seasons.",
        Option("method", one_of("linear", "polynomial", "exponential"), "The curve.", "linear"),
        Option("degree", whole(1, MAX_DEGREE), "The polynomial's degree. By default 2."),
        Option(
            "seasonality", _SEASONALITY, "By default none; with period, additive (for 'exponential', multiplicative)."
        ),
    ),
    _entry(
        "garch",
        "Fits a variance that follows recent shocks, as that of returns does.",
        Option("method", one_of("garch", "arch"), "'arch' has no lagged variances.", "garch"),
        Option("p", whole(1, MAX_LAGS), "How many lagged squared shocks.", 1),
        Option("q", whole(0, MAX_LAGS), "How many lagged variances. By default 1 for 'garch'."),
    ),
)
