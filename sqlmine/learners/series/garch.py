"""Fits ARCH and GARCH models with the arch package."""

import numpy as np
from arch import arch_model

from sqlmine.data.series.panel import Panel
from sqlmine.errors import SqlmineError
from sqlmine.forms.forecaster import ragged
from sqlmine.learners.series.base import Fitted
from sqlmine.options import Options

_STEPS_FOR_EACH_PARAMETER = 5


def fit(panel: Panel, options: Options, stop: np.ndarray) -> Fitted:
    if options["method"] == "arch" and options["q"]:
        raise SqlmineError(
            "q does not apply to method := 'arch', which has no lagged variances. Leave out one of them."
        )
    p, q = options["p"], int(options["method"] == "garch") if options["q"] is None else options["q"]
    count, size = len(panel), 2 + p + q
    (estimates, errors), first, likelihood = np.zeros((2, count, size)), np.ones(count), np.full(count, np.nan)
    observations = panel.counts * (panel.counts >= _STEPS_FOR_EACH_PARAMETER * size)
    for s in np.flatnonzero(observations).tolist():
        if stop[0]:
            break
        y = panel.series(s)[~np.isnan(panel.series(s))]  # the package takes no gaps, so they are closed up
        level, scale = y.mean(), y.std()
        model = arch_model((y - level) / scale, p=p, q=q, rescale=False)
        try:
            result = model.fit(disp="off", show_warning=False)
            units = np.array([scale, scale**2, *np.ones(p + q)])
            estimates[s], errors[s] = np.asarray(result.params) * units, np.asarray(result.std_err) * units
        except (ValueError, np.linalg.LinAlgError):
            continue
        estimates[s, 0] += level
        first[s] = model.volatility.backcast((y - level) / scale) * scale**2
        if not result.convergence_flag:
            likelihood[s] = result.loglikelihood - len(y) * np.log(scale)
    columns = {
        "mean": estimates[:, 0],
        "omega": estimates[:, 1],
        "alpha": ragged(estimates[:, 2:], np.full(count, p)),
        "beta": ragged(estimates[:, 2 + p :], np.full(count, q)),
        "first_variance": first,
        "std_errors": ragged(errors, np.full(count, size)),
    }
    return Fitted(columns, likelihood, observations, np.full(count, size))
