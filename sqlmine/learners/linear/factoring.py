"""Shrinks any number of weighted rows to a few that have the same sums of squares and products.

This is QR, a piece of rows at a time. With categories, a first pass fits each dense term to their levels, and a
second reflects what that fit leaves. So a row costs the same however many levels there are.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import linalg

from sqlmine.data.dataset import Cases
from sqlmine.data.kernels import helper, kernel
from sqlmine.forms.linear.design import Design, fill_tile
from sqlmine.forms.linear.vectors import TILE_ROWS, new_tile
from sqlmine.learners.linear.householder import absorb, absorbed
from sqlmine.learners.linear.levels import (
    find_levels,
    level_products,
    new_found,
    pivoted_root,
    tally_levels,
    tally_shapes,
)
from sqlmine.learners.linear.passes import Reducible, added


class Piece(NamedTuple):
    numbers: np.ndarray
    codes: np.ndarray
    targets: np.ndarray  # float64 [targets, rows]: further columns, which follow the terms
    weights: np.ndarray


View = Callable[[Cases], Piece]


def factor_of(rows: Reducible, design: Design, view: View) -> np.ndarray:
    """A matrix F with F'F = A'WA, where A has a column for each term and then each target, and W holds the weights."""
    if not len(design.levels):
        return rows.reduce(partial(_triangle, design, view, np.empty((0, 0))), absorbed)
    top, fits = _fit_levels(design, *rows.reduce(partial(_tallies, design, view), added))
    rest = rows.reduce(partial(_triangle, design, view, fits), absorbed)
    return np.vstack([top, np.insert(rest, [design.dense] * (design.size - design.dense), 0.0, axis=1)])


def _tallies(design: Design, view: View, cases: Cases) -> tuple[np.ndarray, ...]:
    piece = view(cases)
    columns = design.dense + len(piece.targets)
    sums, meetings = map(np.zeros, tally_shapes(design, columns))
    _tally(design, piece, new_tile(columns), new_found(design), sums, meetings)
    return sums, meetings


def _fit_levels(design: Design, sums: np.ndarray, meetings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The factor's rows for the levels, and [columns, levels] coefficients of the dense columns on them."""
    upper, order = pivoted_root(level_products(design, sums, meetings))
    square, kept = upper[:, : len(upper)], order[: len(upper)]
    explained = linalg.solve_triangular(square, sums[kept], trans="T", check_finite=False)
    fits = np.zeros(sums.shape[::-1])
    fits[:, kept] = linalg.solve_triangular(square, explained, check_finite=False).T
    return np.hstack([explained[:, : design.dense], upper[:, np.argsort(order)], explained[:, design.dense :]]), fits


def _triangle(design: Design, view: View, fits: np.ndarray, cases: Cases) -> np.ndarray:
    piece = view(cases)
    triangle = np.zeros((design.dense + len(piece.targets),) * 2)
    _reflect(design, piece, fits, new_tile(len(triangle) + 1), new_found(design), triangle)
    return triangle


@helper
def _fill(design: Design, piece: Piece, first: int, rows: int, tile: np.ndarray, found: np.ndarray) -> None:
    dense = fill_tile(design, piece.numbers, first, rows, tile)
    for target in range(len(piece.targets)):
        values, out = piece.targets[target][first:], tile[dense + target]
        for r in range(rows):
            out[r] = values[r]
    find_levels(design, piece.codes, first, rows, found)


@kernel
def _tally(
    design: Design, piece: Piece, tile: np.ndarray, found: np.ndarray, sums: np.ndarray, meetings: np.ndarray
) -> None:
    for first in range(0, len(piece.weights), TILE_ROWS):
        rows = min(TILE_ROWS, len(piece.weights) - first)
        _fill(design, piece, first, rows, tile, found)
        tally_levels(design, found, rows, tile, piece.weights[first:], sums, meetings)


@kernel
def _reflect(
    design: Design, piece: Piece, fits: np.ndarray, tile: np.ndarray, found: np.ndarray, triangle: np.ndarray
) -> None:
    roots = tile[-1]
    for first in range(0, len(piece.weights), TILE_ROWS):
        rows, weights = min(TILE_ROWS, len(piece.weights) - first), piece.weights[first:]
        _fill(design, piece, first, rows, tile, found)
        for r in range(TILE_ROWS):
            roots[r] = np.sqrt(weights[r]) if r < rows else 0.0
        for column in range(len(triangle)):
            out = tile[column]
            for category in range(len(found)):
                fit, levels = fits[column], found[category]
                for r in range(rows):
                    out[r] -= fit[levels[r]]
            for r in range(TILE_ROWS):
                out[r] *= roots[r]
        absorb(triangle, tile)
