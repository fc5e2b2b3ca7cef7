"""Sums of products with category levels. Of a category's indicators one is 1, so these sums are mere tallies."""

from itertools import combinations

import numpy as np

from sqlmine.data.kernels import helper
from sqlmine.forms.linear.design import Design, level_of
from sqlmine.forms.linear.vectors import TILE_ROWS
from sqlmine.learners.linear.products import add_rows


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


def level_products(design: Design, sums: np.ndarray, meetings: np.ndarray, out: np.ndarray) -> np.ndarray:
    """Write the [levels, levels] sums of products into zeros."""
    np.fill_diagonal(out, sums[:, 0])
    at, dense = 0, design.dense
    for left, right in combinations([slice(span.start - dense, span.stop - dense) for span in design.spans], 2):
        block = out[left, right]
        block[:] = meetings[at : at + block.size].reshape(block.shape)
        out[right, left], at = block.T, at + block.size
    return out
