import pyarrow as pa

from sqlmine.forms.stored import DOUBLES, Table

PARAMETERS = ("alpha", "beta", "gamma", "phi", "level", "slope")
MAX_WINDOW = 10_000

# The weights are those of Holt and Winters' recursions. `level`, `slope` and `seasons` are the state before step 0.
# Multiplicative seasons are stored as the factor less 1, and `variance` is then that of the relative error.
SMOOTHING_SERIES = Table(
    "smoothing_series",
    {"series": pa.int32(), "window_size": pa.int32(), "has_slope": pa.bool_(), "multiplicative": pa.bool_()}
    | dict.fromkeys(PARAMETERS, pa.float64())
    | {"seasons": DOUBLES, "variance": pa.float64(), "std_errors": DOUBLES},
)

TABLES = (SMOOTHING_SERIES,)
