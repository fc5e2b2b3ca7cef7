"""Shrinks any number of weighted rows to a few that have the same sums of squares and products: the R of their QR.

A large table takes Cholesky QR, which needs one pass and half the arithmetic of Householder's reflections, but loses
digits where columns are nearly collinear. So a sample's R first says how to mix those into ones that are not, and if
the sums show that this was not enough, the rows are reflected after all.

Categories are solved for first, from their tallies, and the rest factors what they leave of the dense columns. So a
row costs the same however many levels there are.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import linalg

from sqlmine.data.dataset import Cases, Dataset, Piece
from sqlmine.data.kernels import kernel
from sqlmine.forms.linear.design import Design
from sqlmine.forms.linear.vectors import TILE_ROWS, new_tile
from sqlmine.learners.library import one_blas_thread
from sqlmine.learners.linear.householder import absorb, absorbed
from sqlmine.learners.linear.levels import level_products, new_found
from sqlmine.learners.linear.matrices import inverse_of, pivoted_root
from sqlmine.learners.linear.passes import Reducible, added
from sqlmine.learners.linear.rank import STEADY, steadying_mix
from sqlmine.learners.linear.sums import UNMIXED, Mixing, Sums, load_columns, sums_of

View = Callable[[Piece], Piece]  # leaves a target only if it is to be a column

LARGE = 20  # times the rows of the sample
_MOST_INFLATED = 1e5  # a column's sum of squares, over what all the others leave of it
_ROUNDING = 1e-14  # of a column's length. Added to each, it keeps one that others determine from failing the factor
_NO_FITS = np.empty((0, 0))


def factor_of(data: Dataset, design: Design, view: View, sample: Cases, least: float = STEADY) -> np.ndarray:
    """A matrix F with F'F = A'WA, where A has a column for each term and then the target, and W holds the weights.

    Columns with under `least` of their length to themselves are mixed.
    """
    if len(data) < LARGE * sample.inputs.rows:
        return reflected(data, design, view)
    with one_blas_thread(), np.errstate(all="ignore"):
        numeric = design._replace(levels=design.levels[:0])
        mixing = steadying_mix(_triangle(numeric, view, _NO_FITS, Piece.of(sample)), data.executor, least)
        sums = data.reduce_in_place(partial(_sums, design, view, mixing), added)
        factor = _from_sums(design, sums, mixing)
    return reflected(data, design, view, None if len(mixing.mixed) else sums) if factor is None else factor


def reflected(rows: Reducible, design: Design, view: View, sums: Sums | None = None) -> np.ndarray:
    """The same by Householder's reflections. Categories take a pass before that, unless their `sums` are known."""
    if not len(design.levels):
        return rows.reduce_in_place(partial(_triangle, design, view, _NO_FITS), absorbed)
    sums = sums or rows.reduce_in_place(partial(_sums, design, view, UNMIXED), added)
    levels, explained, fits = _fit_levels(design, sums)
    rest = rows.reduce_in_place(partial(_triangle, design, view, fits), absorbed)
    return _joined(design, levels, np.vstack([explained, rest]))


def _sums(design: Design, view: View, mixing: Mixing, piece: Piece) -> Sums:
    return sums_of(design, view(piece), mixing)


def _from_sums(design: Design, sums: Sums, mixing: Mixing) -> np.ndarray | None:
    """None if the columns are too nearly collinear for that."""
    products = np.triu(sums.products) + np.triu(sums.products, 1).T
    unmixing = linalg.solve_triangular(mixing.basis, np.eye(len(products)), check_finite=False)
    products += np.diag(_ROUNDING**2 * np.sum(products @ unmixing * unmixing, axis=0))
    lengths = np.sqrt(products.diagonal())
    levels, explained, _ = _fit_levels(design, sums) if len(design.levels) else (_NO_FITS, products[:0], None)
    own = np.flatnonzero(lengths)[bool(len(levels)) :]  # levels leave nothing of the constant
    rest = np.zeros((len(own), len(products)))
    if len(own):
        left = (products - explained.T @ explained) / lengths / lengths[:, None]
        root, failed = linalg.lapack.dpotrf(left[np.ix_(own, own)])
        if failed or not (np.sum(inverse_of(root) ** 2, axis=1) < _MOST_INFLATED).all():
            return None
        rest[:, own] = root * lengths[own]
    return _joined(design, levels, np.vstack([explained, rest]) @ unmixing)


def _fit_levels(design: Design, sums: Sums) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The factor's first rows, under the levels and under the other columns; and [columns, levels] coefficients."""
    products = level_products(design, sums.by_level, sums.meetings, np.zeros((len(sums.by_level),) * 2))
    upper, order = pivoted_root(products)
    square, kept = upper[:, : len(upper)], order[: len(upper)]
    explained = linalg.solve_triangular(square, sums.by_level[kept], trans="T", check_finite=False)
    fits = np.zeros(sums.by_level.shape[::-1])
    fits[:, kept] = linalg.solve_triangular(square, explained, check_finite=False).T
    return upper.take(np.argsort(order), axis=1), explained, fits


def _joined(design: Design, levels: np.ndarray, others: np.ndarray) -> np.ndarray:
    levels = np.vstack([levels, np.zeros((len(others) - len(levels), levels.shape[1]))])
    return np.hstack([others[:, : design.dense], levels, others[:, design.dense :]])


def _triangle(design: Design, view: View, fits: np.ndarray, piece: Piece) -> np.ndarray:
    piece = view(piece)
    triangle = np.zeros((design.dense + bool(len(piece.target)),) * 2)
    _reflect(design, piece, fits, new_tile(len(triangle) + 1), new_found(design), triangle)
    return triangle


@kernel
def _reflect(
    design: Design, piece: Piece, fits: np.ndarray, tile: np.ndarray, found: np.ndarray, triangle: np.ndarray
) -> None:
    roots = tile[-1]
    for first in range(0, piece.rows, TILE_ROWS):
        rows = load_columns(design, piece, first, tile, found, len(triangle))
        for r in range(TILE_ROWS):
            roots[r] = np.sqrt(roots[r])
        for column in range(len(triangle)):
            out = tile[column]
            for category in range(len(found)):
                fit, levels = fits[column], found[category]
                for r in range(rows):
                    out[r] -= fit[levels[r]]
            for r in range(TILE_ROWS):
                out[r] *= roots[r]
        absorb(triangle, tile)
