"""Fits trends and their seasons together, by least squares."""

from typing import NamedTuple

import numpy as np

from sqlmine.data.kernels import helper, kernel
from sqlmine.data.series.panel import Panel
from sqlmine.data.series.sums import centre
from sqlmine.errors import SqlmineError
from sqlmine.forms.forecaster import ragged
from sqlmine.forms.trend.form import to_steps, value_at
from sqlmine.learners.series.base import Fitted, covariances, log_likelihood, require_period
from sqlmine.learners.series.marquardt import Solver, minimiser
from sqlmine.options import Options


class _Problem(NamedTuple):
    y: np.ndarray
    exponential: bool
    ratios: bool
    seasons: np.ndarray
    weights: np.ndarray
    trend: np.ndarray


def takes_logs(options: Options) -> bool:
    """An exponential trend is a line through the logarithms, as in a spreadsheet, unless seasons are added to it."""
    return options["method"] == "exponential" and options["seasonality"] != "additive"


def chunk_points(_: Options) -> int:
    return 50_000


def fit(panel: Panel, options: Options, stop: np.ndarray) -> Fitted:
    method, seasonality = options["method"], options["seasonality"] or ("additive" if options["period"] else "none")
    if method == "exponential" and options["degree"]:
        raise SqlmineError("degree does not apply to method := 'exponential'. Leave out one of them.")
    if seasonality != "none" and options["period"] != 1:
        require_period(panel, options)
    size, count = 1 + (options["degree"] or 1 + (method == "polynomial")), len(panel)
    periods = panel.periods if seasonality != "none" else np.ones(count, np.int64)
    exponential = method == "exponential" and not takes_logs(options)
    ratios = seasonality == "multiplicative" and not takes_logs(options)
    values, level, scale = panel.standardized(panel.values, centred=not (exponential or ratios))

    x, normals, squares = np.zeros((count, size)), np.zeros((count, size, size)), np.ones(count)
    x[:, 0] = panel.means(values) * (not exponential)
    seasons, steps = np.zeros((count, periods.max())), int(max(panel.lengths.max(), periods.max()))
    damping = 1e-3 if exponential or ratios else 1e-12  # a linear problem takes one undamped step
    solver, work = Solver.sized(size, steps, stop, damping), np.empty((2, steps))
    _fit(
        values, panel.starts, periods, exponential, ratios, x, seasons, normals, squares, np.arange(size), work, solver
    )

    spare, half_spans = panel.counts - size - periods + 1, panel.lengths / 2
    variance, factor = squares * panel.counts / np.maximum(spare, 1), np.ones(count) if exponential else scale
    covariance = covariances(normals) * (variance * factor**2)[:, None, None]
    x *= factor[:, None]
    x[:, 0] += np.log(scale) if exponential else level
    rewrite, sizes = to_steps(half_spans, size), periods * (periods > 1)
    errors = np.sqrt(np.einsum("sij,sjk,sik->si", rewrite, covariance, rewrite))
    columns = {
        "half_span": half_spans,
        "exponential": np.full(count, exponential),
        "multiplicative": ratios & (periods > 1),
        "polynomial": ragged(x, np.full(count, size)),
        "covariance": ragged(np.nan_to_num(covariance).reshape(count, -1), np.full(count, size * size)),
        "seasons": ragged(seasons * (1 if ratios else scale[:, None]), sizes),
        "variance": variance * scale**2,
        "std_errors": ragged(np.column_stack([np.where(errors > 0, errors, np.nan), seasons * np.nan]), size + sizes),
    }
    observations = panel.counts * (spare > 0)
    return Fitted(columns, log_likelihood(squares, scale, observations), observations, size + periods)


@helper
def _set_seasons(problem: _Problem) -> None:
    y, trend, seasons, weights, phase = problem.y, problem.trend, problem.seasons, problem.weights, 0
    seasons[:] = 0.0
    weights[:] = 1e-300
    for t in range(len(y)):
        if not np.isnan(y[t]):
            size = trend[t] if problem.ratios else 1.0
            seasons[phase] += size * (y[t] - trend[t])
            weights[phase] += size * size
        phase = phase + 1 if phase + 1 < len(seasons) else 0
    for phase in range(len(seasons)):
        seasons[phase] /= weights[phase]
    centre(seasons)


@helper
def _residuals(x: np.ndarray, problem: _Problem, out: np.ndarray) -> int:
    """Given the trend, the best seasons have a closed form, so only the trend is searched for."""
    y, trend, seasons, stride, n, phase = problem.y, problem.trend, problem.seasons, 2 / len(problem.y), 0, 0
    for t in range(len(y)):
        trend[t] = value_at(x, t * stride - 1)
    for t in range(len(y) if problem.exponential else 0):  # in the loop above, it would be computed even if unused
        trend[t] = np.exp(trend[t])
    if len(seasons) > 1:
        _set_seasons(problem)
    for t in range(len(y)):
        if not np.isnan(y[t]):
            out[n] = y[t] - trend[t] - seasons[phase] * (trend[t] if problem.ratios else 1.0)
            n += 1
        phase = phase + 1 if phase + 1 < len(seasons) else 0
    return n


_minimise = minimiser(_residuals)


@kernel
def _fit(
    values: np.ndarray,
    starts: np.ndarray,
    periods: np.ndarray,
    exponential: bool,
    ratios: bool,
    x: np.ndarray,
    seasons: np.ndarray,
    normals: np.ndarray,
    squares: np.ndarray,
    free: np.ndarray,
    work: np.ndarray,
    solver: Solver,
) -> None:
    for s in range(len(periods)):
        y, period = values[starts[s] : starts[s + 1]], periods[s]
        problem = _Problem(y, exponential, ratios, seasons[s][:period], work[0][:period], work[1])
        solver.normal[:] = 0.0
        squares[s] = _minimise(x[s], free, problem, max(1e-12, 1e-13 * len(y)), solver)[0]
        _residuals(x[s], problem, solver.residuals[0])  # leaves the seasons of the best trend
        for i in free:
            for j in free:
                normals[s, i, j] = solver.normal[i, j]
