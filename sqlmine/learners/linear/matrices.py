"""Decompositions whose time is the cube of the terms. The long ones are NumPy's, since SciPy's keep the GIL."""

import numpy as np
from scipy import linalg

from sqlmine.data.executor import Executor
from sqlmine.forms.linear.vectors import TILE_ROWS
from sqlmine.learners.linear.householder import absorbed

DEPENDENT = 1e-10  # the share of a column's sum of squares that others leave unexplained, if they determine it

_FAINT, _ROUNDING = 1e-6, 1e-26  # of the largest direction's sum of squares
_MANY_COLUMNS = 100


def triangle_of(rows: np.ndarray) -> np.ndarray:
    """The square R of their QR."""
    upper = np.linalg.qr(rows, "r")
    return np.pad(upper, [(0, rows.shape[1] - len(upper)), (0, 0)])


def with_diagonal(triangle: np.ndarray, diagonal: np.ndarray | float, executor: Executor) -> np.ndarray:
    """The R of a triangle and of a diagonal matrix below it. The triangle's zeros cost nothing."""
    joined = np.diag(np.zeros(len(triangle)) + diagonal)
    for first in range(0, len(triangle), TILE_ROWS):
        executor.check()
        absorbed(joined, triangle[first : first + TILE_ROWS])
    return joined


def inverse_of(triangle: np.ndarray) -> np.ndarray:
    return linalg.lapack.dtrtri(triangle.T, lower=True)[0].T if triangle.size else triangle


def pivoted_root(products: np.ndarray, dependent: float = DEPENDENT) -> tuple[np.ndarray, np.ndarray]:
    """[rank, columns] U and an order of the columns, in which U is triangular and U'U is the (upper) `products`."""
    lengths = np.sqrt(np.diag(products))
    divisors = np.where(lengths > 0, lengths, 1.0)
    scaled = products / divisors
    scaled /= divisors[:, None]
    lower, order, rank, _ = linalg.lapack.dpstrf(scaled.T, dependent, lower=True, overwrite_a=True)
    upper = np.triu(lower.T[:rank])
    upper *= lengths[order - 1]
    return upper, order - 1


def principal_axes(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The singular values, largest first, and their directions as [columns, directions].

    Eigenvectors of the products take half the time of an SVD. Faint directions lose their digits there, so those alone
    get an SVD, unless they would be most of them.
    """
    lengths, count = np.square(columns).sum(axis=0), columns.shape[1]
    if count < _MANY_COLUMNS or 1.5 * min(len(columns), np.sum(lengths > _FAINT * lengths.max())) < count:
        _, sizes, directions = np.linalg.svd(columns, full_matrices=False)
        return sizes, directions.T
    squares, directions = np.linalg.eigh(columns.T @ columns)
    faint = np.count_nonzero(squares <= _FAINT * squares[-1])
    rest, squares[:faint] = columns @ directions[:, :faint], 0.0
    if np.square(rest).sum() > _ROUNDING * squares[-1]:
        strong = directions[:, faint:]  # rounding left a trace of these in the faint ones, beside which it is large
        directions[:, :faint] -= strong @ (strong.T @ (columns.T @ rest) / squares[faint:, None])
        _, sizes, turn = np.linalg.svd(triangle_of(columns @ directions[:, :faint]))
        squares[:faint], directions[:, :faint] = sizes**2, directions[:, :faint] @ turn.T
    order = np.argsort(-squares, kind="stable")[: len(columns)]
    return np.sqrt(squares[order]), directions[:, order]
