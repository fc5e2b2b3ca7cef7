"""Centroids. The search for the nearest rounds to float32 as the kernel does, so that near ties fall the same way."""

import numpy as np

from sqlmine.data.arrow import UNKNOWN
from sqlmine.export.graph import Rows, Values
from sqlmine.forms.centroids.form import Centroids
from sqlmine.forms.space import FARTHEST


def outputs(form: Centroids, rows: Rows) -> Values:
    """For clusters, the largest is the row's own."""
    nearness = _squares(form, rows, single=True) * -1
    if not form.detector:
        return nearness
    strangeness = _squares(form, rows, single=False).apply("sqrt") / form.census.median_distance
    is_own = nearness.first_largest().apply("equal", np.arange(form.clusters))
    return is_own.apply("where", strangeness, 0).fold("larger")


def _squares(form: Centroids, rows: Rows, single: bool) -> Values:
    """The squared distance to each centre."""

    def rounded(values: Values) -> Values:
        return values.apply("single") if single else values

    space, numbers = form.space, rows.numbers
    places = form.ruler.places[:-1].astype(np.float32 if single else np.float64)
    coordinates = rounded(((numbers - space.origins) * (1 / space.scales)).clip(-FARTHEST, FARTHEST))
    total = rows.graph.constant(np.zeros(form.clusters))
    for axis in range(space.numbers):
        gaps = rounded(coordinates[axis] - places[:, axis])
        total = rounded(total + numbers[axis].if_known(gaps * gaps, 0))
    for index, category in enumerate(rows.categories):
        total = rounded(total + category.position.pick(_level_squares(form, index, category.codes)))
    return total


def _level_squares(form: Centroids, category: int, codes: np.ndarray) -> np.ndarray:
    """[codes, clusters], with the levels of `space.level_of`."""
    first, last = form.space.starts[category], form.space.starts[category + 1] - 1
    levels = np.where(codes < 0, last, np.minimum(first + codes, last))
    return form.ruler.level_squares[:-1, levels].T * (codes != UNKNOWN)[:, None]
