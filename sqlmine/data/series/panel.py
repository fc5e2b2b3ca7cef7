"""Many series in one flat array."""

from collections.abc import Callable, Sequence
from concurrent.futures import wait
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import TypeVar

import numpy as np

from sqlmine.data.executor import Executor
from sqlmine.errors import SqlmineError

Result = TypeVar("Result")

MAX_POINTS, MAX_SERIES = 200_000_000, 1_000_000
HAND_POINTS = 500_000  # that are worked on together: each takes some 200 bytes meanwhile


def starts_of(lengths: np.ndarray) -> np.ndarray:
    if lengths.sum(dtype=np.float64) > MAX_POINTS:
        raise SqlmineError(f"the series would have more than {MAX_POINTS:,} steps together. Use fewer or shorter ones.")
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


@dataclass(frozen=True)
class Panel:
    """Every series has at least one step. NaN is a missing value."""

    values: np.ndarray  # [points]
    regressors: np.ndarray  # [points, regressors]
    starts: np.ndarray  # [series + 1]
    periods: np.ndarray  # [series], 1 without seasons

    def __len__(self) -> int:
        return len(self.periods)

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts)

    @cached_property
    def owners(self) -> np.ndarray:
        """Each point's series."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @cached_property
    def positions(self) -> np.ndarray:
        """Each point's step within its series."""
        return np.arange(len(self.values)) - self.starts[self.owners]

    @cached_property
    def known(self) -> np.ndarray:
        return ~np.isnan(self.values)

    @cached_property
    def counts(self) -> np.ndarray:
        """How many values of each series are known."""
        return self.reduced(np.add, self.known.astype(np.int64))

    @cached_property
    def latest(self) -> np.ndarray:
        """For each point, the last known one up to it; or else its series' first."""
        return np.maximum.accumulate(np.where(self.known, np.arange(len(self.values)), self.starts[self.owners]))

    def having(self, values: np.ndarray) -> "Panel":
        return replace(self, values=values)

    def series(self, index: int) -> np.ndarray:
        return self.values[self.starts[index] : self.starts[index + 1]]

    def reduced(self, operation: np.ufunc, points: np.ndarray) -> np.ndarray:
        return operation.reduceat(points, self.starts[:-1])

    def means(self, points: np.ndarray) -> np.ndarray:
        """For each series, over the points that are not NaN."""
        known = ~np.isnan(points)
        with np.errstate(all="ignore"):
            return self.reduced(np.add, np.where(known, points, 0)) / self.reduced(np.add, known.astype(np.int64))

    def standardized(self, points: np.ndarray, centred: bool = True) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The points on a scale near 1, and each series' centre and scale. Constant ones become zeros if centred."""
        low, high = self.reduced(np.fmin, points), self.reduced(np.fmax, points)
        centres = np.nan_to_num(np.where(low == high, low, self.means(points))) * centred
        scales = np.fmax(high - centres, centres - low)
        scales = np.where(scales > 0, scales, 1.0)
        return (points - centres[self.owners]) / scales[self.owners], centres, scales

    def interpolated(self) -> np.ndarray:
        """The values with straight lines across gaps, and level at either end."""
        if self.known.all():
            return self.values
        points, before = np.arange(len(self.values)), self.latest
        after = np.minimum.accumulate(np.where(self.known, points, self.starts[self.owners + 1] - 1)[::-1])[::-1]
        left, right = self.values[before], self.values[after]
        line = left + (right - left) * (points - before) / np.maximum(after - before, 1)
        return np.where(np.isnan(line), np.fmax(left, right), line)

    def resized(self, lengths: np.ndarray) -> "Panel":
        """Each series cut short, or continued with missing values."""
        if np.array_equal(lengths, self.lengths):
            return self
        starts, kept = starts_of(lengths), self.positions < lengths[self.owners]
        values, regressors = np.full(starts[-1], np.nan), np.full((starts[-1], self.regressors.shape[1]), np.nan)
        places = (starts[self.owners] + self.positions)[kept]
        values[places], regressors[places] = self.values[kept], self.regressors[kept]
        return Panel(values, regressors, starts, self.periods)

    def hidden_from(self, origins: np.ndarray) -> "Panel":
        return self.having(np.where(self.positions < origins[self.owners], self.values, np.nan))

    def where(self, wanted: np.ndarray) -> "Panel":
        """The series under a mask."""
        if wanted.all():
            return self
        kept = wanted[self.owners]
        return Panel(self.values[kept], self.regressors[kept], starts_of(self.lengths[wanted]), self.periods[wanted])

    def part(self, series: slice) -> "Panel":
        starts = self.starts[series.start : series.stop + 1]
        points = slice(starts[0], starts[-1])
        return Panel(self.values[points], self.regressors[points], starts - starts[0], self.periods[series])

    @classmethod
    def joined(cls, parts: Sequence["Panel"]) -> "Panel":
        values, regressors, lengths, periods = (
            np.concatenate([getattr(part, name) for part in parts])
            for name in ("values", "regressors", "lengths", "periods")
        )
        return cls(values, regressors, starts_of(lengths), periods)

    def runs(self, points: int) -> list[slice]:
        """Of series, with about so many points."""
        cuts = np.unique(np.append(np.searchsorted(self.starts, np.arange(0, self.starts[-1], points)), len(self)))
        return [slice(*ends) for ends in pairwise(cuts.tolist())]

    def in_chunks(self, executor: Executor, points: int, work: Callable[[slice, np.ndarray], Result]) -> list[Result]:
        """Call `work` on runs of series with about so many points. It also gets a flag that is raised to cancel it."""
        runs, stop = self.runs(points), np.zeros(1, np.bool_)
        futures = [executor.submit(lambda run: work(run, stop), run) for run in runs]
        try:
            for done, future in enumerate(futures):
                while wait([future], 0.1).not_done:
                    executor.check()
                executor.report((done + 1) / len(futures), f"{runs[done].stop:,} series")
            return [future.result() for future in futures]
        finally:
            stop[0] = True
            for future in futures:
                future.cancel()
