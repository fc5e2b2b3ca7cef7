"""Series on an even grid of times."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sqlmine.data.series.clocks import Clocks
from sqlmine.data.series.panel import Panel
from sqlmine.data.series.times import Timeline
from sqlmine.model.groups import Groups
from sqlmine.sql import literal, quoted


class Layout(NamedTuple):
    """The columns that make a source into series, and what becomes of repeated times and of gaps."""

    time: Timeline
    value: str
    regressors: list[str]
    aggregate: str | None
    fill: str | float | None


@dataclass(frozen=True)
class Grid:
    """A series runs from its first known value to its last."""

    layout: Layout
    groups: Groups
    clocks: Clocks
    panel: Panel

    def part(self, series: slice) -> Grid:
        clocks = Clocks._make(column[series] for column in self.clocks)
        return Grid(self.layout, self.groups.part(series), clocks, self.panel.part(series))

    @classmethod
    def joined(cls, groups: Groups, parts: Sequence[Grid]) -> Grid:
        clocks = Clocks._make(map(np.concatenate, zip(*(part.clocks for part in parts), strict=True)))
        return cls(parts[0].layout, groups, clocks, Panel.joined([part.panel for part in parts]))

    def times(self, series: np.ndarray, positions: np.ndarray) -> pa.Array:
        if self.layout.time.notation == "integer":  # in Python's integers, which cannot overflow
            last = np.flatnonzero(np.append(series[1:] != series[:-1], len(series) > 0))
            starts, steps = (part[series[last]].astype(object) for part in (self.clocks.start, self.clocks.step))
            self.layout.time.require_room((starts + steps * positions[last].astype(object)).max(initial=0))
        return self.layout.time.texts(self.clocks.ticks(series, positions), self.clocks.local[series])

    def place(self, series: int, position: int) -> str:
        """A step, as messages name it."""
        return self.times(np.array([series]), np.array([position]))[0].as_py() + of_series(self.groups, series)

    def rules(self) -> list[str]:
        """For each series, a SQL predicate that picks its rows."""
        tests = [
            [f"{quoted(name)} {'IS NULL' if text is None else '= ' + literal(text)}" for text in texts.to_pylist()]
            for name, texts in zip(self.groups.types, self.groups.values(np.arange(len(self.groups))), strict=True)
        ]
        return [" AND ".join(each) for each in zip(*tests, strict=True)] or ["true"]

    def filled(self, panel: Panel, origins: np.ndarray | None = None) -> Panel:
        """A number stands for what happened, but 'previous' and 'linear' only guess.

        So they neither read nor write from a series' origin on: those steps are there to judge a forecast.
        """
        fill = self.layout.fill
        if not isinstance(fill, str):
            return panel if fill is None else panel.having(np.where(panel.known, panel.values, fill))
        ends = panel.lengths if origins is None else origins
        if fill == "linear":
            ends = panel.hidden_from(ends).ends
        guesses = panel.interpolated() if fill == "linear" else panel.values[panel.latest]
        return panel.having(np.where(panel.before(ends), guesses, panel.values))


def of_series(groups: Groups, series: int) -> str:
    return f" where {groups.label(series)}" if groups.types else ""
