"""Looks for good centres: several starts, and several values of k."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from sqlmine.data.executor import Executor
from sqlmine.data.sampling import some_rows
from sqlmine.errors import SqlmineError
from sqlmine.forms.silhouette import silhouette
from sqlmine.learners.clusters.lloyd import Lloyd
from sqlmine.learners.clusters.points import Points
from sqlmine.learners.clusters.seeding import Seeder
from sqlmine.learners.clusters.table import Table

MAX_CLUSTERS = 10_000
JUDGED_ROWS = 2000  # for the silhouette that chooses k

_SAMPLE_ROWS, _SAMPLE_ROWS_EACH = 10_000, 40  # the starts' rows: at least so many in all, and for each cluster
_EXACT_ROWS, _TOLERANCE = 100_000, 0.001
_TRIAL_STARTS = 3
_ALWAYS_TRIED, _PATIENCE, _MOST_TRIED = 10, 4, 50
_WEAK_SILHOUETTE = 0.45  # a shapeless cloud in two columns, cut in pieces, reaches about 0.4


@dataclass
class Search:
    executor: Executor
    random: np.random.Generator
    starts: int = 10
    max_iterations: int = 300
    tolerance: float | None = None
    modes: bool = False
    notes: list[str] = field(default_factory=list)
    log: list[tuple[int, str, float]] = field(default_factory=list)

    def run(self, table: Table, k: int | None) -> Lloyd:
        """The best start, carried on over all the points."""
        k = self._choose_k(table) if k is None else checked_k(table, k)
        sample = table.sample(max(_SAMPLE_ROWS, _SAMPLE_ROWS_EACH * k), self.random)
        if self.starts == 1:
            places = Seeder(sample, self.executor.check).centres(k, self.random)
            lloyd = self._converged(Lloyd(table, places, self.modes), report=True)
        else:
            lloyd = self.best_start(sample, k, self.starts)
            if sample.size < table.size:
                self.notes.append(
                    f"The {self.starts} starts ran on {sample.size:,} rows, and the best went on with all."
                )
                lloyd = self._converged(Lloyd(table, lloyd.places, self.modes), report=True)
        self.log += [(step, "rows_moved", moved) for step, moved in enumerate(lloyd.moves, 1)]
        if lloyd.moves[-1] > self._settled(table.size):
            self.notes.append(
                f"The fit did not converge: {lloyd.moves[-1]:,} rows still changed cluster in round "
                f"{len(lloyd.moves)}. Raise max_iterations."
            )
        return lloyd

    def best_start(self, points: Points, k: int, starts: int) -> Lloyd:
        seeder, alone = Seeder(points, self.executor.check), self.executor.inner(1)

        def run(random: np.random.Generator) -> Lloyd:
            return self._converged(Lloyd(Table.holding(points, alone), seeder.centres(k, random), self.modes))

        self.executor.report(0.0, f"k = {k}")
        return min(self.executor.map(run, self.random.spawn(starts)), key=Lloyd.sse)

    def _converged(self, lloyd: Lloyd, report: bool = False) -> Lloyd:
        for step in range(self.max_iterations):
            self.executor.check()
            moved = lloyd.step()
            if report:
                self.executor.report((step + 1) / self.max_iterations, f"{moved:,} rows moved")
            if moved <= self._settled(lloyd.table.size) and (not moved or lloyd.sizes.all()):
                break
        return lloyd

    def _settled(self, rows: int) -> float:
        """How many rows may still be moving at the end."""
        return rows * (_TOLERANCE * (rows > _EXACT_ROWS) if self.tolerance is None else self.tolerance)

    def _choose_k(self, table: Table) -> int:
        points = table.take(some_rows(table.size, _SAMPLE_ROWS, self.random))
        judged = self.random.permutation(points.size)[:JUDGED_ROWS]
        located = points.rows(judged).T

        def width(k: int) -> float:
            lloyd = self.best_start(points, k, min(self.starts, _TRIAL_STARTS))
            self.log.append((k, "sse", lloyd.sse()))
            return silhouette(points.space, located, lloyd.clusters[judged], self.executor)

        return clearest_k(points, width, self.notes, self.log)


def clearest_k(
    points: Points, width: Callable[[int], float], notes: list[str], log: list[tuple[int, str, float]]
) -> int:
    """The k whose silhouette, which `width` gives, is highest."""
    merits = try_each_k(points, range(2, _MOST_TRIED + 1), _ALWAYS_TRIED, lambda k: np.nan_to_num(width(k)))
    if not merits:
        notes.append("It chose k := 1, since the rows that it tried are all alike.")
        return 1
    log += [(k, "silhouette", merit) for k, merit in merits.items()]
    k = max(merits, key=merits.__getitem__)
    notes.append(
        f"It chose k := {k}, whose silhouette of {merits[k]:.2f} is the highest of k from 2 to {max(merits)}. "
        "training_log has the others."
    )
    if merits[k] < _WEAK_SILHOUETTE:
        notes.append(f"With a silhouette under {_WEAK_SILHOUETTE}, the rows may have no natural clusters.")
    return k


def try_each_k(points: Points, values: range, always: int, merit: Callable[[int], float]) -> dict[int, float]:
    """The merit of each k up to `always`, and on for as long as it has lately risen."""
    merits: dict[int, float] = {}
    for k in range(values.start, min(values.stop, points.distinct(values.stop) + 1)):
        merits[k] = merit(k)
        if k >= always and k - max(merits, key=merits.__getitem__) >= _PATIENCE:
            break
    return merits


def checked_k(points: Points | Table, k: int) -> int:
    if (distinct := points.distinct(min(k, MAX_CLUSTERS + 1))) < min(k, MAX_CLUSTERS + 1):
        raise SqlmineError(
            f"k is {k}, but the features hold only {distinct} distinct rows. Use k := {distinct} or less."
        )
    if k > MAX_CLUSTERS:
        raise SqlmineError(f"k is {k}, and the limit is {MAX_CLUSTERS:,} clusters. Use fewer.")
    return k
