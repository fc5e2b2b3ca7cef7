"""Sums of products with category levels. Of a category's indicators one is 1, so these sums are mere tallies."""

from itertools import combinations

import numpy as np
from scipy import linalg

from sqlmine.data.kernels import helper
from sqlmine.forms.linear.design import Design, level_of
from sqlmine.forms.linear.vectors import TILE_ROWS
from sqlmine.learners.linear.products import add_rows

DEPENDENT = 1e-10  # the share of a column's sum of squares that others leave unexplained, if they determine it


def new_found(design: Design) -> np.ndarray:
    return np.zeros((len(design.levels), TILE_ROWS), np.uint64)


@helper
def find_levels(design: Design, codes: np.ndarray, first: int, rows: int, found: np.ndarray) -> None:
    """Each row's levels, counted among those of all categories."""
    start = 0
    for category in range(len(found)):
        given, out, levels = codes[category][first:], found[category], design.levels[category]
        for r in range(rows):
            out[r] = start + level_of(given[r], levels)
        start += levels + 2


@helper
def tally_levels(
    design: Design, found: np.ndarray, rows: int, weighed: np.ndarray, sums: np.ndarray, meetings: np.ndarray
) -> None:
    """`weighed` is a tile times its rows' weights, so its constant term is the weight."""
    at, start, weights = 0, 0, weighed[0]
    for a in range(len(found)):
        add_rows(sums, found[a], weighed)
        height = design.levels[a] + 2
        other = start + height
        for b in range(a + 1, len(found)):
            width = design.levels[b] + 2
            corner, step = np.uint64(at - start * width - other), np.uint64(width)
            for r in range(rows):
                meetings[corner + found[a, r] * step + found[b, r]] += weights[r]
            at, other = at + height * width, other + width
        start += height


def level_products(design: Design, sums: np.ndarray, meetings: np.ndarray) -> np.ndarray:
    """The upper triangle of [levels, levels] sums of products."""
    products, at = np.diag(sums[:, 0]), 0
    for left, right in combinations([slice(s.start - design.dense, s.stop - design.dense) for s in design.spans], 2):
        block = products[left, right]
        block[:] = meetings[at : at + block.size].reshape(block.shape)
        at += block.size
    return products


def pivoted_root(products: np.ndarray, dependent: float = DEPENDENT) -> tuple[np.ndarray, np.ndarray]:
    """[rank, columns] U and an order of the columns, in which U is triangular and U'U is the (upper) `products`."""
    lengths = np.sqrt(np.diag(products))
    divisors = np.where(lengths > 0, lengths, 1.0)
    upper, order, rank, _ = linalg.lapack.dpstrf(products / divisors / divisors[:, None], dependent, overwrite_a=True)
    return np.triu(upper[:rank]) * lengths[order - 1], order - 1
