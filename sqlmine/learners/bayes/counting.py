"""Fits the priors, bell curves and tables in one pass over the rows."""

from functools import partial

import numpy as np

from sqlmine.data.dataset import Dataset, Piece
from sqlmine.data.kernels import kernel
from sqlmine.data.reading import columns_at
from sqlmine.errors import SqlmineError, listed
from sqlmine.forms.bayes.form import Bayes
from sqlmine.forms.bayes.likelihood import Gaussians, Nodes, cell_of, find_states
from sqlmine.forms.linear.names import input_names
from sqlmine.forms.linear.vectors import TILE_ROWS, new_tile
from sqlmine.learners.base import Fit
from sqlmine.learners.bayes.nodes import MAX_CELLS
from sqlmine.learners.linear.passes import added
from sqlmine.learners.linear.products import SPARE, add_rows
from sqlmine.learners.linear.sums import load_weights
from sqlmine.learners.linear.terms import centers_and_scales
from sqlmine.learners.scaling import least_weight

_FLAT = 1e-12  # a variance that is so small a share of the mean square is rounding
_FLAT_VARIANCE = 0.01  # the share of a number's variance over all classes that takes its place
_TRUST = 5.0  # rows: how strongly a table leans towards the one that ignores the parent, after Friedman and others
_TOGETHER = 4  # numbers that are summed side by side: few enough for the processor to fetch them ahead
_WIDTH = 3 * _TOGETHER


def fit_tables(data: Dataset, nodes: Nodes, information: np.ndarray, smoothing: float, notes: list[str]) -> Fit:
    numbers = np.setdiff1d(np.arange(data.encoding.numbers), nodes.inputs)
    if (cells := (nodes.starts[-1] + 3 * len(numbers)) * data.classes) > MAX_CELLS:
        raise SqlmineError(
            f"the model's tables would have {cells:,} cells, and the limit is {MAX_CELLS:,}. "
            "Use fewer features, bins or classes."
        )
    centers, scales = (each[numbers] for each in centers_and_scales(data.summary))
    work = partial(_tallies, data.classes, nodes, numbers, centers, 1 / scales)
    totals, sums, counts = data.reduce_in_place(work, added)
    means, variances, flat = _bell_curves(*sums.T)
    if flat.any():
        names = np.array(input_names(data.encoding), object)[numbers[flat]]
        notes.append(f"Constant in some class, and given a tenth of the overall deviation there: {listed(names)}.")
    gaussians = Gaussians(
        numbers,
        np.ascontiguousarray(centers[:, None] + scales[:, None] * means),
        np.ascontiguousarray(scales[:, None] * np.sqrt(variances)),
    )
    counts /= _one_row(data)
    tables = [
        _probabilities(cells.reshape(data.classes, -1, 1 + states)[:, :, 1:].swapaxes(0, 1), smoothing)
        for cells, states in zip(np.split(counts, nodes.starts[1:], axis=1), nodes.states, strict=False)
    ]
    form = Bayes(totals / totals.sum(), gaussians, nodes, information, tables)
    return Fit(form, form.link, notes)


def _one_row(data: Dataset) -> float:
    """What a row of smoothing weighs. Where weights are counts, a mean row would stand for many and drown the rest."""
    return 1.0 if data.labels.factors is None else min(1.0, max(least_weight(data), data.labels.factors.min()))


def _bell_curves(weights: np.ndarray, sums: np.ndarray, squares: np.ndarray) -> tuple[np.ndarray, ...]:
    """[numbers, classes] means and variances, and which numbers are constant in a class but not in all.

    A class in which a number was never known takes the overall curve.
    """
    seen = weights > 0
    weights, sums, squares = (np.where(seen, each, each.sum(axis=1)[:, None]) for each in (weights, sums, squares))
    weights = np.where(weights > 0, weights, 1.0)
    means, shares = sums / weights, weights * seen / np.maximum(1e-300, (weights * seen).sum(axis=1)[:, None])
    variances = squares / weights - means**2
    overall = np.sum(shares * (variances + (means - np.sum(shares * means, axis=1)[:, None]) ** 2), axis=1)[:, None]
    constant = overall <= _FLAT * np.sum(shares * means**2, axis=1)[:, None]
    flat = (variances <= _FLAT * means**2) & ~constant
    variances = np.where(flat, _FLAT_VARIANCE * overall, variances)
    return np.where(constant, means[:, :1], means), np.where(constant, 1.0, variances), flat.any(axis=1)


def _probabilities(counts: np.ndarray, smoothing: float) -> np.ndarray:
    """From [1 + parent's states, classes, states] counts, of which the first are for an unknown parent."""
    alone = counts.sum(axis=0, keepdims=True) + smoothing
    alone /= alone.sum(axis=2, keepdims=True)
    given = counts[1:] + _TRUST * alone
    return np.vstack([alone, given / given.sum(axis=2, keepdims=True)])


def _tallies(
    classes: int, nodes: Nodes, numbers: np.ndarray, centers: np.ndarray, factors: np.ndarray, piece: Piece
) -> tuple[np.ndarray, ...]:
    starts, found = nodes.starts, np.empty((len(nodes.inputs), piece.rows), np.int32)
    sums, counts = np.zeros((-(-len(numbers) // _TOGETHER), classes, _WIDTH + SPARE)), np.zeros((classes, starts[-1]))
    totals, places = np.zeros(classes), np.zeros(TILE_ROWS, np.uint64)
    _sum_powers(piece._replace(numbers=piece.numbers[numbers]), centers, factors, new_tile(_WIDTH + 1), places, sums)
    _count_cells(nodes, starts, piece, found, totals, counts)
    return totals, sums[..., :_WIDTH].swapaxes(0, 1).reshape(classes, -1, 3)[:, : len(numbers)], counts


@kernel
def _sum_powers(
    piece: Piece, centers: np.ndarray, factors: np.ndarray, tile: np.ndarray, places: np.ndarray, sums: np.ndarray
) -> None:
    """Of each number in each class: the weight of the rows that know it, and the weighted values and squares."""
    weights = tile[-1]
    for group in range(len(sums)):
        for first in range(0, piece.rows, TILE_ROWS):
            rows = load_weights(piece, first, weights)
            for r in range(rows):
                places[r] = piece.target[np.uint64(first + r)]
            for at in range(min(_TOGETHER, len(centers) - group * _TOGETHER)):
                number = group * _TOGETHER + at
                known, firsts, squares = tile[3 * at], tile[3 * at + 1], tile[3 * at + 2]
                values, center, factor = columns_at(piece.numbers)[number], centers[number], factors[number]
                for r in range(rows):
                    z, weight = (values[first + r] - center) * factor, weights[r]
                    z, weight = z if z == z else 0.0, weight if z == z else 0.0
                    known[r], firsts[r], squares[r] = weight, weight * z, weight * z * z
                for r in range(rows, TILE_ROWS):
                    known[r] = firsts[r] = squares[r] = 0.0
            add_rows(sums[group], places, tile)


@kernel
def _count_cells(
    nodes: Nodes, starts: np.ndarray, piece: Piece, found: np.ndarray, totals: np.ndarray, counts: np.ndarray
) -> None:
    find_states(nodes, columns_at(piece.numbers), len(piece.numbers), piece.codes, found)
    target, weights = piece.target, piece.weights
    for r in range(len(target)):
        totals[np.uint64(target[r])] += weights[r] if len(weights) else 1.0
    for node in range(len(found)):
        start, parent, width = np.uint64(starts[node]), nodes.parents[node], 1 + nodes.states[node]
        for r in range(len(target)):
            cell = start + cell_of(found, node, parent, width, r)
            counts[np.uint64(target[r]), cell] += weights[r] if len(weights) else 1.0
