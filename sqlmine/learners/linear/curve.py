"""train_curve: least squares in the target's own units, by Levenberg and Marquardt's method."""

from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from sqlmine.data.dataset import Cases, Dataset, weights_of
from sqlmine.data.encoding import Encoding
from sqlmine.errors import SqlmineError, listed, shown
from sqlmine.forms.curve.family import LOGGED, Family
from sqlmine.forms.curve.form import Curve
from sqlmine.forms.curve.tables import FORMULAS
from sqlmine.learners.base import Fit
from sqlmine.learners.linear.householder import absorbed
from sqlmine.learners.linear.passes import Reducible, Sample, glimpse
from sqlmine.learners.linear.terms import target_scaling
from sqlmine.learners.linear.units import estimates_of
from sqlmine.options import Options

_SAMPLE_ROWS, _START_ROWS = 8000, 500
_SLOPES = np.outer([1, -1], np.geomspace(0.1, 300, 12)).ravel()  # over the feature's whole range
_EXACT, _CLOSE = (1e-6, 300), (0.03, 25)  # for a sample and for more rows: a last step in standard errors, most passes
_ROUNDING = 1e-14


class _State(NamedTuple):
    """What a pass finds of some parameters."""

    triangle: np.ndarray  # R of the slopes and the misses, over the rows that know the feature
    known: int
    total: float  # of the weighted target

    @property
    def error(self) -> float:
        return float(np.hypot.reduce(self.triangle[:, -1]))


class _Found(NamedTuple):
    family: Family
    parameters: np.ndarray  # for the scaled target
    state: _State
    converged: bool

    @property
    def criterion(self) -> float:
        """Schwarz's."""
        rows = self.state.known
        return rows * np.log(max(self.state.error**2 / rows, _ROUNDING**2)) + self.family.size * np.log(rows)


def fit(data: Dataset, options: Options) -> Fit:
    name, notes = _only_number(data.encoding), []
    sample, scale = Sample(data, _SAMPLE_ROWS), target_scaling(glimpse(data).target, centered=False)[1]
    some = sample.reduce(partial(_known, scale), lambda one, other: np.hstack([one, other]))
    families = _families(data, name, options["method"], len(np.unique(some[0])))
    fits = [_descend(sample, scale, family, _start(family, some), *_EXACT) for family in families]
    family, parameters, state, converged = min(fits, key=lambda found: found.criterion)
    if len(sample) < len(data):
        _, parameters, state, converged = _descend(data, scale, family, parameters, *_CLOSE)
    if not np.isfinite(state.triangle).all():
        raise SqlmineError(f"the {family.method} curve overflows on these rows. Look for wild values, or rescale.")
    if not options["method"]:
        notes.append(f"Chose method := '{family.method}', as the best of {listed(f.method for f in families)}.")
    if not converged:
        notes.append(f"The fit did not converge: the rows may not follow a {family.method} curve.")
    if state.known < len(data):
        notes.append(f"Skipped {len(data) - state.known} rows where {name} is unknown. Such a row gets the mean.")

    units = np.array([scale, scale if family.method == "logarithmic" else 1.0, 1.0][: family.size])
    values, slopes = family.shown(parameters * units)
    freedom, square, spread = state.known - family.size, state.triangle[:-1, :-1], None
    if converged and freedom > 0 and np.diag(square).all():
        with np.errstate(all="ignore"):
            spread = slopes * units @ linalg.solve_triangular(square, np.eye(family.size))[None]
            spread *= abs(state.triangle[-1, -1]) / np.sqrt(freedom)
    estimates = estimates_of(np.arange(family.size), sparse.eye_array(family.size), values[:, None], spread, freedom)
    return Fit(Curve(family, parameters * units, scale * (state.total / len(data)), estimates), "identity", notes)


def _only_number(encoding: Encoding) -> str:
    """Its name, as messages show it."""
    names = [feature.name for feature in encoding.features]
    if len(names) > 1 or encoding.numbers != 1:
        has = f"the features are {listed(names)}" if len(names) > 1 else f"{shown(names[0])} is not one"
        raise SqlmineError(f"a curve follows a single number, and {has}. Choose it with features := ['column'].")
    return shown(names[0])


def _families(data: Dataset, name: str, method: str | None, distinct: int) -> list[Family]:
    """Those that suit the feature."""
    lowest, highest, families, fault = data.summary.lowest[0], data.summary.highest[0], [], ""
    for each in [method] if method else FORMULAS:
        if each in LOGGED and not lowest > 0:
            fault = f"needs values above 0, and {name} goes down to {lowest:g}. Filter or shift it."
            continue
        low, high = np.log([lowest, highest]) if each in LOGGED else (lowest, highest)
        family = Family(each, low / 2 + high / 2, min(high / 2 - low / 2, 1e307) * 2, lowest)
        if distinct < family.size or not family.scale > 0:
            fault = f"needs more different values of {name}, and there are {distinct}."
            continue
        families.append(family)
    if not families:
        raise SqlmineError(f"{f'method := {shown(method)}' if method else 'a curve'} {fault}")
    return families


def _start(family: Family, some: np.ndarray) -> np.ndarray:
    """The best of a grid of shapes, each at its best size."""
    if family.method == "logarithmic":
        return np.zeros(2)
    numbers, target, roots = some[:, :: 1 + some.shape[1] // _START_ROWS]
    places, target = family.places(numbers), target * roots
    middles = np.quantile(places, np.linspace(0, 1, 9) if family.size == 3 else [0])
    grid = np.array([[1, slope, -slope * middle][: family.size] for slope, middle in product(_SLOPES, middles)])
    shapes = family.values(grid.T[:, :, None], places) * roots
    grid[:, 0] = shapes @ target / np.maximum(np.sum(shapes**2, axis=1), 1e-300)
    return grid[np.argmin(np.sum((grid[:, :1] * shapes - target) ** 2, axis=1))]


def _descend(
    rows: Reducible, scale: float, family: Family, parameters: np.ndarray, tolerance: float, passes: int
) -> _Found:
    def state_at(there: np.ndarray) -> _State:
        return rows.reduce(partial(_state, scale, family, there), _merged)

    state, damping = state_at(parameters), 0.0
    for _ in range(passes * bool(np.isfinite(state.triangle).all())):
        square, misses = state.triangle[:-1, :-1], state.triangle[:-1, -1]
        lengths = np.maximum(np.hypot.reduce(square), 1e-300)
        damped = np.vstack([square / lengths, np.sqrt(damping) * np.eye(family.size)])
        there = parameters + linalg.lstsq(damped, np.append(misses, 0 * misses))[0] / lengths
        count = np.sqrt(state.known)
        if linalg.norm(misses) <= tolerance * state.error / count + _ROUNDING * count:
            return _Found(family, there, state, True)
        if (tried := state_at(there)).error <= state.error * (1 + _ROUNDING):
            parameters, state, damping = there, tried, damping / 10
        else:
            damping = max(1e-8, 10 * damping)
    return _Found(family, parameters, state, False)


def _known(scale: float, cases: Cases) -> np.ndarray:
    """The numbers, scaled targets and roots of the weights of the rows that know the feature."""
    numbers = cases.inputs.numbers[0]
    return np.array([numbers, cases.target / scale, np.sqrt(weights_of(cases))]).compress(numbers == numbers, axis=1)


def _state(scale: float, family: Family, parameters: np.ndarray, cases: Cases) -> _State:
    with np.errstate(all="ignore"):
        numbers, target, roots = _known(scale, cases)
        places = family.places(numbers)
        columns = np.array([*family.slopes(parameters, places), target - family.values(parameters, places)]) * roots
        total = np.sum(weights_of(cases) * (cases.target / scale))
    return _State(absorbed(np.zeros((len(columns),) * 2), columns.T), len(numbers), total)


def _merged(one: _State, other: _State) -> _State:
    return _State(absorbed(one.triangle, other.triangle), one.known + other.known, one.total + other.total)
