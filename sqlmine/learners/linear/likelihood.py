"""One pass over the rows: the log loss of a logistic model, with its slopes and its curvature."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from sqlmine.data.dataset import Cases, weights_of
from sqlmine.data.kernels import helper, kernel
from sqlmine.forms.exponential import exp_minus
from sqlmine.forms.linear.design import Design, fill_tile, weigh_tile
from sqlmine.forms.linear.vectors import TILE_ROWS, add_scaled, dot, new_tile
from sqlmine.learners.linear.levels import find_levels, level_products, new_found, tally_levels, tally_shapes
from sqlmine.learners.linear.passes import Reducible, added
from sqlmine.learners.linear.products import HEIGHT, add_products


class Measures(NamedTuple):
    """Sums over the weighted rows. The last three are for each pair of classes, times their two probabilities."""

    loss: np.ndarray  # [1]
    slopes: np.ndarray  # [outputs, terms]
    powers: np.ndarray  # [2, dense]: each term and its square, as the design has them
    members: np.ndarray  # [levels, classes]
    products: np.ndarray  # [pairs, dense, dense], the upper triangle
    sums: np.ndarray
    meetings: np.ndarray

    @property
    def means(self) -> np.ndarray:
        return np.append(self.powers[0], self.members.sum(axis=1)) / self.powers[0, 0]

    def curvature(self, design: Design, pair: int) -> np.ndarray:
        """[terms, terms]."""
        sums = self.sums[pair]
        levels = level_products(design, sums, self.meetings[pair])
        upper = np.block([[self.products[pair], sums.T], [np.zeros(sums.shape), levels]])
        return np.triu(upper) + np.triu(upper, 1).T


class Likelihood(NamedTuple):
    design: Design
    classes: int
    basis: np.ndarray  # upper triangular [dense, dense]: weights apply to these mixtures of the dense terms
    mixed: np.ndarray  # int64, falling: the columns in which it differs from the identity
    pairs: np.ndarray  # int64 [pairs, 2] of classes; none if the curvature is not wanted

    @property
    def outputs(self) -> int:
        return 1 if self.classes == 2 else self.classes

    def measure(self, rows: Reducible, weights: np.ndarray) -> Measures:
        """At [terms, outputs] weights."""
        return rows.reduce(partial(_of_piece, self, np.ascontiguousarray(weights)), added)


def _of_piece(model: Likelihood, weights: np.ndarray, cases: Cases) -> Measures:
    design, dense, pairs = model.design, model.design.dense, len(model.pairs)
    curved = ((pairs, *shape) for shape in ((dense, dense), *tally_shapes(design, dense)))
    shapes: tuple[tuple[int, ...], ...] = (
        (1,),
        weights.shape[::-1],
        (2, dense),
        (design.size - dense, model.classes),
        *curved,
    )
    out = Measures(*map(np.zeros, shapes))
    tiles = new_tile(dense + model.outputs), new_tile(model.classes), new_tile(2 + HEIGHT), new_found(design)
    _measure(model, weights, *cases.inputs, cases.target, weights_of(cases), *tiles, out)
    return out


@helper
def _multiply(out: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    for r in range(TILE_ROWS):
        out[r] = left[r] * right[r]


@helper
def _mix(model: Likelihood, tile: np.ndarray) -> None:
    for term in model.mixed:
        out, own = tile[term], model.basis[term, term]
        for r in range(TILE_ROWS):
            out[r] *= own
        for earlier in range(term):
            add_scaled(out, tile[earlier], model.basis[earlier, term])


@helper
def _share_out(outputs: np.ndarray, target: np.ndarray, rows: int, shares: np.ndarray, spare: np.ndarray) -> float:
    """Write each class's probability, and return the loss. The first spare column holds the rows' weights."""
    weights, largest, totals, loss = spare[0], spare[1], spare[2], 0.0
    for r in range(TILE_ROWS):
        largest[r], totals[r] = -np.inf, 0.0
    for k in range(len(shares)):
        output = k + len(outputs) - len(shares)  # the first of two classes has none
        out, given = shares[k], outputs[max(0, output)]
        for r in range(TILE_ROWS):
            out[r] = given[r] if output >= 0 else 0.0
            largest[r] = out[r] if out[r] > largest[r] else largest[r]
    for r in range(rows):
        loss += weights[r] * (largest[r] - shares[np.uint64(target[r]), r])
    for k in range(len(shares)):
        out = shares[k]
        for r in range(TILE_ROWS):
            out[r] = exp_minus(largest[r] - out[r])
            totals[r] += out[r]
    for r in range(rows):
        loss += weights[r] * math.log(totals[r])
    for k in range(len(shares)):
        out = shares[k]
        for r in range(TILE_ROWS):
            out[r] /= totals[r]
    return loss


@kernel
def _measure(
    model: Likelihood,
    weights: np.ndarray,
    numbers: np.ndarray,
    codes: np.ndarray,
    targets: np.ndarray,
    row_weights: np.ndarray,
    tile: np.ndarray,
    shares: np.ndarray,
    spare: np.ndarray,
    found: np.ndarray,
    out: Measures,
) -> None:
    design, counted, factors, scaled = model.design, spare[0], spare[1], spare[2]
    for first in range(0, len(targets), TILE_ROWS):
        rows, target, given = min(TILE_ROWS, len(targets) - first), targets[first:], row_weights[first:]
        dense = fill_tile(design, numbers, first, rows, tile)
        find_levels(design, codes, first, rows, found)
        for r in range(TILE_ROWS):
            counted[r] = given[r] if r < rows else 0.0
        for term in range(dense):
            _multiply(scaled, counted, tile[term])
            out.powers[0, term] += dot(counted, tile[term])
            out.powers[1, term] += dot(scaled, tile[term])
        for category in range(len(found)):
            for r in range(rows):
                out.members[found[category, r], np.uint64(target[r])] += counted[r]

        _mix(model, tile)
        weigh_tile(design, weights, codes, first, rows, tile, dense)
        out.loss[0] += _share_out(tile[dense:], target, rows, shares, spare)
        for output in range(len(out.slopes)):
            k = output + len(shares) - len(out.slopes)
            slopes, level_slopes, own = out.slopes[output], out.slopes[output][dense:], shares[k]
            _multiply(factors, counted, own)
            for r in range(rows):
                factors[r] -= counted[r] * (target[r] == k)
            for term in range(dense):
                slopes[term] += dot(factors, tile[term])
            for category in range(len(found)):
                for r in range(rows):
                    level_slopes[found[category, r]] += factors[r]

        for pair in range(len(model.pairs)):
            _multiply(scaled, shares[model.pairs[pair, 0]], shares[model.pairs[pair, 1]])
            _multiply(factors, counted, scaled)
            add_products(out.products[pair], tile, factors, spare[2:])
            tally_levels(design, found, rows, tile, factors, out.sums[pair], out.meetings[pair])
