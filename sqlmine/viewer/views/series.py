"""A series' forecast, and whether its errors look like noise."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from sqlmine.model.series.model import SeriesModel
from sqlmine.viewer import cards
from sqlmine.viewer.cards import BLUE, GREY, ORANGE, Card, Trace, axis, card, chart, cut, figure, line
from sqlmine.viewer.reading import Subject

_MOST_STEPS, _MOST_LAGS = 600, 60


class _Series:
    """No SQL function lists a series' own values or its one-step predictions, so they come from the model."""

    def __init__(self, subject: Subject) -> None:
        model = subject.reader.stored
        assert isinstance(model, SeriesModel)
        self.model, self._number, own = model, subject.group, model.part(slice(subject.group, subject.group + 1))
        self.values, self.held, self.expected = own.grid.panel.values, int(own.holdouts[0]), own.predict(own.grid.panel)
        [self.summary] = subject.rows("series_summary", columns="status, method, frequency, period, ljung_box_p")

    def times(self, positions: np.ndarray) -> list[str]:
        return self.model.grid.times(np.full(len(positions), self._number), positions).to_pylist()

    def time_axis(self) -> dict[str, Any]:
        """Integers such as 202401 are not evenly spaced."""
        dated = "-" in (self.times(np.zeros(1, np.int64))[0] or "")[1:]
        return axis(type="date") if dated else axis(self.model.grid.layout.time.name, type="category", nticks=8)


def forecast(subject: Subject) -> Iterator[Card]:
    series = _Series(subject)
    grid, count = series.model.grid, len(series.values)
    shown = [each.group for each in subject.reader.subjects]
    horizon = int(np.clip(min(4 * grid.panel.periods[shown].max(), grid.panel.lengths[shown].max() // 4), 6, 120))
    past = np.arange(max(0, count - min(_MOST_STEPS, max(120, 6 * horizon))), count)
    times = series.times(past)
    traces = [
        line("Observed", times, series.values[past], "#2b3448", width=1.5),
        line("One step ahead", times, series.expected.quantile()[past], ORANGE, width=1.2, visible="legendonly"),
    ]
    note = f"{series.summary['method']}." + f" Status: {series.summary['status']}." * (series.summary["status"] != "ok")
    if grid.layout.regressors:
        traces[1]["visible"] = True
        note += " The forecast is left out, since it needs the regressors' future values."
    else:
        traces += _ahead(subject, series.times(count + np.arange(horizon)))
    shapes = []
    if series.held:
        ends = {"x0": times[max(0, len(times) - series.held)], "x1": times[-1], "y0": 0, "y1": 1, "yref": "paper"}
        shapes = [{"type": "rect", **ends, "fillcolor": "#f1f3f8", "line": {"width": 0}, "layer": "below"}]
        note += f" The shaded {series.held:,} steps were held out."
    drawn = chart(traces, series.time_axis(), grid.layout.value, 400, shapes=shapes, hovermode="x unified")
    drawn["layout"]["legend"] = {"traceorder": "normal"}
    yield card("Forecast", drawn, note=note + cut(len(past), count, "steps"), wide=True)


def _ahead(subject: Subject, times: list[str]) -> Iterator[Trace]:
    for level, fill in ((0.95, BLUE + "24"), (0.8, BLUE + "38")):
        found = subject.rows("forecast", str(len(times)), f"level := {level}", columns="forecast, lower, upper")
        edge = partial(line, f"{level:.0%} interval", times, shade=fill, width=0, legendgroup=str(level))
        yield edge(found.numbers("upper"), showlegend=False)
        yield edge(found.numbers("lower"), fill="tonexty", fillcolor=fill)
    yield line("Forecast", times, found.numbers("forecast"), BLUE)


def residuals(subject: Subject) -> Iterator[Card]:
    series = _Series(subject)
    errors = series.expected.scores(series.values)[: len(series.values) - series.held]
    known = np.isfinite(errors)
    if known.sum() < 5 or not np.ptp(errors[known]):
        return
    recent = np.arange(max(0, len(errors) - _MOST_STEPS), len(errors))
    trace = line("Error", series.times(recent), errors[recent], BLUE, width=1, yhoverformat=".2f")
    limits = [cards.rule(side * 1.96, upright=False) for side in (-1, 1)]
    over_time = chart([trace], series.time_axis(), "Standard deviations", 240, shapes=limits)

    lags = np.arange(1, min(max(20, 2 * series.summary["period"]), _MOST_LAGS, len(errors) // 2) + 1)
    centred = np.where(known, errors - errors[known].mean(), 0)
    correlations = np.array([centred[lag:] @ centred[:-lag] for lag in lags]) / (centred @ centred)
    bound = 1.96 / np.sqrt(known.sum())
    shades = [ORANGE if abs(correlation) > bound else BLUE for correlation in correlations]
    bars = {"type": "bar", "x": lags, "y": correlations, "marker": {"color": shades}, "name": "", "yhoverformat": ".2f"}
    limits = [cards.rule(side * bound, upright=False) for side in (-1, 1)]
    by_lag = chart([bars], "Lag", "", 240, shapes=limits, bargap=0.4)

    edges = np.linspace(-4, 4, 33)
    expected = known.sum() * np.diff(special.ndtr(edges))
    bell = line("Normal", (edges[1:] + edges[:-1]) / 2, expected, GREY, hoverinfo="skip")
    heap = cards.histogram(errors[known].clip(-4, 4), edges)
    spread = chart([heap, bell], "Standard deviations", "Steps", 240, showlegend=False, bargap=0.08)

    note = "One-step errors of training, which should look like noise: few outside the dotted lines."
    if (chance := series.summary["ljung_box_p"]) is not None:
        level = "< 0.001" if chance < 0.001 else f"= {figure(chance)}"
        note += f" The Ljung-Box test finds {'a' if chance < 0.05 else 'no'} pattern left (p {level})."
    checks = [("Over time", over_time), ("Autocorrelation", by_lag), ("Against a normal curve", spread)]
    yield card("Residual checks", cards.grid(checks), note=note, wide=True)
