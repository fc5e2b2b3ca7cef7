"""Turns each input into columns of bytes, on which every split is sought.

Bin 0 is unknown. An input with more than 255 bins takes several columns: for a number, each has a run of its edges;
for a category, each has a run of its codes, and the other codes count as unknown there.
"""

from typing import NamedTuple

import numpy as np

from sqlmine.data.dataset import Dataset
from sqlmine.data.inputs import Inputs
from sqlmine.data.kernels import helper, kernel
from sqlmine.forms.trees.ruler import BINS, RUN, Ruler, bin_codes, bin_numbers

MAX_LEVELS = 8 * BINS  # the commonest values of a category that splits tell apart

_NUMBER = -1
_TILE = 256


class Bins(NamedTuple):
    by_column: np.ndarray  # uint8 [columns, rows]
    by_row: np.ndarray  # the same as [rows, columns]
    inputs: np.ndarray  # the input of each column
    starts: np.ndarray  # each input's first column, and then the number of columns
    sizes: np.ndarray  # each column's bins, counting unknown
    first_codes: np.ndarray  # the code in a column's bin 1; negative for a number
    ruler: Ruler  # for the columns of numbers, which come first


def make_bins(data: Dataset, most: int) -> Bins:
    """Cut each number into at most `most` bins of about equal rows. They hold no rows yet."""
    summary, numbers = data.summary, data.encoding.numbers

    def edges_of(number: int) -> list[np.ndarray]:
        # The extremes keep a value that is too rare for the sample, such as a flag's 1, in a bin of its own.
        values = np.append(summary.sample.numbers[number], [summary.lowest[number], summary.highest[number]])
        values.sort()
        edges = values[: _choose_edges(values, most)]
        return [edges[at : at + BINS - 1].copy() for at in range(0, max(1, len(edges)), BINS - 1)]

    runs = data.executor.map(edges_of, range(numbers))
    columns = [(number, len(run) + 2, _NUMBER) for number in range(numbers) for run in runs[number]]
    for slot, vocabulary in enumerate(data.encoding.vocabularies, numbers):
        levels = min(MAX_LEVELS, len(vocabulary))
        columns += [(slot, 1 + min(BINS, levels - at), at) for at in range(0, max(1, levels), BINS)]
    inputs, sizes, first_codes = np.array(columns, np.int64).T.copy()
    ruler = Ruler.of([run for each in runs for run in each])
    starts = np.searchsorted(inputs, np.arange(inputs[-1] + 2))
    by_column, by_row = np.empty((len(columns), 0), np.uint8), np.empty((0, len(columns)), np.uint8)
    return Bins(by_column, by_row, inputs, starts, sizes, first_codes, ruler)


def fill_bins(bins: Bins, piece: Inputs, first: int) -> None:
    """Write some rows into `by_column`."""
    _fill_bins(bins, *piece, first, np.empty(RUN, np.uint64))


@kernel
def _choose_edges(values: np.ndarray, most: int) -> int:
    """Overwrite the first of some sorted values with edges between them, and say how many. NaN comes last."""
    known = len(values)
    while known and np.isnan(values[known - 1]):
        known -= 1
    # A value that fills a bin by itself gets one, and the other rows share the other bins.
    share, distinct = known / most, 0
    for _ in range(2):
        heavy, light_rows, run, distinct = 0, 0, 0, 0
        for i in range(known):
            run += 1
            if i + 1 == known or values[i + 1] > values[i]:
                heavy, light_rows = (heavy + 1, light_rows) if run > share else (heavy, light_rows + run)
                run, distinct = 0, distinct + 1
        share = light_rows / max(1, most - heavy)
    count, filled, run = 0, 0.0, 0
    for i in range(known - 1):
        run += 1
        if values[i + 1] > values[i]:
            filled, run = filled + min(run, share), 0
            heavy_next = values[min(known - 1, i + 1 + int(share))] == values[i + 1]
            if (distinct <= most or filled >= share or heavy_next) and count < most - 1:
                values[count] = _plain_number_between(values[i], values[i + 1])
                count, filled = count + 1, max(0.0, filled - share)
    return count


@helper
def _plain_number_between(low: float, high: float) -> float:
    """A number with few digits near the middle, so that rules read well. It is at least `low` and below `high`."""
    middle, slack = low / 2 + high / 2, high / 4 - low / 4
    if 1e-15 < slack < 1e15:
        coarsest = int(np.floor(np.log10(slack))) + 2
        for exponent in range(coarsest, coarsest - 3, -1):
            unit = 10.0 ** abs(exponent)
            plain = np.rint(middle / unit) * unit if exponent > 0 else np.rint(middle * unit) / unit
            if abs(plain - middle) <= slack and low <= plain < high:
                return plain + 0.0
    return middle if low <= middle < high else low


@kernel
def _fill_bins(bins: Bins, numbers: np.ndarray, codes: np.ndarray, first: int, places: np.ndarray) -> None:
    for column, slot in enumerate(bins.inputs):
        out = bins.by_column[column][first:]
        if slot < len(numbers):
            for at in range(0, numbers.shape[1], RUN):
                bin_numbers(bins.ruler, column, numbers[slot][at : at + RUN], places, out[at:])
        else:
            bin_codes(codes[slot - len(numbers)], bins.first_codes[column], bins.sizes[column] - 1, out)


@kernel
def transpose(source: np.ndarray, first: int, out: np.ndarray) -> None:
    """Fill `out` with the source's columns from `first` on, a tile at a time."""
    for band in range(0, len(source), _TILE):
        for at in range(0, len(out), _TILE):
            tile = out[at : at + _TILE]
            for line in range(band, min(band + _TILE, len(source))):
                values = source[line][first + at :]
                for r in range(len(tile)):
                    tile[r, np.uint64(line)] = values[r]
