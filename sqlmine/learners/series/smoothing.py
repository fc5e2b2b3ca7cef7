"""Fits moving averages and exponential smoothing. The automatic method keeps the model with the lowest AICc."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sqlmine.data.kernels import helper, kernel
from sqlmine.data.series.panel import Panel
from sqlmine.data.series.patterns import decompose
from sqlmine.data.series.sums import mean_log
from sqlmine.errors import SqlmineError
from sqlmine.forms.forecaster import ragged
from sqlmine.forms.smoothing.form import ALPHA, BETA, GAMMA, LEVEL, PHI, SLOPE, Smoothing, smooth
from sqlmine.forms.smoothing.tables import PARAMETERS
from sqlmine.learners.series.base import Fitted, log_likelihood, no_errors, require_period
from sqlmine.learners.series.marquardt import EXACT, Solver, corrected_aic, minimiser
from sqlmine.options import Options

_FLAT, _SLOPED, _DAMPED = range(3)
_SEASONALITIES = ("none", "additive", "multiplicative")
_NONE, _ADDITIVE, _MULTIPLICATIVE = range(3)
_TRENDS = {
    "auto": [_FLAT, _SLOPED, _DAMPED],
    "simple": [_FLAT],
    "holt": [_SLOPED],
    "damped": [_DAMPED],
    "holt_winters": [_SLOPED],
}
_UNUSED = {
    "auto": [],
    "moving_average": ["alpha", "beta", "gamma", "phi", "seasonality"],
    "simple": ["span", "beta", "phi"],
    "holt": ["span", "phi"],
    "damped": ["span"],
    "holt_winters": ["span"],
}
# Of alpha and beta, since there may be several optima. In the last, the slope follows a cycle that the model lacks.
_STARTS = ((0.15, 0.1), (0.7, 0.1), (0.95, 0.9))
_GLIMPSE = 3000  # the first steps of a long series, on which each start is tried first
_FIRST_CYCLES = 8  # from which the first seasons are taken
_LONGEST_FITTED, _MOST_FITTED_STEPS = 24, 10_000  # the period and length up to which the first seasons are then fitted
_SEASONS = len(PARAMETERS)  # where they stand among the parameters


class _Problem(NamedTuple):
    y: np.ndarray
    first_seasons: np.ndarray
    fits_seasons: np.bool_  # numba would compile once for each plain True and False
    ratios: bool
    seasons: np.ndarray
    means: np.ndarray


class _Results(NamedTuple):
    x: np.ndarray
    seasons: np.ndarray
    kinds: np.ndarray  # [series, trend and seasonality]
    mean_squares: np.ndarray
    parameters: np.ndarray


def chunk_points(options: Options) -> int:
    return {"moving_average": 50_000, "simple": 25_000, "auto": 3000}.get(_method(options), 10_000)


def _method(options: Options) -> str:
    return "moving_average" if options["span"] and options["method"] == "auto" else options["method"]


def fit(panel: Panel, options: Options, stop: np.ndarray) -> Fitted:
    method = _method(options)
    for name in _UNUSED[method]:
        if options[name] is not None and options[name] != "none":
            raise SqlmineError(f"{name} does not apply to method := '{method}'. Leave out one of them.")
    if method == "moving_average":
        return _moving_average(panel, options["span"])
    candidates = _candidates(panel, method, options)
    fixed = np.array([options.get(name) for name in PARAMETERS], np.float64)

    # Values are scaled but not centred: ratios need their origin.
    values, _, scale = panel.standardized(panel.values, centred=False)
    count, steps, longest = len(panel), panel.lengths.max(), panel.periods.max()
    x, counts = np.zeros((count, len(PARAMETERS))), np.zeros(count, np.int64)
    results = _Results(x, np.zeros((count, longest)), np.zeros((count, 2), np.int64), np.ones(count), counts)
    size = _SEASONS + min(longest, _LONGEST_FITTED)
    solver = Solver.sized(size, steps, stop)
    solver.low[:LEVEL], solver.high[:LEVEL] = [1e-4, 1e-4, 1e-4, 0.8], [0.9999, 0.9999, 0.9999, 0.98]
    work, free = np.empty((5, max(steps, longest, size))), np.zeros(size, np.int64)
    filled, positive = panel.having(values).interpolated(), panel.reduced(np.fmin, values) > 0
    _fit(values, filled, panel.starts, panel.periods, positive, candidates, fixed, results, work, free, solver)

    trend, kind = results.kinds.T
    x[:, LEVEL:] *= scale[:, None]
    seasons = results.seasons * np.where(kind == _MULTIPLICATIVE, 1, scale)[:, None]
    columns = _columns(
        x, np.zeros(count, np.int64), trend != _FLAT, kind, ragged(seasons, panel.periods * (kind != _NONE))
    )
    means = Smoothing(pa.table(columns)).predict(panel)[0]
    sizes = np.where(panel.spread(kind == _MULTIPLICATIVE), means, 1)
    columns["variance"] = (
        panel.means(((panel.values - means) / sizes) ** 2) * panel.counts / np.maximum(panel.counts - counts + 1, 1)
    )
    observations = panel.counts * (counts > 0)
    return Fitted(columns, log_likelihood(results.mean_squares, scale, observations), observations, counts)


def _candidates(panel: Panel, method: str, options: Options) -> np.ndarray:
    """The pairs of a trend and a seasonality that the options leave open."""
    kinds = {"auto": [_NONE, _ADDITIVE, _MULTIPLICATIVE], "holt_winters": [_ADDITIVE, _MULTIPLICATIVE]}.get(
        method, [_NONE]
    )
    if seasonality := options["seasonality"]:
        kinds = [_SEASONALITIES.index(seasonality)]
    if options["gamma"] is not None:
        kinds = [kind for kind in kinds if kind != _NONE]
        if not kinds:
            raise SqlmineError("gamma does not apply without seasons. Leave it out, or add seasonality := 'additive'.")
    if _NONE not in kinds:
        require_period(panel, options)
    trends = [_DAMPED] if options["phi"] and method in ("auto", "holt_winters") else _TRENDS[method]
    trends = [trend for trend in trends if trend != _FLAT or options["beta"] is None]
    return np.array([(trend, kind) for kind in kinds for trend in trends])


def _columns(x: np.ndarray, windows: np.ndarray, sloped: np.ndarray, kind: np.ndarray, seasons: pa.Array) -> dict:
    """The form's columns, with a variance of 1."""
    columns = dict(zip(PARAMETERS, x.T, strict=True)) | {"window_size": windows, "has_slope": sloped}
    columns |= {"multiplicative": kind == _MULTIPLICATIVE, "seasons": seasons, "variance": np.ones(len(x))}
    terms = Smoothing(pa.table(columns)).terms([]).estimates
    return columns | {"std_errors": no_errors((~np.isnan(terms)).sum(axis=1))}


def _moving_average(panel: Panel, window: int | None) -> Fitted:
    windows = np.full(len(panel), window) if window else np.where(panel.periods > 1, panel.periods, 3)
    x, none = np.zeros((len(panel), len(PARAMETERS))), np.zeros(len(panel), np.int64)
    x[:, ALPHA], x[:, PHI] = 2 / (windows + 1), 1  # intervals widen as those of smoothing with the same mean age
    columns = _columns(x, windows, none > 0, none, ragged(x, none))
    squares = panel.means((panel.values - Smoothing(pa.table(columns)).predict(panel)[0]) ** 2)
    columns["variance"] = np.fmax(squares, EXACT * panel.reduced(np.fmax, np.abs(panel.values)) ** 2)
    observations = np.maximum(panel.counts - windows, 0)
    return Fitted(columns, log_likelihood(columns["variance"], none + 1, observations), observations, none + 1)


@helper
def _set_seasons(x: np.ndarray, problem: _Problem) -> None:
    """Fitted seasons add up to 0, so the last follows from the others."""
    seasons, total = problem.seasons, 0.0
    for phase in range(len(seasons)):
        seasons[phase] = x[_SEASONS + phase] if problem.fits_seasons else problem.first_seasons[phase]
        total += seasons[phase]
    if problem.fits_seasons:
        seasons[-1] -= total


@helper
def _residuals(x: np.ndarray, problem: _Problem, out: np.ndarray) -> int:
    """Under multiplicative seasons errors are relative, and scaled so that their squares still give the likelihood."""
    y, means, n = problem.y, problem.means, 0
    _set_seasons(x, problem)
    smooth(y, x, problem.seasons, problem.ratios, means)
    for t in range(len(y)):
        if not np.isnan(y[t]):
            out[n], means[n] = y[t] - means[t], means[t]
            n += 1
    if not problem.ratios:
        return n
    scale = np.exp(mean_log(means[:n]))
    for t in range(n):
        out[t] *= scale / means[t]
    return n if np.isfinite(scale) else 0


_minimise = minimiser(_residuals)


@helper
def _start(y: np.ndarray, seasons: np.ndarray, ratios: bool, sloped: bool, x: np.ndarray) -> None:
    """The level and slope of a line through the first values, without their seasons."""
    n, mean, slope = min(len(y), max(10, 2 * len(seasons))), 0.0, 0.0
    for t in range(n):
        value = y[t] / (1 + seasons[t % len(seasons)]) if ratios else y[t] - seasons[t % len(seasons)]
        mean += value / n
        slope += sloped * value * (t - (n - 1) / 2) * 12 / (n * (n * n - 1))
    x[LEVEL], x[SLOPE] = mean - slope * (n + 1) / 2, slope


@helper
def _given(value: float, otherwise: float) -> float:
    return otherwise if np.isnan(value) else value


@kernel
def _fit(
    values: np.ndarray,
    filled: np.ndarray,
    starts: np.ndarray,
    periods: np.ndarray,
    positive: np.ndarray,
    candidates: np.ndarray,
    fixed: np.ndarray,
    results: _Results,
    work: np.ndarray,
    free: np.ndarray,
    solver: Solver,
) -> None:
    first, x, earlier = work[0], work[1][: len(free)], (np.inf, np.inf)
    for s in range(len(periods)):
        y, whole, lowest = values[starts[s] : starts[s + 1]], filled[starts[s] : starts[s + 1]], np.inf
        for attempt in range(len(_STARTS) * len(candidates)):
            candidate, (alpha, beta) = attempt // len(_STARTS), _STARTS[attempt % len(_STARTS)]
            trend, kind = candidates[candidate, 0], candidates[candidate, 1]
            if beta > 0.5 and (trend == _FLAT or kind != _NONE):
                continue
            period, ratios, first[0] = periods[s] if kind else 1, kind == _MULTIPLICATIVE and positive[s], 0.0
            if period > 1:
                if len(y) < 2 * period:
                    continue
                decompose(whole[: _FIRST_CYCLES * period], period, ratios, work[2], first)
            ratios &= period > 1
            _start(whole, first[:period], ratios, trend != _FLAT, x)
            x[ALPHA] = _given(fixed[ALPHA], alpha)
            x[BETA] = _given(fixed[BETA], beta) if trend != _FLAT else 0.0
            x[GAMMA] = _given(fixed[GAMMA], 0.1) if period > 1 else 0.0
            x[PHI] = _given(fixed[PHI], 0.95) if trend == _DAMPED else 1.0
            count = _choose_free(trend, period, fixed, free)
            problem = _Problem(y, first, np.bool_(False), ratios, work[2][:period], work[3])
            if attempt % len(_STARTS) == 0:
                earlier = np.inf, np.inf
            if len(y) > 3 * _GLIMPSE and _improve_start(x, free[:count], problem, work[4][: len(x)], solver):
                if abs(x[ALPHA] - earlier[0]) + abs(x[ALPHA] * x[BETA] - earlier[1]) < 0.02:
                    continue  # an earlier start led here too
                earlier = x[ALPHA], x[ALPHA] * x[BETA]
            mean_square, n = _minimise(x, free[:count], problem, max(1e-4, 1e-8 * len(y)), solver)
            score = corrected_aic(mean_square, n, count + period)
            if score < lowest:
                lowest, results.mean_squares[s], results.parameters[s] = score, mean_square, count + period
                results.kinds[s, 0], results.kinds[s, 1] = trend, (period > 1) + ratios
                for i in range(_SEASONS):
                    results.x[s, i] = x[i]
                for phase in range(period):
                    results.seasons[s, phase] = first[phase]
        if lowest < np.inf and results.kinds[s, 1] and periods[s] <= _LONGEST_FITTED and len(y) <= _MOST_FITTED_STEPS:
            ratios = results.kinds[s, 1] == _MULTIPLICATIVE
            problem = _Problem(y, first, np.bool_(True), ratios, work[2][: periods[s]], work[3])
            _fit_seasons(problem, s, fixed, results, x, free, solver)


@helper
def _improve_start(x: np.ndarray, free: np.ndarray, problem: _Problem, trial: np.ndarray, solver: Solver) -> bool:
    """Moves x to the optimum of the first steps, if that suits the whole series better."""
    for i in range(len(x)):
        trial[i] = x[i]
    y, first_seasons, fits_seasons, ratios, seasons, means = problem
    _minimise(trial, free, _Problem(y[:_GLIMPSE], first_seasons, fits_seasons, ratios, seasons, means), 1e-2, solver)
    if not _minimise(trial, free[:0], problem, 0.0, solver)[0] < _minimise(x, free[:0], problem, 0.0, solver)[0]:
        return False
    for i in free:
        x[i] = trial[i]
    return True


@helper
def _fit_seasons(
    problem: _Problem, s: int, fixed: np.ndarray, results: _Results, x: np.ndarray, free: np.ndarray, solver: Solver
) -> None:
    """Goes on from a series' best fit, with its first seasons free too."""
    period = len(problem.seasons)
    for i in range(_SEASONS + period):
        x[i] = results.x[s, i] if i < _SEASONS else results.seasons[s, i - _SEASONS]
    count = _choose_free(results.kinds[s, 0], period, fixed, free)
    for phase in range(period - 1):
        free[count + phase] = _SEASONS + phase
    results.mean_squares[s] = _minimise(x, free[: count + period - 1], problem, 1e-2, solver)[0]
    _set_seasons(x, problem)
    for i in range(_SEASONS):
        results.x[s, i] = x[i]
    for phase in range(period):
        results.seasons[s, phase] = problem.seasons[phase]


@helper
def _choose_free(trend: int, period: int, fixed: np.ndarray, free: np.ndarray) -> int:
    """Lists the parameters that a model has and the user left open, and counts them."""
    count = 0
    for i, used in enumerate((True, trend != _FLAT, period > 1, trend == _DAMPED, True, trend != _FLAT)):
        if used and np.isnan(fixed[i]):
            free[count], count = i, count + 1
    return count
