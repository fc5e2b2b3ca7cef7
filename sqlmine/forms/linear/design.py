"""From `Inputs` to the terms that a linear model weighs."""

from typing import NamedTuple

import numpy as np

from sqlmine.data.inputs import Inputs
from sqlmine.data.kernels import helper, kernel
from sqlmine.data.teamwork import await_baton, pass_baton
from sqlmine.forms.linear.vectors import TILE_ROWS, add_scaled, new_tile


class Design(NamedTuple):
    """The terms, in order:

    - the constant 1;
    - each number as `(value - center) / scale`, or 0 if it is unknown;
    - each product of two earlier terms, of which the second is a number;
    - for each number in `flags`, 1 if it is unknown;
    - for each category, indicators of: an unknown value, each of its first `levels` codes, and any later code.

    All but the last kind are `dense`. Of a category's indicators exactly one is 1, so kernels look that one up.
    """

    centers: np.ndarray  # float64 [numbers]
    scales: np.ndarray  # float64 [numbers]
    products: np.ndarray  # int64 [products, 2]
    flags: np.ndarray  # int64 [flags]: rows of Inputs.numbers
    levels: np.ndarray  # int64 [categories]

    @property
    def dense(self) -> int:
        return 1 + len(self.centers) + len(self.products) + len(self.flags)

    @property
    def starts(self) -> np.ndarray:
        """Each category's first term, then the number of terms."""
        return np.cumsum([self.dense, *(self.levels + 2)])

    @property
    def size(self) -> int:
        return int(self.starts[-1])

    @property
    def spans(self) -> list[slice]:
        """Each category's terms."""
        starts = self.starts.tolist()
        return list(map(slice, starts, starts[1:], strict=False))

    @property
    def monomials(self) -> list[tuple[int, ...]]:
        """For each term before the flags, the numbers that it multiplies."""
        found: list[tuple[int, ...]] = [(), *((number,) for number in range(len(self.centers)))]
        for left, right in self.products.tolist():
            found.append(found[left] + found[right])
        return found

    def dense_terms(self, inputs: Inputs) -> np.ndarray:
        """[dense, rows]."""
        terms = np.empty((self.dense, inputs.rows))
        _dense_terms(self, inputs.numbers, new_tile(self.dense), terms)
        return terms

    def level_terms(self, inputs: Inputs) -> np.ndarray:
        """[categories, rows]: the term that is 1."""
        return self.starts[:-1, None] + 1 + np.clip(inputs.codes, -1, self.levels[:, None])


@helper
def level_of(code: int, levels: int) -> int:
    """Which of a category's terms is 1."""
    return 1 + max(-1, min(code, levels))


@helper
def fill_tile(design: Design, numbers: np.ndarray, first: int, rows: int, tile: np.ndarray) -> int:
    """Write the dense terms of `rows` rows, and return how many there are. The rest of each column stays finite."""
    for r in range(TILE_ROWS):
        tile[0, r] = r < rows
    for number in range(len(design.centers)):
        values, out = numbers[number], tile[1 + number]
        center, factor = design.centers[number], 1 / design.scales[number]
        for r in range(rows):
            value = values[np.uint64(first + r)]
            out[r] = (value - center) * factor if value == value else 0.0
    term = 1 + len(design.centers)
    for product in range(len(design.products)):
        left, right, out = tile[design.products[product, 0]], tile[design.products[product, 1]], tile[term]
        for r in range(rows):
            out[r] = left[r] * right[r]
        term += 1
    for number in design.flags:
        values, out = numbers[number], tile[term]
        for r in range(rows):
            out[r] = np.isnan(values[np.uint64(first + r)])
        term += 1
    return term


@helper
def weigh_tile(
    design: Design, weights: np.ndarray, codes: np.ndarray, first: int, rows: int, tile: np.ndarray, dense: int
) -> None:
    """Write the outputs after the dense terms of a filled tile."""
    for output in range(weights.shape[1]):
        out = tile[dense + output]
        for r in range(TILE_ROWS):
            out[r] = 0.0
        for term in range(dense):
            add_scaled(out, tile[term], weights[term, output])
        start = dense
        for category in range(len(design.levels)):
            found, levels = codes[category][first:], design.levels[category]
            for r in range(rows):
                out[r] += weights[np.uint64(start + level_of(found[r], levels)), output]
            start += levels + 2


@kernel
def score_rows(
    design: Design,
    weights: np.ndarray,
    numbers: np.ndarray,
    codes: np.ndarray,
    tile: np.ndarray,
    outputs: np.ndarray,
    baton: np.ndarray,
) -> None:
    pass_baton(baton)
    for first in range(0, outputs.shape[1], TILE_ROWS):
        rows = min(TILE_ROWS, outputs.shape[1] - first)
        dense = fill_tile(design, numbers, first, rows, tile)
        weigh_tile(design, weights, codes, first, rows, tile, dense)
        for output in range(len(outputs)):
            out, sums = outputs[output][first:], tile[dense + output]
            for r in range(rows):
                out[r] = sums[r]
    await_baton(baton)


@kernel
def _dense_terms(design: Design, numbers: np.ndarray, tile: np.ndarray, terms: np.ndarray) -> None:
    for first in range(0, terms.shape[1], TILE_ROWS):
        rows = min(TILE_ROWS, terms.shape[1] - first)
        for term in range(fill_tile(design, numbers, first, rows, tile)):
            for r in range(rows):
                terms[term, first + r] = tile[term, r]
