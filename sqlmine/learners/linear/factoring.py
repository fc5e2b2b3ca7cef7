"""Shrinks any number of weighted rows to a few that have the same sums of squares and products.

This is QR, a piece of rows at a time. A first pass fits each dense term to the category levels, whose products are
mere counts. A second reflects what that fit leaves. So a row costs the same however many levels there are.
"""

from collections.abc import Callable
from functools import partial
from itertools import combinations
from typing import NamedTuple, Protocol, TypeVar

import numpy as np
from scipy import linalg

from sqlmine.data.dataset import Cases
from sqlmine.data.kernels import helper, kernel
from sqlmine.forms.linear.design import Design, fill_tile, level_of
from sqlmine.forms.linear.vectors import TILE_ROWS, new_tile
from sqlmine.learners.linear.householder import absorb, absorbed

Result = TypeVar("Result")

_DEPENDENT = 1e-10  # the share of a level's weight that other levels leave unexplained, if they determine it


class Reducible(Protocol):
    def reduce(self, work: Callable[[Cases], Result], merge: Callable[[Result, Result], Result]) -> Result: ...


class Piece(NamedTuple):
    numbers: np.ndarray
    codes: np.ndarray
    targets: np.ndarray  # float64 [targets, rows]: further columns, which follow the terms
    weightings: np.ndarray  # float64 [weightings, rows]


View = Callable[[Cases], Piece]


def factors(rows: Reducible, design: Design, view: View) -> list[np.ndarray]:
    """For each weighting W, a matrix F with F'F = A'WA, where A has a column for each term and then each target."""
    if not len(design.levels):
        return list(rows.reduce(partial(_triangles, design, view, None), _stacked))
    tallies = zip(*rows.reduce(partial(_tallies, design, view), added), strict=True)
    tops, fits = zip(*(_fit_levels(design, *each) for each in tallies), strict=True)
    triangles = rows.reduce(partial(_triangles, design, view, np.array(fits)), _stacked)
    places = [design.dense] * (design.size - design.dense)
    return [np.vstack([top, np.insert(rest, places, 0.0, axis=1)]) for top, rest in zip(tops, triangles, strict=True)]


def added(totals: tuple[np.ndarray, ...], more: tuple[np.ndarray, ...]) -> tuple[np.ndarray, ...]:
    for total, part in zip(totals, more, strict=True):
        total += part
    return totals


def _stacked(triangles: np.ndarray, more: np.ndarray) -> np.ndarray:
    for triangle, rows in zip(triangles, more, strict=True):
        absorbed(triangle, rows)
    return triangles


def _tallies(design: Design, view: View, cases: Cases) -> tuple[np.ndarray, ...]:
    """Each level's sum of each dense term and target, and for each pair of categories how often their levels meet."""
    piece, sizes = view(cases), design.levels + 2
    count, columns = len(piece.weightings), design.dense + len(piece.targets)
    sums, meetings = np.zeros((count, sizes.sum(), columns)), np.zeros((count, (sizes.sum() ** 2 - sizes @ sizes) // 2))
    _tally(design, piece, new_tile(columns), np.empty((len(sizes), TILE_ROWS), np.uint64), sums, meetings)
    return sums, meetings


def _fit_levels(design: Design, sums: np.ndarray, meetings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The factor's rows for the levels, and [columns, levels] coefficients of the dense columns on them."""
    products, at = np.diag(sums[:, 0]), 0
    for left, right in combinations([slice(s.start - design.dense, s.stop - design.dense) for s in design.spans], 2):
        block = products[left, right]
        block[:] = meetings[at : at + block.size].reshape(block.shape)
        at += block.size
    lengths = np.sqrt(sums[:, 0])
    divisors = np.where(lengths > 0, lengths, 1.0)
    upper, order, rank, _ = linalg.lapack.dpstrf(products / divisors / divisors[:, None], _DEPENDENT, overwrite_a=True)
    order -= 1
    upper = np.triu(upper[:rank]) * lengths[order]
    explained = linalg.solve_triangular(upper[:, :rank], sums[order[:rank]], trans="T", check_finite=False)
    fits = np.zeros(sums.shape[::-1])
    fits[:, order[:rank]] = linalg.solve_triangular(upper[:, :rank], explained, check_finite=False).T
    return np.hstack([explained[:, : design.dense], upper[:, np.argsort(order)], explained[:, design.dense :]]), fits


def _triangles(design: Design, view: View, fits: np.ndarray | None, cases: Cases) -> np.ndarray:
    piece = view(cases)
    count, columns = len(piece.weightings), design.dense + len(piece.targets)
    triangles, found = np.zeros((count, columns, columns)), np.empty((len(design.levels), TILE_ROWS), np.uint64)
    _reflect(design, piece, np.empty((count, 0, 0)) if fits is None else fits, new_tile(columns + 1), found, triangles)
    return triangles


@helper
def _fill(design: Design, piece: Piece, first: int, rows: int, tile: np.ndarray, found: np.ndarray) -> None:
    """The dense terms and the targets, and in `found` each row's level among those of all categories."""
    dense = fill_tile(design, piece.numbers, first, rows, tile)
    for target in range(len(piece.targets)):
        values, out = piece.targets[target][first:], tile[dense + target]
        for r in range(rows):
            out[r] = values[r]
    start = 0
    for category in range(len(found)):
        codes, out, levels = piece.codes[category][first:], found[category], design.levels[category]
        for r in range(rows):
            out[r] = start + level_of(codes[r], levels)
        start += levels + 2


@kernel
def _tally(
    design: Design, piece: Piece, tile: np.ndarray, found: np.ndarray, sums: np.ndarray, meetings: np.ndarray
) -> None:
    for first in range(0, piece.weightings.shape[1], TILE_ROWS):
        rows = min(TILE_ROWS, piece.weightings.shape[1] - first)
        _fill(design, piece, first, rows, tile, found)
        for weighting in range(len(sums)):
            weights, at, start = piece.weightings[weighting][first:], 0, 0
            for a in range(len(found)):
                for r in range(rows):
                    out, weight = sums[weighting, found[a, r]], weights[r]
                    for column in range(len(out)):
                        out[column] += weight * tile[column, r]
                height = design.levels[a] + 2
                other = start + height
                for b in range(a + 1, len(found)):
                    width = design.levels[b] + 2
                    corner, step = np.uint64(at - start * width - other), np.uint64(width)
                    for r in range(rows):
                        meetings[weighting, corner + found[a, r] * step + found[b, r]] += weights[r]
                    at, other = at + height * width, other + width
                start += height


@kernel
def _reflect(
    design: Design, piece: Piece, fits: np.ndarray, tile: np.ndarray, found: np.ndarray, triangles: np.ndarray
) -> None:
    roots = tile[-1]
    for first in range(0, piece.weightings.shape[1], TILE_ROWS):
        rows = min(TILE_ROWS, piece.weightings.shape[1] - first)
        for weighting in range(len(triangles)):
            _fill(design, piece, first, rows, tile, found)
            weights = piece.weightings[weighting][first:]
            for r in range(TILE_ROWS):
                roots[r] = np.sqrt(weights[r]) if r < rows else 0.0
            for column in range(len(tile) - 1):
                out = tile[column]
                for category in range(len(found)):
                    fit, levels = fits[weighting, column], found[category]
                    for r in range(rows):
                        out[r] -= fit[levels[r]]
                for r in range(TILE_ROWS):
                    out[r] *= roots[r]
            absorb(triangles[weighting], tile)
