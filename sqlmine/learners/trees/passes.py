"""What each page of rows gives to a tree that grows a level at a time."""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from sqlmine.data.executor import Executor
from sqlmine.data.kernels import kernel
from sqlmine.learners.trees.bins import transpose
from sqlmine.learners.trees.grower import Plan, Team, Update, Write
from sqlmine.learners.trees.histograms import CELLS, add_rows
from sqlmine.learners.trees.resident import ResidentGrower
from sqlmine.learners.trees.routes import gathered, leaves_in
from sqlmine.learners.trees.sheets import Sheet


class Sums(NamedTuple):
    """For some nodes."""

    cells: np.ndarray  # their histograms
    extremes: np.ndarray  # [nodes, 2]: the lowest and the highest target

    def merged(self, other: Sums) -> Sums:
        np.add(self.cells, other.cells, out=self.cells)
        lowest, highest = np.stack([self.extremes, other.extremes]).T
        return Sums(self.cells, np.stack([lowest.min(axis=1), highest.max(axis=1)], axis=1))


class Part(NamedTuple):
    """Some of a page's rows."""

    by_row: np.ndarray
    target: np.ndarray
    examples: np.ndarray


class Frontier(NamedTuple):
    """Some leaves of a tree that is still growing."""

    write: Write
    steps: np.ndarray
    nodes: np.ndarray

    def sums(self, lanes: int, sheet: Sheet) -> Sums:
        examples, members = self._members(sheet)
        sums = Sums(
            np.zeros((len(members), sheet.by_row.shape[1], CELLS, lanes), np.int64), np.empty((len(members), 2))
        )
        for rows, cells, extremes in zip(members, *sums, strict=True):
            _add_up(sheet.by_row, sheet.target, examples, rows, cells, extremes)
        return sums

    def parts(self, sheet: Sheet) -> tuple[Part, np.ndarray]:
        examples, members = self._members(sheet)
        rows, whole = np.concatenate(members), (sheet.by_row, sheet.target, examples)
        return Part(*(array.take(rows, axis=0) for array in whole)), np.cumsum([0, *map(len, members)])

    def _members(self, sheet: Sheet) -> tuple[np.ndarray, list[np.ndarray]]:
        examples, slots = np.empty((len(sheet.target), 2), np.int64), np.full(len(self.steps), len(self.nodes))
        self.write(sheet, examples, Team())
        slots[self.nodes] = np.arange(len(self.nodes))
        return examples, gathered(slots, len(self.nodes), leaves_in(self.steps, sheet.by_row), examples)


def subtree(plan: Plan, roots: np.ndarray, hand: int, parts: Iterable[Part], executor: Executor) -> np.ndarray:
    """The records of a node and all below it, grown in memory."""
    by_row, target, examples = map(np.concatenate, zip(*parts, strict=True))
    bins = plan.bins._replace(by_row=by_row, by_column=np.empty(by_row.shape[::-1], np.uint8))
    transpose(by_row, 0, bins.by_column)
    plan = plan._replace(bins=bins, max_depth=plan.max_depth - int(roots[hand]["depth"]))
    grower = ResidentGrower(plan, Sheet(0, by_row, target, *[np.empty(0)] * 3), executor)
    return grower.grow(partial(_copy, examples), int(roots[hand]["seed"])).copy()


def updated(work: Update, steps: np.ndarray, sheet: Sheet) -> Sheet:
    sheet = sheet._replace(scores=sheet.scores.copy())
    work(sheet, leaves_in(steps, sheet.by_row), Team())
    return sheet


def _copy(examples: np.ndarray, _sheet: Sheet, out: np.ndarray, _team: Team) -> None:
    out[:] = examples


@kernel
def _add_up(
    by_row: np.ndarray,
    target: np.ndarray,
    examples: np.ndarray,
    rows: np.ndarray,
    cells: np.ndarray,
    extremes: np.ndarray,
) -> None:
    add_rows(by_row, np.int64(0), by_row.shape[1], rows, examples, cells)
    lowest, highest = np.inf, -np.inf
    for row in rows:
        lowest, highest = min(lowest, target[np.uint32(row)]), max(highest, target[np.uint32(row)])
    extremes[0], extremes[1] = lowest, highest
