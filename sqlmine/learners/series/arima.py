"""Fits ARIMA models."""

from copy import deepcopy
from typing import Any

import numpy as np

from sqlmine.data.series.panel import Panel
from sqlmine.errors import SqlmineError
from sqlmine.forms.arima.filter import GAP_BUDGET, PERIOD, SEASONAL_D, D, Filter, reach_of
from sqlmine.forms.arima.form import POLYNOMIALS, Arima
from sqlmine.forms.arima.tables import MAX_REACH
from sqlmine.forms.forecaster import first_of_each, ragged
from sqlmine.learners.series.base import Fitted, covariances, log_likelihood, require_period
from sqlmine.learners.series.marquardt import Solver
from sqlmine.learners.series.search import CHOOSE, DRIFT, MOST_MODELS, Batch, Results, Room, fit_batch
from sqlmine.options import Options

_BOUND = 0.9999  # on partial autocorrelations


def chunk_points(options: Options) -> int:
    return 8000 if options["pdq"] else 2000


def fit(panel: Panel, options: Options, stop: np.ndarray) -> Fitted:
    panel = panel.having(np.where(np.isnan(panel.regressors).any(axis=1), np.nan, panel.values))
    values, level, scale = panel.standardized(panel.values)
    steps = panel.positions.astype(np.float64)
    columns, centres, scales = map(
        np.column_stack, zip(*map(panel.standardized, [steps, *panel.regressors.T]), strict=True)
    )
    design = np.column_stack([np.ones(len(values)), np.nan_to_num(columns)])
    orders, most = _orders(panel, options)
    batch = Batch(
        values,
        panel.having(values).interpolated(),
        design,
        panel.starts,
        panel.reduced(np.logical_or, design != 0),
        most,
    )

    width, count = max(most.max(), 1), len(panel)
    lagged, slots = 4 * width, 4 * width + design.shape[1]
    x, information = np.zeros((count, slots)), np.zeros((count, slots, slots))
    results = Results(orders, x, information, np.ones(count), np.ones(count), np.zeros(count, np.int64))
    room, untouched = _room(panel, orders, most, width, slots, stop), deepcopy(results)
    fit_batch(batch, results, room)
    if options["pdq"] and options["pdq"][0] and options["pdq"][2]:
        _try_other_starts(batch, untouched, results, room)

    used = np.column_stack(
        [
            *(first_of_each(x[:, :width], orders[:, row]) for row in range(4)),
            orders[:, D] + orders[:, SEASONAL_D] == 0,
            orders[:, DRIFT] > 0,
            np.ones((count, slots - lagged - 2), bool),
        ]
    )
    # From the scaled problem to the user's units. The intercept takes up the regressors' centres.
    unscale = np.tile(np.eye(slots), (count, 1, 1))
    unscale[:, lagged:, lagged:] *= (scale[:, None] / np.column_stack([np.ones(count), scales]))[:, None]
    unscale[:, lagged, lagged + 1 :] = -scale[:, None] * centres / scales
    estimates = np.einsum("sij,sj->si", unscale, x)
    estimates[:, lagged] += level
    ever = np.flatnonzero(used.any(axis=0))
    errors, unscale = np.zeros_like(x), unscale[:, ever][:, :, ever]
    if len(ever):
        spread = unscale @ covariances(information[:, ever][:, :, ever])
        errors[:, ever] = np.sqrt((spread * unscale).sum(axis=2))
    form = {name: ragged(x[:, row * width : (row + 1) * width], orders[:, row]) for row, name in enumerate(POLYNOMIALS)}
    form |= {
        "d": orders[:, D],
        "seasonal_d": orders[:, SEASONAL_D],
        "intercept": estimates[:, lagged],
        "has_drift": orders[:, DRIFT] > 0,
        "drift": estimates[:, lagged + 1],
        "slopes": ragged(estimates[:, lagged + 2 :], used[:, lagged + 2 :]),
        "variance": results.variances * scale**2,
        "std_errors": ragged(np.where(errors > 0, errors, np.nan), used),
    }
    likelihood = log_likelihood(results.mean_squares, scale, results.observations)
    return Fitted(form, likelihood, results.observations, used.sum(axis=1) + 1)


def _try_other_starts(batch: Batch, untouched: Results, best: Results, room: Room) -> None:
    """Where AR and MA terms nearly cancel, the likelihood often has an optimum on either side of zero."""
    for sign in (1, -1):
        other = deepcopy(untouched)
        other.x[:, 0], other.x[:, room.coefficients.shape[1]] = 0.5 * sign, 0.8 * sign
        fit_batch(batch, other, room)
        better = other.observations / 2 * np.log(best.mean_squares / other.mean_squares) > 0.01
        for kept, found in zip(best, other, strict=True):
            kept[better] = found[better]


def notes(form: Arima, panel: Panel) -> dict[tuple[str, str], Any]:
    """Counts, by the words before and after them."""
    followed = GAP_BUDGET // reach_of(form.orders(panel.periods)) ** 2
    bridged = np.count_nonzero(~panel.known & panel.before(panel.lengths - followed))
    return {
        ("", " early gaps in long series were bridged by their predictions, so the likelihood is approximate."): bridged
    }


def _orders(panel: Panel, options: Options) -> tuple[np.ndarray, np.ndarray]:
    """Each series' order as far as the options fix it, and the most coefficients that each polynomial may have."""
    plain, seasonal, drift, periods = options["pdq"], options["seasonal_pdq"], options["drift"], panel.periods
    if plain:
        seasonal, drift = seasonal or [0, 0, 0], bool(drift)
    (p, d, q), (sp, sd, sq) = plain or [CHOOSE] * 3, seasonal or [CHOOSE] * 3
    if drift and max(d, 0) + max(sd, 0) > 1:
        raise SqlmineError(
            "drift cannot be estimated after more than one difference. Leave it out, or difference less."
        )
    if seasonal and any(seasonal):
        require_period(panel, options)
    orders = np.tile([p, q, sp, sq, d, sd, 1, CHOOSE if drift is None else drift], (len(panel), 1))
    orders[:, PERIOD] = periods
    orders[np.ix_(periods == 1, [2, 3, SEASONAL_D])] = 0
    if drift and d == 1:
        orders[:, SEASONAL_D] = 0
    most_plain = np.minimum(panel.counts // 3, 5)
    most_seasonal = np.minimum((panel.lengths - 1) // (2 * periods), np.where(periods > 24, 1, 2))
    most_plain = np.where((most_seasonal > 0) & (periods > 3), np.minimum(most_plain, periods - 1), most_plain)
    most = np.column_stack([most_plain, most_plain, most_seasonal, most_seasonal])
    return orders, np.where(orders[:, :4] == CHOOSE, most, orders[:, :4])


def _room(panel: Panel, orders: np.ndarray, most: np.ndarray, width: int, slots: int, stop: np.ndarray) -> Room:
    largest = np.column_stack(
        [most, np.where(orders[:, D:PERIOD] == CHOOSE, [2, 1], orders[:, D:PERIOD]), panel.periods]
    )
    if (reach := reach_of(largest).max()) > MAX_REACH:
        raise SqlmineError(
            f"the model would look {reach:,} steps back, and {MAX_REACH:,} is the most. Lower seasonal_pdq."
        )
    steps = panel.lengths.max()
    solver = Solver.sized(slots, steps, stop)
    solver.low[: 4 * width], solver.high[: 4 * width] = -_BOUND, _BOUND
    integers = (np.zeros(size, np.int64) for size in (DRIFT + 1, slots, MOST_MODELS))
    return Room(Filter.sized(reach, steps), solver, np.zeros((4, width)), np.empty(steps), np.zeros(slots), *integers)
