"""train_som: Kohonen's batch map, started on the plane of the first two principal components."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from sqlmine.data.dataset import Dataset
from sqlmine.data.executor import Executor
from sqlmine.errors import SqlmineError
from sqlmine.forms.segments import Centres
from sqlmine.forms.som.form import Som, grid_of
from sqlmine.learners.base import Fit
from sqlmine.learners.clusters.census import NO_CENSUS, census_of
from sqlmine.learners.examples import Examples, within_cells
from sqlmine.learners.library import one_blas_thread
from sqlmine.options import Options

MAX_ROWS, MAX_UNITS = 50_000, 2500
MAX_COORDINATES = 25_000_000  # of all units together

_FULL_WIDTH, _SIDE, _PLANE_ROWS, _PIECE_ROWS = 200, 10, 500, 2048


@one_blas_thread()
def fit(data: Dataset, options: Options) -> Fit:
    notes: list[str] = []
    height, width = _shape(options["shape"], len(data), notes)
    if (coordinates := height * width * data.encoding.numbers) > MAX_COORDINATES:
        raise SqlmineError(
            f"{height * width:,} units of {data.encoding.numbers:,} numbers make {coordinates:,}, and the limit is "
            f"{MAX_COORDINATES:,}. Use a smaller map or fewer features."
        )
    rows = Examples.of(data, within_cells(MAX_ROWS, _FULL_WIDTH), notes, options["standardize"])
    grid, last = grid_of(height, width).T, options["radius"]
    units = _on_plane(rows, grid, np.random.default_rng([data.seed, 2]))
    for epoch, radius in enumerate(np.geomspace(last, max(last, height / 3, width / 3), options["epochs"])[::-1], 1):
        data.executor.report(epoch / options["epochs"], f"radius {radius:.2f}")
        winners = _nearest(rows.places, units, 1, data.executor)[:, 0]
        units = _moved(units, rows, winners, (height, width), radius)

    form = Som(rows.space, Centres.at(rows.space, units), NO_CENSUS, False, height, width)
    form = replace(form, census=census_of(form, data))
    nearest = _nearest(rows.places, units, min(2, len(units)), data.executor)
    apart = np.abs(grid[nearest[:, 0]] - grid[nearest[:, -1]]).max(axis=1) > 1
    distances = np.sqrt(form.place(rows.inputs)[1][0])
    topographic, quantization = np.average([apart, distances], axis=1, weights=rows.weights).tolist()
    metrics = {"topographic_error": topographic, "quantization_error": quantization}
    return Fit(form, "probability", notes, metrics=metrics)


def _shape(given: list[int] | None, rows: int, notes: list[str]) -> tuple[int, int]:
    if given is None:
        side = min(_SIDE, round(np.sqrt(5 * np.sqrt(rows))))  # Vesanto's rule: five units for each root of the rows
        notes.append(f"It chose shape := [{side}, {side}].")
        return side, side
    if len(given) != 2:
        raise SqlmineError(f"shape has length {len(given)}, but a map needs 2: its rows and columns, as in [10, 10].")
    if (units := given[0] * given[1]) > MAX_UNITS:
        raise SqlmineError(f"shape gives {units:,} units, and the limit is {MAX_UNITS:,}. Use a smaller map.")
    return given[0], given[1]


def _on_plane(rows: Examples, grid: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The longer side of the grid follows the first component."""
    some = rows.places[rows.some(_PLANE_ROWS, random)] - rows.space.middle
    _, sizes, directions = np.linalg.svd(some, full_matrices=False)
    spans = (sizes[:2, None] * directions[:2]) / np.sqrt(len(some))
    sides = np.argsort(-grid.max(axis=0), kind="stable")[: len(spans)]
    return rows.space.middle + ((grid - grid.mean(axis=0)) / (grid.max(axis=0) / 2))[:, sides] @ spans


def _nearest(places: np.ndarray, units: np.ndarray, count: int, executor: Executor) -> np.ndarray:
    """[rows, count], nearest first."""
    halves = np.square(units).sum(axis=1) / 2

    def of_piece(first: int) -> np.ndarray:
        merits = places[first : first + _PIECE_ROWS] @ units.T
        merits -= halves
        found = np.empty((len(merits), count), np.int64)
        for own in found.T:
            own[:] = merits.argmax(axis=1)
            merits[np.arange(len(own)), own] = -np.inf
        return found

    return np.vstack(executor.map(of_piece, range(0, len(places), _PIECE_ROWS)))


def _moved(units: np.ndarray, rows: Examples, winners: np.ndarray, shape: tuple[int, int], radius: float) -> np.ndarray:
    """Each unit goes to the mean of all rows, weighted by how near on the grid their winners are."""
    won = csr_array((rows.weights, (winners, np.arange(len(rows)))), (len(units), len(rows)))
    own = np.column_stack([won @ rows.places, won.sum(axis=1)]).reshape(*shape, -1)
    down, across = (np.exp(-np.square((np.arange(side)[:, None] - np.arange(side)) / radius) / 2) for side in shape)
    sums = np.tensordot(down, across @ own, 1).reshape(len(units), -1)
    return np.divide(sums[:, :-1], sums[:, -1:], out=units, where=sums[:, -1:] > 1e-200)
