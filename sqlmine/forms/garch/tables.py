import pyarrow as pa

from sqlmine.forms.stored import DOUBLES, Table

MAX_LAGS = 30

# variance = omega + alpha . earlier squared shocks + beta . earlier variances. Before step 0 both are `first_variance`.
GARCH_SERIES = Table(
    "garch_series",
    {"series": pa.int32(), "mean": pa.float64(), "omega": pa.float64(), "alpha": DOUBLES, "beta": DOUBLES}
    | {"first_variance": pa.float64(), "std_errors": DOUBLES},
)

TABLES = (GARCH_SERIES,)
