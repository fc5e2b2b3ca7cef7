"""The weighted sums of products of a design's terms, in one pass over the rows."""

from typing import NamedTuple

import numpy as np

from sqlmine.data.dataset import Piece
from sqlmine.data.kernels import helper, kernel
from sqlmine.data.reading import columns_at
from sqlmine.forms.linear.design import Design, fill_tile
from sqlmine.forms.linear.vectors import TILE_ROWS, new_tile
from sqlmine.learners.linear.levels import find_levels, new_found, tally_levels
from sqlmine.learners.linear.products import SPARE, add_products, mix_columns, weigh_columns


class Mixing(NamedTuple):
    """Replaces a few columns by mixtures of them and the earlier ones."""

    recipes: np.ndarray  # lower triangular [mixtures, columns]
    mixed: np.ndarray  # int64, falling: the columns in which it differs from the identity

    @property
    def basis(self) -> np.ndarray:
        return self.recipes.T


UNMIXED = Mixing(np.empty((0, 0)), np.empty(0, np.int64))


class Sums(NamedTuple):
    """The columns are the dense terms, and then the target if there is one."""

    products: np.ndarray  # [columns, columns], the upper triangle
    by_level: np.ndarray  # [levels, columns]
    meetings: np.ndarray  # how often the levels of each pair of categories meet

    @classmethod
    def room(cls, design: Design, columns: int, *sets: int) -> Sums:
        """Zeros for a kernel to add to, with the spare cells that it needs."""
        sizes, side = design.levels + 2, columns + SPARE
        shapes = (side, side), (sizes.sum(), columns + SPARE), ((sizes.sum() ** 2 - sizes @ sizes) // 2,)
        return cls._make(np.zeros((*sets, *shape)) for shape in shapes)

    def trimmed(self) -> Sums:
        return Sums(self.products[..., :-SPARE, :-SPARE], self.by_level[..., :-SPARE], self.meetings)


def sums_of(design: Design, piece: Piece, mixing: Mixing) -> Sums:
    columns = design.dense + bool(len(piece.target))
    sums, tile = Sums.room(design, columns), new_tile(columns + SPARE + 1)
    _add_up(design, piece, mixing, tile, new_tile(len(tile)) if len(piece.weights) else tile, new_found(design), sums)
    return sums.trimmed()


@helper
def load_weights(piece: Piece, first: int, weights: np.ndarray) -> int:
    """Of a tile's rows, which it counts. Past the last row, they are 0."""
    rows, given = min(TILE_ROWS, piece.rows - first), piece.weights[first:]
    for r in range(TILE_ROWS):
        weights[r] = r < rows
    for r in range(min(rows, len(given))):
        weights[r] = given[r]
    return rows


@helper
def load_tile(
    design: Design, piece: Piece, first: int, tile: np.ndarray, found: np.ndarray, weights: np.ndarray
) -> int:
    """Write the dense terms, levels and weights of the rows from `first`, and count those. Past them, terms are 0."""
    rows = load_weights(piece, first, weights)
    dense = fill_tile(design, columns_at(piece.numbers), first, rows, tile)
    for term in range(dense if rows < TILE_ROWS else 0):
        for r in range(rows, TILE_ROWS):
            tile[term, r] = 0.0
    find_levels(design, piece.codes, first, rows, found)
    return rows


@helper
def load_columns(design: Design, piece: Piece, first: int, tile: np.ndarray, found: np.ndarray, columns: int) -> int:
    """Like `load_tile`, with the target as the last of the columns. The weights go at the tile's end."""
    rows = load_tile(design, piece, first, tile, found, tile[-1])
    if len(piece.target):
        out, target = tile[columns - 1], piece.target[first:]
        for r in range(rows):
            out[r] = target[r]
        for r in range(rows, TILE_ROWS):
            out[r] = 0.0
    return rows


@kernel
def _add_up(
    design: Design, piece: Piece, mixing: Mixing, tile: np.ndarray, weighed: np.ndarray, found: np.ndarray, sums: Sums
) -> None:
    """Without weights, `weighed` is the tile itself."""
    columns = sums.by_level.shape[1] - SPARE
    for first in range(0, piece.rows, TILE_ROWS):
        rows = load_columns(design, piece, first, tile, found, columns)
        mix_columns(tile, mixing.recipes, mixing.mixed)
        if len(piece.weights):
            weigh_columns(weighed, tile, columns, tile[-1])
        add_products(sums.products, weighed, tile, piece.numbers, first + TILE_ROWS)
        tally_levels(design, found, rows, weighed, sums.by_level, sums.meetings)
