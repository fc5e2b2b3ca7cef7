"""The moments of many numbers, from the sums of their products.

This takes a quarter of the arithmetic of QR, and BLAS does it. It squares the condition, which costs digits only in
directions with under a billionth of the variance: regression needs those, and principal components do not.
"""

from functools import partial
from operator import iadd

import numpy as np

from sqlmine.data.dataset import Cases, Dataset, weights_of
from sqlmine.data.kernels import kernel
from sqlmine.forms.linear.design import Design, fill_tile
from sqlmine.forms.linear.vectors import TILE_ROWS, new_tile
from sqlmine.learners.library import one_blas_thread
from sqlmine.learners.linear.moments import Moments, moments

_MANY, _PIECE_ROWS = 24, 8 * TILE_ROWS


def quick_moments(data: Dataset, design: Design) -> Moments:
    if len(design.levels) or design.dense < _MANY:
        return moments(data, design)
    with one_blas_thread():
        products = data.reduce(partial(_products, design), iadd)
    lengths = np.sqrt(products.diagonal())
    divisors = np.where(lengths > 0, lengths, 1.0)
    values, vectors = np.linalg.eigh(products / divisors / divisors[:, None])
    return Moments(design, np.sqrt(np.maximum(values, 0))[:, None] * vectors.T * lengths)


def _products(design: Design, cases: Cases) -> np.ndarray:
    roots, tile, products = np.sqrt(weights_of(cases)), new_tile(design.dense), np.zeros((design.dense,) * 2)
    for first in range(0, len(roots), _PIECE_ROWS):
        terms = np.empty((design.dense, min(_PIECE_ROWS, len(roots) - first)))
        _write_terms(design, cases.inputs.numbers, roots, first, tile, terms)
        products += terms @ terms.T
    return products


@kernel
def _write_terms(
    design: Design, numbers: np.ndarray, roots: np.ndarray, first: int, tile: np.ndarray, terms: np.ndarray
) -> None:
    for at in range(0, terms.shape[1], TILE_ROWS):
        rows, own = min(TILE_ROWS, terms.shape[1] - at), roots[first + at :]
        for term in range(fill_tile(design, numbers, first + at, rows, tile)):
            values, out = tile[term], terms[term][at:]
            for r in range(rows):
                out[r] = values[r] * own[r]
