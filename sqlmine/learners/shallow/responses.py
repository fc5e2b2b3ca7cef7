"""Lets a least-squares learner predict classes as well as numbers."""

from typing import NamedTuple

import numpy as np

from sqlmine.learners.examples import Examples
from sqlmine.learners.kernels.calibration import calibrated


class Readout(NamedTuple):
    """An output is slope * estimate + intercept."""

    slope: float
    intercepts: np.ndarray


def responses_of(rows: Examples) -> np.ndarray:
    """[rows, outputs]: the standardized number, or 1 and -1 for each class; of two, for the second only."""
    if not rows.classes:
        return rows.standardized[:, None]
    return np.where(rows.target[:, None] == np.arange(rows.classes == 2, rows.classes), 1.0, -1.0)


def readout(rows: Examples, estimates: np.ndarray, of: np.ndarray | slice = slice(None)) -> Readout:
    """From estimates of some rows' responses that were made without them."""
    if not rows.classes:
        return Readout(rows.target_scale[1], np.array([rows.target_scale[0]]))
    return Readout(*calibrated(estimates.T, rows.target[of], rows.weights[of]))


def most_related(places: np.ndarray, responses: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """The `count` columns, in rising order, that explain most of the responses by themselves or by their squares."""
    if places.shape[1] <= count:
        return np.arange(places.shape[1])
    merits, shares = np.zeros(places.shape[1]), weights / weights.sum()
    for column in (places, places**2):
        centred = column - shares @ column
        explained = np.square((shares[:, None] * responses).T @ centred).sum(axis=0)
        merits = np.maximum(merits, explained / (np.einsum("i,ij,ij->j", shares, centred, centred) + 1e-12))
    return np.sort(np.argsort(-merits, kind="stable")[:count])
