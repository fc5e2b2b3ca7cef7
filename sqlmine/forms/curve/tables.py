"""How a curve is stored."""

import pyarrow as pa

from sqlmine.forms.stored import Table

FORMULAS = {
    "exponential": "a * exp(b * {x})",
    "power": "a * {x} ^ b",
    "logarithmic": "a + b * ln({x})",
    "logistic": "a / (1 + exp(-b * ({x} - c)))",
}

CURVES = Table(
    "curves",
    {
        "method": pa.string(),
        "center": pa.float64(),  # the number, or its logarithm, enters as `(value - center) / scale`
        "scale": pa.float64(),
        "lowest": pa.float64(),  # stands for a number that has no logarithm
        "mean": pa.float64(),  # of the target: the answer for an unknown number
    },
    keys=0,
)
PARAMETERS = Table(
    "curve_parameters",
    {
        "parameter": pa.int32(),
        "value": pa.float64(),  # see `Family.values`
        # What `coefficients` shows, as in `linear_terms`.
        **dict.fromkeys(("estimates", "std_errors", "p_values"), pa.list_(pa.float64())),
    },
)

TABLES = (CURVES, PARAMETERS)
