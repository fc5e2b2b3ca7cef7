"""train_parzen: Bayes' rule on each class's Parzen density, or for a number the Nadaraya-Watson mean."""

import numpy as np

from sqlmine.data.dataset import Dataset
from sqlmine.data.executor import Executor
from sqlmine.forms.axes import Sparse
from sqlmine.forms.kernel.form import Function, Kernel, lines_of
from sqlmine.learners.base import Fit
from sqlmine.learners.examples import Examples, within_cells
from sqlmine.learners.kernels.bandwidths import Log, bandwidths, best_bandwidth
from sqlmine.learners.library import one_blas_thread
from sqlmine.options import Options

MAX_ROWS, _FULL_WIDTH = 20_000, 200

_CHOICES = 2.0 ** (-np.arange(1, 15) / 2)  # bandwidths, as shares of the rows' spread
_LEFT_OUT, _PIECE_ROWS = 1000, 32
_FAINTEST = -80.0  # the log of a kernel that is still a normal float32


@one_blas_thread()
def fit(data: Dataset, options: Options) -> Fit:
    notes: list[str] = []
    rows = Examples.of(data, within_cells(MAX_ROWS, _FULL_WIDTH), notes, options["standardize"])
    bandwidth, log = options["bandwidth"], Log()
    if bandwidth is None:
        choices = bandwidths(rows, _CHOICES)
        errors = _errors(rows, choices, np.random.default_rng([data.seed, 2]), data.executor)
        bandwidth = best_bandwidth(choices, errors, notes, log)

    # Each row adds to its class's output or to the number's, and to the last, which divides them.
    outputs, (mean, deviation) = data.classes or 1, (0.0, 1.0) if data.classes else rows.target_scale
    own = rows.target if data.classes else np.zeros(len(rows))
    columns = np.column_stack([own, np.full(len(rows), outputs)]).astype(np.int32)
    values = np.column_stack([rows.weights * _amounts(rows), rows.weights])
    weights = Sparse(2 * np.arange(len(rows) + 1), columns.ravel(), values.ravel())
    lines = np.vstack([lines_of(np.zeros(outputs), deviation, mean), lines_of(np.zeros(1))])
    form = Kernel("averages", rows.space, Function.gaussian(bandwidth), rows.places, weights, lines)
    return Fit(form, "probability" if data.classes else "identity", notes, log, {"bandwidth": bandwidth})


def _amounts(rows: Examples) -> np.ndarray:
    return np.ones(len(rows)) if rows.classes else rows.standardized


def _errors(rows: Examples, choices: list[float], random: np.random.Generator, executor: Executor) -> list[float]:
    """For each bandwidth, the error on rows that are left out of their own window."""
    if len(rows) < 2:
        return [0.0] * len(choices)
    rows = rows.take(np.argsort(rows.target, kind="stable"))
    present, starts = np.unique(rows.target if rows.classes else np.zeros(1, int), return_index=True)
    places, lengths = rows.places, np.square(rows.places).sum(axis=1)
    logs, amounts = np.log(rows.weights).astype(np.float32), _amounts(rows).astype(np.float32)

    def scores(part: np.ndarray) -> np.ndarray:
        squares = lengths - 2 * places[part] @ places.T  # less the row's own length, which cancels
        squares[np.arange(len(part)), part] = np.inf
        squares = ((squares - squares.min(axis=1, keepdims=True)) / rows.variance).astype(np.float32)
        found, kernels = np.zeros((len(choices), rows.classes or 1, len(part))), np.empty_like(squares)
        for bandwidth, out in zip(choices, found, strict=True):
            np.multiply(squares, -rows.variance / (2 * bandwidth**2), out=kernels)
            np.exp(np.maximum(np.add(kernels, logs, out=kernels), _FAINTEST, out=kernels), out=kernels)
            totals = kernels.sum(axis=1)
            out[present] = np.add.reduceat(np.multiply(kernels, amounts, out=kernels), starts, axis=1).T / totals
        return found if rows.classes else rows.target_scale[0] + rows.target_scale[1] * found

    left_out = rows.some(_LEFT_OUT, random)
    parts = executor.map(scores, np.array_split(left_out, -(-len(left_out) // _PIECE_ROWS)))
    return [rows.error(left_out, each) for each in np.concatenate(parts, axis=2)]
