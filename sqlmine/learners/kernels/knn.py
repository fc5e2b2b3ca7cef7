"""train_knn."""

from dataclasses import replace

import numpy as np

from sqlmine.data.dataset import Dataset
from sqlmine.data.executor import Executor
from sqlmine.data.kernels import kernel
from sqlmine.errors import SqlmineError
from sqlmine.forms.axes import placed
from sqlmine.forms.knn.form import Knn
from sqlmine.forms.knn.index import leaf_order
from sqlmine.learners.base import Fit
from sqlmine.learners.examples import Examples, within_cells
from sqlmine.options import Options

MAX_ROWS, _FULL_WIDTH = 100_000, 80

_CHOICES = (1, 3, 5, 7, 11, 15, 21, 31, 45, 65)
_LEFT_OUT, _PIECES = 2000, 8


def fit(data: Dataset, options: Options) -> Fit:
    notes: list[str] = []
    rows = Examples.of(data, within_cells(MAX_ROWS, _FULL_WIDTH), notes, options["standardize"])
    k, random = options["k"], np.random.default_rng([data.seed, 2])
    if k is not None and k > len(rows):
        raise SqlmineError(f"k is {k}, but there are only {len(rows)} training rows. Use k := {len(rows)} or less.")
    # Of equally near rows the first win, and a source may be sorted by class.
    places = placed(rows.space, rows.inputs)
    order = leaf_order(places, random.permutation(len(rows)))
    _reorder(places, order.copy())
    kept = places, rows.target[order].astype(np.float64), rows.weights[order]
    form = Knn(rows.space, *kept, data.classes or 1, k or 1, options["weighting"])
    errors = {} if k else _errors(form, rows, order, random, data.executor)
    if errors:
        form = replace(form, k=min(errors, key=errors.__getitem__))
        notes.append(f"It chose k := {form.k}, by leaving rows out in turn. training_log has the others.")
    log = [(k, "left_out_error", error) for k, error in errors.items()]
    return Fit(form, "probability" if data.classes else "identity", notes, log, {"k": form.k})


@kernel
def _reorder(places: np.ndarray, order: np.ndarray) -> None:
    """In place, since a second matrix of this size takes longer to allocate than to fill. It overwrites `order`."""
    for start in range(len(order)):
        at = start
        while order[at] != start:
            one, other = places[at], places[order[at]]
            for axis in range(len(one)):
                one[axis], other[axis] = other[axis], one[axis]
            order[at], at = at, order[at]
        order[at] = at


def _errors(
    form: Knn, rows: Examples, order: np.ndarray, random: np.random.Generator, executor: Executor
) -> dict[int, float]:
    """For each choice of k, the error on rows that are not their own neighbours."""
    choices, points, index = [k for k in _CHOICES if k < len(rows)], rows.some(_LEFT_OUT, random), form.index
    if not choices:
        return {}

    def search(part: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return index.nearest(rows.space, rows.inputs.take(order[part]), choices[-1] + 1)

    found, squares = map(np.vstack, zip(*executor.map(search, np.array_split(points, _PIECES)), strict=True))
    others = np.argsort(found == points[:, None], axis=1, kind="stable")
    nearest = ([np.take_along_axis(each, others[:, :k], 1) for each in (found, squares)] for k in choices)
    return {k: rows.error(order[points], form.votes(*each)) for k, each in zip(choices, nearest, strict=True)}
