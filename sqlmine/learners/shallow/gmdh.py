"""train_gmdh: Ivakhnenko's group method of data handling.

Each layer fits a quadratic to every pair among the last layer's survivors and the inputs. Those that do best on
validation rows survive. Each output has a network of its own.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from sqlmine.data.dataset import Dataset
from sqlmine.forms.gmdh.form import Gmdh, Neurons, Outputs
from sqlmine.forms.gmdh.tables import POWERS
from sqlmine.learners.base import Fit
from sqlmine.learners.examples import Examples, refuse_classes, within_cells
from sqlmine.learners.library import one_blas_thread
from sqlmine.learners.shallow.responses import most_related, readout, responses_of
from sqlmine.options import Options

MAX_ROWS, MAX_CLASSES = 20_000, 30

_FULL_WIDTH, _PAIRED_INPUTS, _SCREENED_CELLS = 400, 32, 1 << 19
_FEWEST_TO_SPLIT = 12  # rows
_LEAST_GAIN, _PATIENCE = 0.001, 2
_HEADROOM = 0.25  # how far a neuron may go beyond the responses, as a share of their range
_DAMPING = 1e-9  # an input of two values is its own square


@dataclass(frozen=True, eq=False)
class _Neuron:
    layer: int
    sources: tuple[_Neuron | int, _Neuron | int]  # an int is an axis
    coefficients: np.ndarray
    limits: tuple[float, float]
    error: float


class _Network(NamedTuple):
    top: _Neuron
    estimates: np.ndarray  # of the validation rows
    errors: list[float]  # the least in each layer


@one_blas_thread()
def fit(data: Dataset, options: Options) -> Fit:
    refuse_classes(data, "gmdh", MAX_CLASSES)
    notes: list[str] = []
    rows = Examples.of(data, within_cells(MAX_ROWS, _FULL_WIDTH), notes)
    order = np.random.default_rng([data.seed, 2]).permutation(len(rows))
    judged = np.zeros(len(rows), bool)
    judged[order[np.argsort(rows.target[order], kind="stable")][1::3]] = True  # a third, evenly over the target
    rows = rows.take(np.concatenate([order[~judged[order]], order[judged[order]]]))
    parts = slice(0, np.count_nonzero(~judged)), slice(np.count_nonzero(~judged), None)
    if len(rows) < _FEWEST_TO_SPLIT:
        parts = slice(None), slice(None)
        notes.append(f"Below {_FEWEST_TO_SPLIT} rows, neurons are chosen on the rows that they are fitted to.")
    inputs = np.ascontiguousarray(rows.places.T)

    def grow(response: np.ndarray) -> _Network:
        return _grow(inputs, response, rows.weights, parts, options, data.executor.check)

    networks = data.executor.map(grow, responses_of(rows).T.copy())
    neurons, tops = _numbered([network.top for network in networks], rows.space.axes)
    slope, intercepts = readout(rows, np.column_stack([network.estimates for network in networks]), parts[1])
    if (layers := int(neurons.layer.max())) == options["max_layers"]:
        notes.append(f"The validation error was still falling in layer {layers}. Raise max_layers.")
    log = [
        (layer + 1, "validation_error", np.mean([network.errors[: layer + 1][-1] for network in networks]).item())
        for layer in range(max(len(network.errors) for network in networks))
    ]
    form = Gmdh(rows.space, neurons, Outputs(tops, np.full(len(tops), slope), intercepts))
    return Fit(form, rows.link, notes, log, {"layers": layers, "neurons": len(neurons.a)})


def _grow(
    inputs: np.ndarray,
    response: np.ndarray,
    weights: np.ndarray,
    parts: tuple[slice, slice],
    options: Options,
    check: Callable[[], None],
) -> _Network:
    """`inputs` are [axes, rows]. `parts` are the rows to fit, and those to judge on."""
    judged, room = parts[1], _HEADROOM * np.ptp(response)
    limits = response.min() - room, response.max() + room
    glance = slice(0, min(len(response[parts[0]]), max(1000, _SCREENED_CELLS // len(inputs))))
    rest = response - np.average(response, weights=weights)
    by_chance = np.average(rest[judged] ** 2, weights=weights[judged]) or 1.0
    survivors: list[_Neuron] = []
    values, errors, best = np.empty((0, len(response))), [], None
    for layer in range(1, options["max_layers"] + 1):
        check()
        axes = most_related(inputs[:, glance].T, rest[glance, None], weights[glance], _PAIRED_INPUTS)
        sources, values = [*survivors, *axes.tolist()], np.vstack([values, inputs[axes]])
        pairs, coefficients = _best_pairs(values, response, weights, parts, options["survivors"])
        a, b = values[pairs.T]
        one, ca, cb, cab, caa, cbb = coefficients.T[:, :, None]
        values = np.clip(one + a * (ca + cab * b + caa * a) + b * (cb + cbb * b), *limits)
        own = np.average((values[:, judged] - response[judged]) ** 2, axis=1, weights=weights[judged]) / by_chance
        survivors = [
            _Neuron(layer, (sources[first], sources[second]), each, limits, error)
            for (first, second), each, error in zip(pairs, coefficients, own, strict=True)
        ]
        errors.append(own.min())
        rest = response - values[own.argmin()]
        if best is None or own.min() < (1 - _LEAST_GAIN) * best.top.error - _DAMPING:
            best = _Network(survivors[own.argmin()], values[own.argmin(), judged], errors)
        elif layer - best.top.layer >= _PATIENCE:
            break
    assert best is not None
    return best


def _best_pairs(
    values: np.ndarray, response: np.ndarray, weights: np.ndarray, parts: tuple[slice, slice], count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of sources whose quadratics do best on the judging rows, and those quadratics."""
    pairs = np.transpose(np.triu_indices(len(values), int(len(values) > 1)))
    (left, right), (judging_left, judging_right) = (
        _normal_equations(values[:, part], response[part], weights[part], pairs) for part in parts
    )
    coefficients = np.linalg.solve(left + _DAMPING * (left + 1) * np.eye(len(POWERS)), right[..., None])
    costs = (coefficients * (judging_left @ coefficients - 2 * judging_right[..., None])).sum(axis=(1, 2))
    chosen = np.argsort(costs, kind="stable")[:count]
    return pairs[chosen], coefficients[chosen, :, 0]


def _normal_equations(
    values: np.ndarray, response: np.ndarray, weights: np.ndarray, pairs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """[pairs, 6, 6] and [pairs, 6]. Their sums are products of powers, so a few matrix products serve all pairs."""
    squares = values * values
    powers = [np.ones((1, len(response))), values, squares, squares * values, squares * squares]
    factors = weights / weights.sum(), weights * response / weights.sum()

    @cache
    def products(i: int, j: int, factor: int) -> np.ndarray:
        return np.broadcast_to(powers[i] @ (powers[j] * factors[factor]).T, (len(values), len(values)))

    def means(i: int, j: int, factor: int) -> np.ndarray:
        return (products(i, j, factor) if i >= j else products(j, i, factor).T)[*pairs.T]

    left = [[means(i + k, j + m, 0) for k, m in POWERS] for i, j in POWERS]
    return np.transpose(left), np.transpose([means(i, j, 1) for i, j in POWERS])


def _numbered(tops: list[_Neuron], axes: int) -> tuple[Neurons, np.ndarray]:
    """The neurons that lead to the tops, each after its sources, and the tops' numbers."""
    numbers: dict[_Neuron, int] = {}
    table: list[tuple] = []

    def place(source: _Neuron | int) -> int:
        if isinstance(source, int):
            return source
        if source not in numbers:
            a, b = map(place, source.sources)
            numbers[source] = len(table)
            table.append((*np.array([source.layer, a, b], np.int32), source.coefficients, *source.limits, source.error))
        return axes + numbers[source]

    ends = np.array([place(top) - axes for top in tops], np.int32)
    return Neurons._make(map(np.array, zip(*table, strict=True))), ends
