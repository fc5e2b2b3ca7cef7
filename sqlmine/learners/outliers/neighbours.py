"""Detectors that keep training rows, and measure each new row against them."""

import numpy as np

from sqlmine.data.dataset import Dataset
from sqlmine.data.slips import slips_in
from sqlmine.errors import SqlmineError
from sqlmine.forms.cloud import filled
from sqlmine.forms.lof.form import Lof, reach_densities
from sqlmine.forms.neighbours import Neighbours
from sqlmine.forms.parzen.form import Parzen
from sqlmine.learners.base import Fit
from sqlmine.learners.scaling import learn_space

MAX_LOF_ROWS, MAX_PARZEN_ROWS, MAX_NEIGHBOURS = 50_000, 10_000, 1000

_FULL_WIDTH = 40  # numbers and categories; wider rows have a lower limit, in proportion
_FEWEST_KEPT = 2000
_COMMON = 0.05  # share of rows: if fewer lack neighbours of their own kind, the grain fades, since they are outliers
_WIDEST = 100  # times the median k-distance
_NEIGHBOURS, _PIECE_ROWS = 20, 512


def fit_lof(data: Dataset, k: int | None = None, standardize: bool = True) -> Fit:
    notes: list[str] = []
    neighbours, _ = _keep_rows(data, "lof", MAX_LOF_ROWS, notes, standardize)
    most = min(MAX_NEIGHBOURS, len(neighbours) - 1)
    if k is not None and k > most:
        raise SqlmineError(f"k is {k}, but with {len(neighbours)} rows lof takes at most {most} neighbours. Use fewer.")
    count = k or min(_NEIGHBOURS, len(neighbours) // 2)  # with all rows as neighbours, all are equally dense
    if not k and count < _NEIGHBOURS:
        notes.append(f"There are only {len(neighbours)} rows, so k is {count}.")
    if data.weighted:
        notes.append("lof counts each row once. The weights only affect the numbers' scales and the values' rarity.")

    def nearest(first: int) -> tuple[np.ndarray, np.ndarray]:
        data.executor.report(first / len(neighbours), "finding neighbours")
        return neighbours.nearest(neighbours.points[:, first : first + _PIECE_ROWS], count)

    found, distances = map(
        np.vstack, zip(*data.executor.map(nearest, range(0, len(neighbours), _PIECE_ROWS)), strict=True)
    )
    k_distances = np.hypot(distances[:, -1], _grain(neighbours, found[:, -1]))
    k_distances[distances[:, -1] == 0] = _mean_spacing(k_distances)  # or a pile of duplicates would be infinitely dense
    form = Lof(neighbours, count, k_distances, reach_densities(k_distances, found, distances))
    whole = not data.summary.has_unknown.any()  # else the kept rows were filled in
    return Fit(form, "identity", notes, scores=form.factors(found, distances) if whole else None)


def _mean_spacing(k_distances: np.ndarray) -> float:
    """One absurd row must not sway it, or all the rows beside a pile would seem far from their neighbours."""
    apart = np.sort(k_distances[k_distances > 0])
    return float(k_distances.clip(max=_WIDEST * apart[(len(apart) - 1) // 2]).mean()) if len(apart) else 0.0


def _grain(neighbours: Neighbours, last: np.ndarray) -> float:
    """The usual part of categories and flags in the distance to a row's last neighbour, where they have one.

    They differ in whole steps. Without this, rows that agree in all of them would seem so dense that a row one step
    away looked stranger than a row many steps from any other.
    """
    points, numbers = neighbours.points, neighbours.space.numbers
    flags = [number for number in range(numbers) if len(np.unique(points[number])) <= 2]
    squares = neighbours.squares(points, last)
    steps = squares[flags].sum(axis=0) + squares[numbers:].sum(axis=0)
    return float(np.sqrt(steps.sum() / max(np.count_nonzero(steps), _COMMON * len(steps))))


def fit_parzen(data: Dataset, bandwidth: float | None = None) -> Fit:
    notes: list[str] = []
    neighbours, weights = _keep_rows(data, "parzen", MAX_PARZEN_ROWS, notes)
    if bandwidth is None:
        bandwidth = float(len(neighbours) ** (-1 / (len(neighbours.points) + 4)))
        notes.append(f"It chose bandwidth := {bandwidth:.3g}, by Scott's rule.")
    return Fit(Parzen(neighbours, bandwidth, weights), "identity", notes)


def _keep_rows(
    data: Dataset, method: str, limit: int, notes: list[str], standardize: bool = True
) -> tuple[Neighbours, np.ndarray]:
    if len(data) < 2:
        raise SqlmineError(f"{method} compares rows with each other, so it needs at least two.")
    space = learn_space(data, notes, slips_in(data) if standardize else {}, standardize, rarity=True, pooled=False)
    limit = max(_FEWEST_KEPT, min(limit, limit * _FULL_WIDTH // (space.numbers + space.categories)))
    inputs, _, weights = data.sample(limit)
    if inputs.rows < len(data):
        notes.append(f"The row limit of {method} is {limit:,}, so it keeps a random sample of the {len(data):,} rows.")
    return Neighbours(space, filled(space, space.located(inputs))), np.ones(inputs.rows) if weights is None else weights
