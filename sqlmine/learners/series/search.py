"""Chooses each series' differences and orders as Hyndman and Khandakar (2008) do, by exact likelihood throughout."""

from typing import NamedTuple

import numpy as np

from sqlmine.data.kernels import helper, kernel
from sqlmine.data.series.patterns import decompose
from sqlmine.data.series.sums import centre, inner
from sqlmine.forms.arima.filter import AR, GAP_BUDGET, MA, PERIOD, SEASONAL_D, SEASONAL_MA, D, Filter, step_down
from sqlmine.learners.series.likelihood import (
    Problem,
    maximise_likelihood,
    measure_information,
    regression_errors,
    set_coefficients,
)
from sqlmine.learners.series.marquardt import Solver, corrected_aic

DRIFT = PERIOD + 1  # an order here has one more entry
CHOOSE = -1
MOST_MODELS = 94

_WINDOW, _CYCLES = 3000, 6  # orders are chosen on the last steps: at least so many, and so many periods
_SEARCH_BUDGET = 200_000
_ROUGH, _FINE = 1e-2, 1e-7
_STRONG_SEASONS, _KPSS_AT_5_PERCENT = 0.5, 0.463

# Orders (p, q, P, Q) to start from, and then the moves from the best so far. The last entry switches the drift.
_STARTS = np.array([[0, 0, 0, 0, 0], [1, 0, 1, 0, 0], [0, 1, 0, 1, 0], [2, 2, 1, 1, 0], [0, 0, 0, 0, 1]])
_PAIRS = [(-1, 0), (0, -1), (1, 0), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1)]
_MOVES = np.array([(0, 0, *pair, 0) for pair in _PAIRS] + [(*pair, 0, 0, 0) for pair in _PAIRS] + [(0, 0, 0, 0, 1)])


class Batch(NamedTuple):
    """Series on a scale near 1."""

    values: np.ndarray
    filled: np.ndarray  # the values without gaps
    design: np.ndarray
    starts: np.ndarray
    usable: np.ndarray  # [series, design columns]: those that vary
    most: np.ndarray  # [series, 4]: the highest orders to try


class Results(NamedTuple):
    orders: np.ndarray  # on entry, CHOOSE wherever the choice is left open
    x: np.ndarray
    information: np.ndarray
    mean_squares: np.ndarray
    variances: np.ndarray
    observations: np.ndarray


class Room(NamedTuple):
    filter: Filter
    solver: Solver
    coefficients: np.ndarray
    errors: np.ndarray
    trial: np.ndarray
    order: np.ndarray
    free: np.ndarray
    tried: np.ndarray  # [MOST_MODELS]


@kernel
def fit_batch(batch: Batch, results: Results, room: Room) -> None:
    for s in range(len(results.orders)):
        first, last, order, x = batch.starts[s], batch.starts[s + 1], results.orders[s], results.x[s]
        recent = max(first, last - max(_WINDOW, _CYCLES * order[PERIOD]))
        y, design, usable = batch.values[recent:last], batch.design[recent:last], batch.usable[s]
        problem = Problem(y, design, room.order, _SEARCH_BUDGET, room.coefficients, room.errors, room.filter)
        if order[D] == CHOOSE or order[SEASONAL_D] == CHOOSE:
            room.order[:] = 0
            room.order[PERIOD] = 1
            maximise_likelihood(x, room.free[: _list_free(room.order, usable, room)], problem, _ROUGH, room.solver)
            regression_errors(x, batch.filled[recent:last], design, room.errors)
            _choose_differences(room.errors[: len(y)], order, batch.most[s, SEASONAL_MA] > 0, room.filter)
            x[:] = 0.0
        if order[D] + order[SEASONAL_D] > 1:
            order[DRIFT] = 0
        _choose_orders(problem, order, x, batch.most[s], usable, room)

        y, design, free = (
            batch.values[first:last],
            batch.design[first:last],
            room.free[: _list_free(order, usable, room)],
        )
        problem = Problem(y, design, order, GAP_BUDGET, room.coefficients, room.errors, room.filter)
        results.mean_squares[s], n = maximise_likelihood(x, free, problem, max(_FINE, 1e-8 * len(y)), room.solver)
        if n > len(free) + 1 and not room.solver.stop[0]:
            results.observations[s] = n
            results.variances[s] = measure_information(x, free, problem, room.solver, results.information[s])


@helper
def _list_free(order: np.ndarray, usable: np.ndarray, room: Room) -> int:
    """List the slots that an order uses in `room.free`, and count them."""
    count, width = 0, room.coefficients.shape[1]
    for slot in range(len(room.free)):
        if slot < 4 * width:
            used = slot % width < order[slot // width]
        elif slot == 4 * width:
            used = order[D] + order[SEASONAL_D] == 0
        else:
            used = order[DRIFT] > 0 if slot == 4 * width + 1 else usable[slot - 4 * width]
        room.free[count] = slot
        count += used
    return count


@helper
def _choose_differences(y: np.ndarray, order: np.ndarray, seasonal: bool, room: Filter) -> None:
    """A seasonal one if seasons are strong, then plain ones for as long as the KPSS test rejects. Overwrites y."""
    period = order[PERIOD]
    if order[SEASONAL_D] == CHOOSE:
        seasonal = seasonal and len(y) > 2 * period
        order[SEASONAL_D] = (
            seasonal and decompose(y, period, np.bool_(False), room.means, room.variances) > _STRONG_SEASONS
        )
    if order[D] == CHOOSE:
        for _ in range(order[SEASONAL_D]):
            y = y[: _difference(y, period)]
        order[D] = 0
        most = 2 if order[DRIFT] != 1 else 1 - order[SEASONAL_D]
        while order[D] < most and len(y) > 3 and _kpss(y) > _KPSS_AT_5_PERCENT:
            y = y[: _difference(y, np.int64(1))]
            order[D] += 1


@helper
def _difference(y: np.ndarray, lag: int) -> int:
    for t in range(len(y) - lag):
        y[t] = y[t + lag] - y[t]
    return max(len(y) - lag, 0)


@helper
def _kpss(y: np.ndarray) -> float:
    centre(y)
    n, lags, running, squares, variance = len(y), int(3 * np.sqrt(len(y)) / 13), 0.0, 0.0, 0.0
    for value in y:
        running += value
        squares += running * running
    for lag in range(lags + 1):
        variance += (2 if lag else 1) * (1 - lag / (lags + 1)) * inner(y[lag:], y)
    return squares / (n * variance) if variance > 1e-24 * n else 0.0


@helper
def _choose_orders(
    problem: Problem, best: np.ndarray, x: np.ndarray, most: np.ndarray, usable: np.ndarray, room: Room
) -> None:
    """Move to a neighbouring order for as long as one has a lower AICc. Each fit starts from the best one so far."""
    order, trial, lowest, count, move = room.order, room.trial, np.inf, 0, -len(_STARTS)
    open_plain, open_seasonal, open_drift = best[AR] == CHOOSE, best[SEASONAL_MA] == CHOOSE, best[DRIFT] == CHOOSE
    if open_drift and best[D] + best[SEASONAL_D] != 1:
        best[DRIFT], open_drift = 0, False
    for i in range(len(best)):
        best[i] = max(best[i], 0)
    while move < len(_MOVES) and count < MOST_MODELS and (open_plain or open_seasonal or open_drift):
        for i in range(len(best)):
            order[i] = best[i]
        for i in range(4):
            if open_plain if i <= MA else open_seasonal:
                order[i] = min(max(_STARTS[move, i] if move < 0 else best[i] + _MOVES[move, i], 0), most[i])
        if open_drift:
            order[DRIFT] = 1 - _STARTS[move, 4] if move < 0 else best[DRIFT] ^ _MOVES[move, 4]
        move += 1
        code = order[DRIFT] + 2 * (order[0] + 64 * (order[1] + 64 * (order[2] + 64 * order[3])))
        room.tried[count], seen = code, 0
        while room.tried[seen] != code:
            seen += 1
        if seen < count:
            continue
        count += 1
        free = room.free[: _list_free(order, usable, room)]
        trial[:] = 0.0
        for slot in free:
            trial[slot] = x[slot]
        mean_square, n = maximise_likelihood(trial, free, problem, _ROUGH, room.solver)
        score = corrected_aic(mean_square, n, len(free) + 1)
        if score < lowest and (count == 1 or _roots_are_safe(trial, problem)):
            lowest, move = score, min(move, 0)
            for i in range(len(best)):
                best[i] = order[i]
            for i in range(len(x)):
                x[i] = trial[i]


@helper
def _roots_are_safe(x: np.ndarray, problem: Problem) -> bool:
    """Whether no root is within 1% of the unit circle, counting at most 12 steps to a season.

    A seasonal moving average of order 1 is exempt: there such a root just means that the seasons do not change.
    """
    set_coefficients(x, problem)
    for row in range(SEASONAL_MA + (problem.order[SEASONAL_MA] > 1)):
        polynomial, scale = problem.coefficients[row][: problem.order[row]], -1.0 if row % 2 else 1.0
        for k in range(len(polynomial)):
            scale *= 1.01 if row <= MA else 1.01 ** float(min(problem.order[PERIOD], 12))
            polynomial[k] *= scale
        if not step_down(polynomial):
            return False
    return True
