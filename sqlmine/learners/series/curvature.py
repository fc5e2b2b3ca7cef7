"""Second derivatives by differences, for use inside kernels."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sqlmine.learners.series.marquardt import helper_for


def curvature_of(cost: Any) -> Callable[..., Any]:
    """A helper that fills `out` with the second derivatives of `cost(x, problem, work)` in the entries `free` of x."""

    def measure(
        x: np.ndarray, free: np.ndarray, nudges: np.ndarray, problem: Any, work: np.ndarray, out: np.ndarray
    ) -> None:
        centre = cost(x, problem, work)
        for a in range(len(free)):
            for b in range(a, -1, -1):
                i, j = free[a], free[b]
                first, second, h, g, bend = x[i], x[j], nudges[i], nudges[j], -2 * centre
                for sign in (1.0, -1.0):
                    x[j] = second + sign * g
                    x[i] = first + sign * h
                    bend += cost(x, problem, work)
                x[i], x[j] = first, second
                out[i, j] = out[j, i] = (
                    bend / h**2 if a == b else (bend - out[i, i] * h**2 - out[j, j] * g**2) / (2 * h * g)
                )

    return helper_for(cost, measure)
