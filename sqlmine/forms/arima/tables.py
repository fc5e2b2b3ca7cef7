import pyarrow as pa

from sqlmine.forms.stored import DOUBLES, Table

MAX_ORDER, MAX_SEASONAL_ORDER, MAX_DIFFERENCES = 30, 4, 3
MAX_REACH = 5000  # the most steps that a model looks back

# value = intercept + drift * step + slopes . regressors + error, where steps count from 0 and the error is ARIMA.
# Signs are R's: error = ar . earlier errors + shock + ma . earlier shocks. `variance` is that of a shock.
ARIMA_SERIES = Table(
    "arima_series",
    {"series": pa.int32(), "d": pa.int32(), "seasonal_d": pa.int32()}
    | dict.fromkeys(["ar", "ma", "seasonal_ar", "seasonal_ma"], DOUBLES)
    | {"intercept": pa.float64(), "has_drift": pa.bool_(), "drift": pa.float64(), "slopes": DOUBLES}
    | {"variance": pa.float64(), "std_errors": DOUBLES},
)

TABLES = (ARIMA_SERIES,)
