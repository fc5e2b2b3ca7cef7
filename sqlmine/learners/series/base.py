"""What a learner of series returns.

Its module defines `fit(panel, options, stop) -> Fitted`, which gets a few series at a time, and
`chunk_points(options)`: about how many points are worth a call. It may also define `takes_logs(options)` and
`notes(form, panel)`.
"""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sqlmine.data.series.panel import Panel
from sqlmine.errors import SqlmineError
from sqlmine.options import Options


class Fitted(NamedTuple):
    """One entry for each series."""

    columns: dict[str, Any]  # of the form's table, without `series`
    log_likelihood: np.ndarray  # not finite if the fit failed
    observations: np.ndarray  # that the likelihood counts; 0 if the series is too short
    parameters: np.ndarray  # the variance among them


def log_likelihood(mean_squares: np.ndarray, scales: np.ndarray, observations: np.ndarray) -> np.ndarray:
    """That of normal errors, which were measured on values divided by `scales`."""
    return -observations / 2 * (np.log(2 * np.pi * mean_squares) + 1) - observations * np.log(scales)


def covariances(information: np.ndarray) -> np.ndarray:
    """The inverse of each symmetric matrix, over the parameters that it has; NaN where it is not positive definite."""
    diagonal = np.diagonal(information, axis1=1, axis2=2)
    absent, sizes = diagonal == 0, np.sqrt(np.abs(np.where(diagonal == 0, 1, diagonal)))
    outer = sizes[:, :, None] * sizes[:, None, :]
    values, vectors = np.linalg.eigh(np.nan_to_num(information / outer) + absent[:, None] * np.eye(absent.shape[1]))
    values[values[:, 0] < 1e-12] = np.nan
    inverse = np.einsum("sik,sjk->sij", vectors / values[:, None], vectors) / outer
    return np.where(absent[:, :, None] | absent[:, None, :], 0, inverse)


def no_errors(counts: np.ndarray) -> pa.Array:
    """`std_errors` for so many terms that have none."""
    return pa.ListArray.from_arrays(np.append(0, np.cumsum(counts)), pa.nulls(counts.sum(), pa.float64()))


def require_period(panel: Panel, options: Options) -> None:
    """Seasons were asked for. Among many series, one without a period just goes without them."""
    if not options["per"] and panel.periods[0] == 1:
        raise SqlmineError("seasons need a period, and none was found. Add period := the steps in a cycle.")
