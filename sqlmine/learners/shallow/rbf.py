"""train_rbf: K-Means places the units, and ridge regression weighs them."""

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel

from sqlmine.data.dataset import Dataset
from sqlmine.errors import SqlmineError
from sqlmine.forms.axes import Sparse
from sqlmine.forms.kernel.form import Function, Kernel, lines_of
from sqlmine.learners.base import Fit
from sqlmine.learners.clusters.points import Points
from sqlmine.learners.clusters.search import Search
from sqlmine.learners.clusters.table import Table
from sqlmine.learners.examples import Examples, refuse_classes, within_cells
from sqlmine.learners.kernels.bandwidths import Log, bandwidths, best_bandwidth
from sqlmine.learners.library import one_blas_thread
from sqlmine.learners.shallow.responses import readout, responses_of
from sqlmine.learners.shallow.ridge import CAUTION, Ridge, ridge
from sqlmine.options import Options

MAX_ROWS, MAX_CLASSES = 50_000, 100

_UNITS, _FULL_WIDTH = 200, 400
_TRIAL_ROWS, _ROUNDS = 5000, 10
_CHOICES = 2.0 ** np.arange(2, -6, -1)  # bandwidths, as shares of the rows' spread


@one_blas_thread()
def fit(data: Dataset, options: Options) -> Fit:
    refuse_classes(data, "rbf", MAX_CLASSES)
    notes: list[str] = []
    [units], limit = options["hidden"] or [None], within_cells(MAX_ROWS, _FULL_WIDTH)
    if options["hidden"] == []:
        raise SqlmineError("hidden is empty, but a radial basis network has one hidden layer. Use hidden := [100].")
    rows = Examples.of(data, lambda axes: limit(max(axes, units or 0)), notes, options["standardize"])
    random, responses = np.random.default_rng([data.seed, 2]), responses_of(rows)
    tried = rows.some(_TRIAL_ROWS, random)
    centres = _centres(data, rows.take(tried), units or min(_UNITS, (len(rows) + 1) // 2), random)
    if units and len(centres) < units:
        notes.append(f"There are only {len(centres)} distinct rows to place units on, so it has no more units.")

    def output_layer(bandwidth: float, own: np.ndarray | slice = tried) -> Ridge:
        design = rbf_kernel(rows.places[own], centres, Function.gaussian(bandwidth).gamma)
        return ridge(design, responses[own], rows.weights[own], options["l2"])

    bandwidth, log = options["bandwidth"], Log()
    if bandwidth is None:
        choices = bandwidths(rows, _CHOICES)
        errors = data.executor.map(lambda choice: output_layer(choice).error, choices)
        bandwidth = best_bandwidth(choices, errors, notes, log, CAUTION)  # narrow units do not reach unusual rows
    layer = output_layer(bandwidth, slice(None))
    lines = lines_of(layer.constants, *readout(rows, layer.left_out))
    form = Kernel("network", rows.space, Function.gaussian(bandwidth), centres, Sparse.of(layer.slopes), lines)
    return Fit(form, rows.link, notes, log, {"units": len(centres), "bandwidth": bandwidth, "l2": layer.l2})


def _centres(data: Dataset, rows: Examples, units: int, random: np.random.Generator) -> np.ndarray:
    points = Points.of_rows(rows.space, rows.space.located(rows.inputs).T, rows.weights, np.zeros(len(rows)))
    search = Search(data.executor, random, starts=1, max_iterations=_ROUNDS)
    return search.run(Table.holding(points, data.executor), min(units, points.distinct(units))).places.astype(
        np.float64
    )
