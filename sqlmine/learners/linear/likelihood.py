"""One pass over the rows: the log loss of a logistic model, with its slopes and its curvature."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from sqlmine.data.dataset import Piece
from sqlmine.data.kernels import helper, kernel
from sqlmine.forms.exponential import exp_minus
from sqlmine.forms.linear.design import Design, weigh_tile
from sqlmine.forms.linear.vectors import TILE_ROWS, dot, new_tile
from sqlmine.learners.linear.levels import level_products, new_found, tally_levels
from sqlmine.learners.linear.passes import Reducible, added
from sqlmine.learners.linear.products import SPARE, add_products, mix_columns, weigh_columns
from sqlmine.learners.linear.sums import Mixing, Sums, load_tile

NO_PAIRS = np.empty((0, 2), np.int64)

_ONE_LOG = 16  # rows without weights, whose logs are summed as the log of a product


class Measures(NamedTuple):
    """Sums over the weighted rows. The last three are `Sums` for each pair of classes, times their probabilities."""

    loss: np.ndarray  # [1]
    slopes: np.ndarray  # [outputs, terms]
    powers: np.ndarray  # [3, dense]: each term, its square and its fourth power, as the design has them
    members: np.ndarray  # [levels, classes]
    products: np.ndarray
    by_level: np.ndarray
    meetings: np.ndarray

    @property
    def means(self) -> np.ndarray:
        return np.append(self.powers[0], self.members.sum(axis=1)) / self.powers[0, 0]

    def curvature(self, design: Design, pair: int) -> np.ndarray:
        """[terms, terms]."""
        sums, dense, whole = self.by_level[pair], design.dense, np.zeros((design.size, design.size))
        whole[:dense, :dense] = np.triu(self.products[pair]) + np.triu(self.products[pair], 1).T
        whole[dense:, :dense], whole[:dense, dense:] = sums, sums.T
        level_products(design, sums, self.meetings[pair], whole[dense:, dense:])
        return whole


class Likelihood(NamedTuple):
    design: Design
    classes: int
    mixing: Mixing  # weights apply to these mixtures of the dense terms
    pairs: np.ndarray  # int64 [pairs, 2] of classes; none if the curvature is not wanted

    @property
    def outputs(self) -> int:
        return 1 if self.classes == 2 else self.classes

    def measure(self, rows: Reducible, weights: np.ndarray, described: bool = False) -> Measures:
        """At [terms, outputs] weights. `powers` and `members` are summed only if the rows are to be `described`."""
        return rows.reduce_in_place(partial(_of_piece, self, np.ascontiguousarray(weights), described), added)


def _of_piece(model: Likelihood, weights: np.ndarray, described: bool, piece: Piece) -> Measures:
    design, dense = model.design, model.design.dense
    curved = Sums.room(design, dense, len(model.pairs))
    shapes = (1,), weights.shape[::-1], (3, dense), (len(weights) - dense, model.classes)
    out = Measures._make((*map(np.zeros, shapes), *curved))
    tiles = map(new_tile, (dense + model.outputs + SPARE, dense + SPARE, model.classes, 4))
    _measure(model, weights, described, piece, *tiles, new_found(design), out)
    return Measures._make(out[:4] + curved.trimmed())


@helper
def _describe(tile: np.ndarray, found: np.ndarray, target: np.ndarray, spare: np.ndarray, out: Measures) -> None:
    """The first spare column holds the rows' weights."""
    weights, squares, weighed = spare[0], spare[1], spare[2]
    for term in range(out.powers.shape[1]):
        values = tile[term]
        for r in range(TILE_ROWS):
            square = values[r] * values[r]
            squares[r], weighed[r] = square, weights[r] * square
        out.powers[0, term] += dot(weights, values)
        out.powers[1, term] += dot(weights, squares)
        out.powers[2, term] += dot(weighed, squares)
    for category in range(len(found)):
        for r in range(len(target)):
            out.members[found[category, r], np.uint64(target[r])] += weights[r]


@helper
def _share_out(outputs: np.ndarray, target: np.ndarray, shares: np.ndarray, spare: np.ndarray) -> None:
    """Write each class's probability. A row's loss is its second spare cell plus the log of its third."""
    gaps, totals, largest = spare[1], spare[2], spare[3]
    for r in range(TILE_ROWS):
        largest[r], totals[r] = -np.inf, 0.0
    for k in range(len(shares)):
        output = k + len(outputs) - len(shares)  # the first of two classes has none
        out, given = shares[k], outputs[max(0, output)]
        for r in range(TILE_ROWS):
            out[r] = given[r] if output >= 0 else 0.0
            largest[r] = out[r] if out[r] > largest[r] else largest[r]
    for r in range(len(target)):
        gaps[r] = largest[r] - shares[np.uint64(target[r]), r]
    for k in range(len(shares)):
        out = shares[k]
        for r in range(TILE_ROWS):
            out[r] = exp_minus(largest[r] - out[r])
            totals[r] += out[r]
    for k in range(len(shares)):
        out = shares[k]
        for r in range(TILE_ROWS):
            out[r] /= totals[r]


@helper
def _sum_of_logs(values: np.ndarray, weights: np.ndarray, rows: int, together: int) -> float:
    """So many rows in turn have one weight."""
    total = 0.0
    for first in range(0, rows, together):
        product = 1.0
        for r in range(first, min(first + together, rows)):
            product *= values[np.uint64(r)]
        total += weights[first] * math.log(product)
    return total


@kernel
def _measure(
    model: Likelihood,
    weights: np.ndarray,
    described: bool,
    piece: Piece,
    tile: np.ndarray,
    weighed: np.ndarray,
    shares: np.ndarray,
    spare: np.ndarray,
    found: np.ndarray,
    out: Measures,
) -> None:
    design, dense, counted, factors = model.design, len(weighed) - SPARE, spare[0], spare[3]
    for first in range(0, piece.rows, TILE_ROWS):
        rows = load_tile(design, piece, first, tile, found, counted)
        target = piece.target[first : first + rows]
        if described:
            _describe(tile, found, target, spare, out)
        mix_columns(tile, model.mixing.recipes, model.mixing.mixed)
        weigh_tile(design, weights, piece.codes, first, rows, tile, dense)
        _share_out(tile[dense : dense + len(out.slopes)], target, shares, spare)
        together = 1 if len(piece.weights) else _ONE_LOG
        out.loss[0] += dot(counted, spare[1]) + _sum_of_logs(spare[2], counted, rows, together)
        for output in range(len(out.slopes)):
            k = output + len(shares) - len(out.slopes)
            slopes, level_slopes, own = out.slopes[output], out.slopes[output][dense:], shares[k]
            for r in range(rows):
                factors[r] = counted[r] * (own[r] - (target[r] == k))
            for term in range(dense):
                slopes[term] += dot(factors, tile[term])
            for category in range(len(found)):
                for r in range(rows):
                    level_slopes[found[category, r]] += factors[r]

        for pair in range(len(model.pairs)):
            one, other = shares[model.pairs[pair, 0]], shares[model.pairs[pair, 1]]
            for r in range(TILE_ROWS):
                factors[r] = counted[r] * one[r] * other[r]
            weigh_columns(weighed, tile, dense, factors)
            add_products(out.products[pair], weighed, tile, piece.numbers, first + TILE_ROWS)
            tally_levels(design, found, rows, weighed, out.by_level[pair], out.meetings[pair])
