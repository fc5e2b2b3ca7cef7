"""Finds the bins of numbers and categories, as bytes. Bin 0 is unknown."""

from typing import NamedTuple

import numpy as np

from sqlmine.data.kernels import helper, kernel, pointer

BINS = 255  # beside unknown
RUN = 256  # rows whose bins are found together

_CELLS = 1024


class Ruler(NamedTuple):
    """For each column of bins. An even grid over its edges tells where a short binary search among them starts."""

    edges: np.ndarray  # float64 [columns, 512]: the highest number in each bin from 1 on, then inf
    scales: np.ndarray  # cells in a distance of 1
    before: np.ndarray  # uint8 [columns, _CELLS]: the edges in lower cells
    steps: np.ndarray  # the search's first

    @classmethod
    def of(cls, runs: list[np.ndarray]) -> Ruler:
        """Each run has fewer than BINS finite edges, rising."""
        edges, before = np.full((len(runs), 512), np.inf), np.zeros((len(runs), _CELLS), np.uint8)
        for row, run in zip(edges, runs, strict=True):
            row[: len(run)] = run
        ruler = cls(edges, np.zeros(len(runs)), before, np.zeros(len(runs), np.uint64))
        _lay_grids(ruler, np.array([len(run) for run in runs], np.int64))
        return ruler


@helper
def _cell(value: float, lowest: float, scale: float) -> int:
    place = (value - lowest) * scale
    return int((place if place < _CELLS - 1 else _CELLS - 1.0) if place > 0 else 0.0)


@kernel
def _lay_grids(ruler: Ruler, counts: np.ndarray) -> None:
    for column, count in enumerate(counts):
        edges, before = ruler.edges[column], ruler.before[column]
        scale = (_CELLS - 1) / (edges[count - 1] - edges[0])
        ruler.scales[column] = scale if scale < np.inf else 0.0
        for edge in edges[:count]:
            before[_cell(edge, edges[0], ruler.scales[column])] += 1
        total, most = 0, 0
        for cell in range(_CELLS):
            most, total, before[cell] = max(most, before[cell]), total + before[cell], total
        ruler.steps[column] = 1 << int(np.log2(most)) if most else 0


@helper
def bin_numbers(ruler: Ruler, column: int, values: np.ndarray, places: np.ndarray, out: np.ndarray) -> None:
    """Up to RUN values take each step together, so that no step waits for another."""
    edges, before, scale, step = ruler.edges[column], ruler.before[column], ruler.scales[column], ruler.steps[column]
    lowest = edges[0]
    for r in range(len(values)):
        places[r] = _cell(values[r], lowest, scale)
    for r in range(len(values)):
        places[r] = before[places[r]]
    while step:
        below = pointer(edges.ctypes.data + 8 * (np.int64(step) - 1), np.float64)
        for r in range(len(values)):
            places[r] += step * np.uint64(below[places[r]] < values[r])
        step >>= np.uint64(1)
    for r in range(len(values)):
        out[r] = places[r] + np.uint64(1) if values[r] == values[r] else np.uint64(0)


@helper
def bin_codes(codes: np.ndarray, first: int, count: int, out: np.ndarray) -> None:
    """`count` codes from `first` on have bins, and the others count as unknown."""
    for r in range(len(codes)):
        out[r] = codes[r] - first + 1 if 0 <= codes[r] - first < count else 0
