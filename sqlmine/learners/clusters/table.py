"""Any number of points, in pages that may be on disk or on a cluster, and samples of them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from operator import iadd

import numpy as np

from sqlmine.data.dataset import Cases, Dataset
from sqlmine.data.executor import Executor
from sqlmine.data.kernels import kernel
from sqlmine.data.pages import LocalPages, Pages
from sqlmine.data.slips import Slips, mended
from sqlmine.data.spill import Kept
from sqlmine.forms.space import Space
from sqlmine.learners.clusters.points import Points

_Picked = list[tuple[np.ndarray, np.ndarray, np.ndarray]]

_BESIDE = 5  # cells of a row, beside its coordinates
_PAGE_CELLS, _FEW_CELLS = 1 << 23, 1 << 25
_USUAL_PARTS, _MOST_PARTS = 4, 64
_LEAST_WORK, _USUAL_WORK = 1 << 23, 1 << 29  # in a part: rows times axes times centres, roughly
_GLANCED = 1000  # rows


@dataclass(frozen=True)
class Table:
    space: Space
    size: int
    pages: Pages[Points]
    executor: Executor

    @classmethod
    def of(cls, data: Dataset, space: Space, slips: Slips) -> Table:
        rows = min(math.ceil(len(data) / _USUAL_PARTS), _PAGE_CELLS // (space.axes + _BESIDE))
        return cls(space, len(data), data.derive(partial(_points, space, slips), rows), data.executor)

    @classmethod
    def holding(cls, points: Points, executor: Executor) -> Table:
        pages = LocalPages(list(map(Kept.as_it_is, points.cut(1))), executor)
        return cls(points.space, points.size, pages, executor)

    def parts(self, k: int) -> Pages[Points]:
        """A small table has too few pages to keep the threads busy. The cut depends on sizes alone, as sums must."""
        space = self.space
        if (
            not isinstance(self.pages, LocalPages)
            or self.size * (space.numbers + space.categories + _BESIDE) > _FEW_CELLS
        ):
            return self.pages
        work = self.size * (space.axes + 4) * (k + 32)
        count = min(work // _LEAST_WORK, max(_USUAL_PARTS, work // _USUAL_WORK), _MOST_PARTS)
        pages = self.pages.reduce(lambda page: [page], iadd)
        parts = [part for page in pages for part in page.cut(max(1, round(count * page.size / self.size)))]
        return LocalPages(list(map(Kept.as_it_is, parts)), self.executor)

    def take(self, rows: np.ndarray) -> Points:
        """Some rows, given in rising order."""
        return self._joined(self.pages.reduce(partial(_taken, self._dealt(rows, self._ledger[1])), iadd))

    def sample(self, size: int, random: np.random.Generator) -> Points:
        """At most `size` rows, weighted to stand for all. Remote rows are favoured, or a small far group is missed.

        One row is drawn from each equal stretch of a mass that is half weight, half weighted remoteness.
        """
        if self.size <= size:
            return self.take(np.arange(self.size))
        weights, spreads = self._ledger[2:]
        per_square = weights.sum() / spreads.sum() if spreads.any() else 0.0
        masses = weights + per_square * spreads
        step = masses.sum() / size
        marks = self._dealt((np.arange(size) + random.random(size)) * step, masses)
        return self._joined(self.pages.reduce(partial(_drawn, per_square, step, marks), iadd))

    def distinct(self, enough: int) -> int:
        """How many different rows there are. Counting stops once there are enough."""
        glanced = np.arange(0, self.size, max(1, self.size // max(_GLANCED, 2 * enough)))
        if (found := self.take(glanced).distinct(enough)) == enough:
            return found
        return len(self.pages.reduce(partial(Points.different, enough=enough), partial(_united, enough)))

    @cached_property
    def _ledger(self) -> tuple[np.ndarray, ...]:
        """Each page's `first`, rows, weight and weighted remoteness."""
        return tuple(map(np.array, zip(*self.pages.reduce(_entry, iadd), strict=True)))

    def _dealt(self, marks: np.ndarray, lengths: np.ndarray) -> dict[int, np.ndarray]:
        """With the pages laid end to end: each one's part of some rising marks, measured from its own start."""
        starts = np.append(0, lengths.cumsum()[:-1])
        parts = zip(self._ledger[0].tolist(), np.split(marks, marks.searchsorted(starts[1:])), starts, strict=True)
        return {first: part - start for first, part, start in parts}

    def _joined(self, picked: _Picked) -> Points:
        return Points.of_rows(self.space, *map(np.concatenate, zip(*picked, strict=True)))


def _points(space: Space, slips: Slips, pieces: Iterator[Cases], rows: range) -> Points:
    return Points.of(space, (mended(slips, cases, blank=True) for cases in pieces), rows)


def _entry(page: Points) -> list[tuple[int, int, float, float]]:
    weight, spread = _masses(page.weights, page.remoteness)
    return [(page.first, page.size, weight, spread)] * (page.size > 0)


def _taken(rows: dict[int, np.ndarray], page: Points) -> _Picked:
    return [page.picked(rows[page.first])] if page.size else []


def _drawn(per_square: float, step: float, marks: dict[int, np.ndarray], page: Points) -> _Picked:
    if not page.size:
        return []
    rows = np.empty(len(marks[page.first]), np.int64)
    _draw(page.weights, page.remoteness, per_square, marks[page.first], rows)
    rows, draws = np.unique(rows, return_counts=True)
    points, _, remoteness = page.picked(rows)
    return [(points, draws * step / (1 + per_square * remoteness), remoteness)]


def _united(enough: int, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.union1d(one, other)[:enough]


@kernel
def _masses(weights: np.ndarray, remoteness: np.ndarray) -> tuple[float, float]:
    weight = spread = 0.0
    for r in range(len(weights)):
        weight, spread = weight + weights[r], spread + weights[r] * np.float64(remoteness[r])
    return weight, spread


@kernel
def _draw(weights: np.ndarray, remoteness: np.ndarray, per_square: float, marks: np.ndarray, rows: np.ndarray) -> None:
    r, passed = -1, 0.0
    for i in range(len(rows)):
        while passed <= marks[i] and r + 1 < len(weights):
            r += 1
            passed += weights[r] * (1 + per_square * remoteness[r])
        rows[i] = r
