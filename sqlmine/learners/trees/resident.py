"""Steers the growth of trees on rows that are all in memory."""

from collections.abc import Callable
from functools import partial

import numpy as np

from sqlmine.data.executor import Executor
from sqlmine.data.teamwork import new_board
from sqlmine.forms.trees.nodes import NONE
from sqlmine.learners.trees import workspace
from sqlmine.learners.trees.grower import Grower, Plan, Team, Update, Write
from sqlmine.learners.trees.growth import grow
from sqlmine.learners.trees.histograms import AHEAD, CELLS, GROUP
from sqlmine.learners.trees.limits import most_nodes, too_many_nodes
from sqlmine.learners.trees.sheets import Sheet
from sqlmine.learners.trees.splits import Scratch
from sqlmine.learners.trees.workspace import FOUND, NODE, STRIPE, Growth

CALL_WORK = 200_000_000  # additions to histograms, after which growth pauses so that it can be cancelled
ROW_BYTES = 30  # that a grower needs beside the sheet and its bins

_PART_CELLS = 100_000  # the least rows times columns that repay another thread
_KEPT_BYTES = 1 << 25  # histograms may take this much, or as much as the bins


class ResidentGrower(Grower):
    """The plan's bins hold the sheet's rows."""

    def __init__(self, plan: Plan, sheet: Sheet, executor: Executor) -> None:
        super().__init__(plan, len(sheet.target))
        parts = 1 if plan.inputs_tried else max(1, min(executor.threads, sheet.by_row.size // _PART_CELLS, 16))
        self._sheet, self._team, self._check = sheet, Team(parts, executor), executor.check
        self._growth = new_growth(plan, sheet.target, parts)

    def grow(self, write: Write, seed: int = 0) -> np.ndarray:
        growth, state, plan = self._growth, self._growth.state, self.plan
        write(self._sheet, growth.examples, self._team)
        plant(growth, seed)
        while state[workspace.STATUS] != workspace.GROWN:
            self._check()
            state[workspace.STOP], state[workspace.WORK] = 2**62, CALL_WORK
            self._team.together(partial(grow, plan.bins, plan.criterion, growth, new_board(self._team.parts)))
            if state[workspace.STATUS] == workspace.FULL:
                raise too_many_nodes("the tree has more than", len(growth.nodes), plan.width)
        return growth.nodes[: state[workspace.NODES]]

    def reduce[Result](
        self, work: Callable[[Sheet, np.ndarray], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        return work(self._sheet, self._growth.leaves)

    def update(self, work: Update) -> None:
        work(self._sheet, self._growth.leaves, self._team)

    def picked(self, rows: np.ndarray) -> Sheet:
        return self._sheet.picked(rows)

    def leaves_of(self, rows: np.ndarray) -> np.ndarray:
        return self._growth.leaves[rows]


def new_growth(plan: Plan, target: np.ndarray, parts: int) -> Growth:
    rows, columns, inputs, lanes = len(target), len(plan.bins.sizes), len(plan.bins.starts) - 1, plan.lanes
    many_ways, keep_from = plan.criterion.many_ways_for_categories, 400 * lanes
    places = min(plan.max_depth, rows.bit_length()) + 1
    keeps = not (plan.inputs_tried or many_ways) and rows >= keep_from
    keeps &= (places + parts) * CELLS * lanes * 8 <= max(rows, _KEPT_BYTES // columns)
    capacity = min(2 * rows, most_nodes(plan.width), 2 * rows if many_ways else 2 ** (plan.max_depth + 1))
    stripes = np.minimum(STRIPE, rows - np.arange(0, rows, STRIPE))
    return Growth(
        plan.max_depth,
        plan.inputs_tried or inputs,
        keep_from,
        target,
        np.empty((rows, 2), np.int64),
        np.empty(2 * rows + AHEAD, np.int32),
        np.empty((capacity, 2 * parts, 2), np.int32),
        np.cumsum([0, *(stripes[part::parts].sum() for part in range(parts))]),
        np.zeros(rows, np.int32),
        np.empty(capacity, NODE),
        np.empty(256 * (plan.max_depth + 1), np.int64),
        np.zeros(16, np.int64),
        np.arange(inputs),
        np.empty(columns, np.int64),
        np.empty(columns, FOUND),
        np.empty((columns, 256), np.int16),
        _histograms(places, columns * keeps, lanes),
        _histograms(parts, columns * keeps, lanes),
        _histograms(parts, GROUP if lanes < 16 else 1, lanes),
        np.empty((parts, 256), np.int64),
        Scratch(np.empty((parts, 576), np.uint8), np.empty((parts, 256)), np.empty((parts, 258, lanes), np.int64)),
    )


def plant(growth: Growth, seed: int) -> None:
    """Leave nothing but a root."""
    state, keeps = growth.state, bool(growth.kept.size)
    state[:], growth.stack[0] = 0, 0
    state[workspace.NODES] = state[workspace.HEIGHT] = state[workspace.BY_PARTS] = 1
    state[workspace.CURRENT] = state[workspace.WINNER] = NONE
    state[workspace.FRESH] = 0 if keeps else NONE
    growth.nodes[0] = (NONE, NONE, 0, False, keeps, np.inf, 0, 0, 0, seed, 0)


def _histograms(sets: int, columns: int, lanes: int) -> np.ndarray:
    return np.empty((sets, columns, CELLS, lanes), np.int64)
