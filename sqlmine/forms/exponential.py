"""An exponential that kernels can apply to many rows at once."""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from sqlmine.data.instructions import fused
from sqlmine.data.kernels import helper

_ROUNDER = 1.5 * 2**52 + 1023  # adding it rounds to a whole number n, and leaves the exponent of 2^n in the last bits
_TERMS = tuple(1 / math.factorial(k) for k in range(14))


@intrinsic
def _multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    return types.float64(*[types.float64] * 3), lambda _context, builder, _signature, values: fused(builder, *values)


@helper
def exp_minus(x: float) -> float:
    """e^-x for x >= 0, as 2^n * e^r by Taylor's series: unlike math.exp, the compiler can vectorise it."""
    x = x if x < 700.0 else 700.0
    rounded = _multiply_add(x, -1 / math.log(2), _ROUNDER)
    n = rounded - _ROUNDER
    r = _multiply_add(n, -1.90821492927058770002e-10, _multiply_add(n, -0.693147180369123816490, -x))  # ln(2) in parts
    square, even, odd = r * r, _TERMS[12], _TERMS[13]
    for k in range(10, -1, -2):  # two chains, which the processor runs side by side
        even, odd = _multiply_add(even, square, _TERMS[k]), _multiply_add(odd, square, _TERMS[k + 1])
    return _multiply_add(odd, r, even) * np.int64(np.float64(rounded).view(np.int64) << 52).view(np.float64)
