"""Many series in one flat array."""

from collections.abc import Callable, Sequence
from concurrent.futures import wait
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from sqlmine.data.executor import Executor
from sqlmine.errors import SqlmineError

MAX_SERIES, MAX_POINTS = 1_000_000, 100_000_000
MAX_STEPS = 20_000_000  # of one series, which is worked on whole
HAND_POINTS = 500_000  # that are worked on together: each takes some 100 bytes meanwhile


def starts_of(lengths: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def require_room(lengths: np.ndarray, earlier: int = 0) -> None:
    """For series of these lengths, beside so many points of others."""
    if lengths.max() > MAX_STEPS:
        raise SqlmineError(f"a series would have more than {MAX_STEPS:,} steps. Use a shorter span or a wider step.")
    if earlier + lengths.sum() > MAX_POINTS:
        raise SqlmineError(f"the series would have more than {MAX_POINTS:,} steps together. Use fewer or shorter ones.")


def runs_of(lengths: np.ndarray, points: int) -> list[slice]:
    """Of series, with about so many points."""
    starts = starts_of(lengths)
    cuts = np.unique(np.append(np.searchsorted(starts, np.arange(0, starts[-1], points)), len(lengths)))
    return [slice(*ends) for ends in pairwise(cuts.tolist())]


def in_runs[Result](executor: Executor, runs: list[slice], work: Callable[[slice, np.ndarray], Result]) -> list[Result]:
    """Call `work` on each run of series, on the threads. It also gets a flag that is raised to cancel it."""
    stop, results = np.zeros(1, np.bool_), []
    futures = [executor.submit(lambda run: work(run, stop), run) for run in runs]
    try:
        for run, future in zip(runs, futures, strict=True):
            while wait([future], 0.1).not_done:
                executor.check()
            results.append(future.result())
            executor.report(len(results) / len(runs), f"{run.stop:,} series")
        return results
    finally:
        stop[0] = True
        for future in futures:
            future.cancel()


def _leading(lengths: np.ndarray, counts: np.ndarray) -> np.ndarray:
    counts = np.clip(counts, 0, lengths)
    return np.repeat(np.tile([True, False], len(lengths)), np.column_stack([counts, lengths - counts]).ravel())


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
        return self.spread(np.arange(len(self)))

    @cached_property
    def positions(self) -> np.ndarray:
        """Each point's step within its series."""
        return np.arange(len(self.values)) - self.spread(self.starts[:-1])

    @cached_property
    def known(self) -> np.ndarray:
        return ~np.isnan(self.values)

    @cached_property
    def counts(self) -> np.ndarray:
        """How many values of each series are known."""
        return self.tallied(self.known)

    @cached_property
    def latest(self) -> np.ndarray:
        """For each point, the last known one up to it; or else its series' first."""
        return np.maximum.accumulate(np.where(self.known, np.arange(len(self.values)), self.spread(self.starts[:-1])))

    @property
    def ends(self) -> np.ndarray:
        """Each series' length up to its last known value; at least 1."""
        return self.latest[self.starts[1:] - 1] - self.starts[:-1] + 1

    def having(self, values: np.ndarray) -> Panel:
        return replace(self, values=values)

    def spread(self, each: np.ndarray) -> np.ndarray:
        """An entry for each point, from one for each series. It is only for reading."""
        if len(self) == 1:  # as a very long series always is, when it is worked on
            return np.broadcast_to(each, (len(self.values), *each.shape[1:]))
        return np.repeat(each, self.lengths, axis=0)

    def before(self, steps: np.ndarray) -> np.ndarray:
        """A mask of so many first points of each series."""
        return _leading(self.lengths, steps)

    def reduced(self, operation: np.ufunc, points: np.ndarray) -> np.ndarray:
        return operation.reduceat(points, self.starts[:-1])

    def tallied(self, mask: np.ndarray) -> np.ndarray:
        """How many of each series' points are under a mask. The others are counted, since they are mostly few."""
        return self.lengths - np.diff(np.searchsorted(np.flatnonzero(~mask), self.starts))

    def means(self, points: np.ndarray) -> np.ndarray:
        """For each series, over the points that are not NaN."""
        known = ~np.isnan(points)
        with np.errstate(all="ignore"):
            return self.reduced(np.add, points if known.all() else np.where(known, points, 0)) / self.tallied(known)

    def standardized(self, points: np.ndarray, centred: bool = True) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The points on a scale near 1, and each series' centre and scale. Constant ones become zeros if centred."""
        low, high = self.reduced(np.fmin, points), self.reduced(np.fmax, points)
        centres = np.nan_to_num(np.where(low == high, low, self.means(points))) * centred
        scales = np.fmax(high - centres, centres - low)
        scales = np.where(scales > 0, scales, 1.0)
        return (points - self.spread(centres)) / self.spread(scales), centres, scales

    def interpolated(self) -> np.ndarray:
        """The values with straight lines across gaps, and level at either end."""
        if self.known.all():
            return self.values
        points, before = np.arange(len(self.values)), self.latest
        after = np.minimum.accumulate(np.where(self.known, points, self.spread(self.starts[1:] - 1))[::-1])[::-1]
        left, right = self.values[before], self.values[after]
        line = left + (right - left) * (points - before) / np.maximum(after - before, 1)
        return np.where(np.isnan(line), np.fmax(left, right), line)

    def resized(self, lengths: np.ndarray) -> Panel:
        """Each series cut short, or continued with missing values."""
        if np.array_equal(lengths, self.lengths):
            return self
        starts, kept, places = starts_of(lengths), self.before(lengths), _leading(lengths, self.lengths)
        values, regressors = np.full(starts[-1], np.nan), np.full((starts[-1], self.regressors.shape[1]), np.nan)
        values[places] = self.values[kept]
        if regressors.size:  # a mask of rows is first made into their numbers
            regressors[places] = self.regressors[kept]
        return Panel(values, regressors, starts, self.periods)

    def hidden_from(self, origins: np.ndarray) -> Panel:
        return self.having(np.where(self.before(origins), self.values, np.nan))

    def where(self, wanted: np.ndarray) -> Panel:
        """The series under a mask."""
        if wanted.all():
            return self
        kept = self.spread(wanted)
        return Panel(self.values[kept], self.regressors[kept], starts_of(self.lengths[wanted]), self.periods[wanted])

    def part(self, series: slice) -> Panel:
        starts = self.starts[series.start : series.stop + 1]
        points = slice(starts[0], starts[-1])
        return Panel(self.values[points], self.regressors[points], starts - starts[0], self.periods[series])

    @classmethod
    def joined(cls, parts: Sequence[Panel]) -> Panel:
        if len(parts) == 1:
            return parts[0]
        values, regressors, lengths, periods = (
            np.concatenate([getattr(part, name) for part in parts])
            for name in ("values", "regressors", "lengths", "periods")
        )
        return cls(values, regressors, starts_of(lengths), periods)
