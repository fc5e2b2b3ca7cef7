"""Sums over a series' steps, for use inside kernels."""

import numpy as np

from sqlmine.data.kernels import helper


@helper
def inner(left: np.ndarray, right: np.ndarray) -> float:
    """Over the length of `left`, in four sums, so that an addition need not wait for the one before."""
    a = b = c = d = 0.0
    for quad in range(len(left) // 4):
        t = 4 * quad
        a, b = a + left[t] * right[t], b + left[t + 1] * right[t + 1]
        c, d = c + left[t + 2] * right[t + 2], d + left[t + 3] * right[t + 3]
    for t in range(len(left) // 4 * 4, len(left)):
        a += left[t] * right[t]
    return (a + b) + (c + d)


@helper
def mean_log(x: np.ndarray) -> float:
    """NaN unless all are above 0. Logarithms are slow, so they are taken of products."""
    logs, product = 0.0, 1.0
    for value in x:
        if not value > 0:
            return np.nan
        product *= value
        if not 1e-100 < product < 1e100:
            logs, product = logs + np.log(product), 1.0
    return (logs + np.log(product)) / len(x)


@helper
def centre(x: np.ndarray) -> None:
    mean = 0.0
    for value in x:
        mean += value / len(x)
    for t in range(len(x)):
        x[t] -= mean
