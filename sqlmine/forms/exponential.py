"""An exponential that kernels can apply to many rows at once."""

import math

import numpy as np

from sqlmine.data.kernels import helper


@helper
def exp_minus(x: float) -> float:
    """e^-x for x >= 0, as 2^n * e^r by Taylor's series: unlike math.exp, the compiler can vectorise it."""
    x = -x if x < 700.0 else -700.0
    n = np.floor(x * (1 / math.log(2)) + 0.5)
    r = (x - n * 0.693147180369123816490) - n * 1.90821492927058770002e-10  # ln(2) in two parts
    series = 1.0
    for k in range(13, 0, -1):
        series = 1.0 + series * (r * (1.0 / k))
    return series * np.int64((np.int64(n) + 1023) << 52).view(np.float64)
