import pyarrow as pa

from sqlmine.forms.stored import DOUBLES, Table

MAX_DEGREE = 6

# The trend is a polynomial in step / half_span - 1, or its exponential. `covariance` is that of `polynomial`, row by
# row. Seasons count from step 0, and are added, or multiply by 1 + season.
TREND_SERIES = Table(
    "trend_series",
    {"series": pa.int32(), "half_span": pa.float64(), "exponential": pa.bool_(), "multiplicative": pa.bool_()}
    | dict.fromkeys(["polynomial", "covariance", "seasons"], DOUBLES)
    | {"variance": pa.float64(), "std_errors": DOUBLES},
)

TABLES = (TREND_SERIES,)
