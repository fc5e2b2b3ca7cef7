"""Grows the very tree that memory would give, from rows that lie on disk or on a cluster.

The top grows a level at a time, from histograms that are added up page by page. In a deep tree, each node that has
become small enough then has its rows brought together, and is finished in memory.
"""

from collections.abc import Callable
from functools import partial
from operator import iadd

import numpy as np

from sqlmine.data.executor import Executor
from sqlmine.data.pages import Pages, hand_bytes
from sqlmine.learners.trees import workspace
from sqlmine.learners.trees.grower import Grower, Plan, Update, Write
from sqlmine.learners.trees.growth import split_root
from sqlmine.learners.trees.histograms import CELLS
from sqlmine.learners.trees.limits import most_nodes, too_many_nodes
from sqlmine.learners.trees.passes import Frontier, Sums, subtree, updated
from sqlmine.learners.trees.resident import ROW_BYTES, new_growth, plant
from sqlmine.learners.trees.routes import leaves_in, steps_of
from sqlmine.learners.trees.sheets import Sheet
from sqlmine.learners.trees.workspace import NODE

SHALLOW = 8  # levels: so few are grown from histograms alone

_PASS_BYTES = 1 << 24  # of histograms
_LEAST_HAND, _FEWEST_HANDS = 4096, 16


class PagedGrower(Grower):
    def __init__(self, plan: Plan, rows: int, pages: Pages[Sheet], executor: Executor) -> None:
        super().__init__(plan, rows)
        self._pages, self._executor = pages, executor
        self._growth = new_growth(plan, np.empty(256), 1)  # room for one node and its children
        self._steps = steps_of(plan.bins, self._root(0))
        fitting = hand_bytes(executor) // (2 * len(plan.bins.sizes) + 24 + ROW_BYTES)
        deep = plan.max_depth > SHALLOW or plan.criterion.many_ways_for_categories
        self._hand_rows = max(_LEAST_HAND, min(fitting, rows // _FEWEST_HANDS)) if deep else 0

    def grow(self, write: Write, seed: int = 0) -> np.ndarray:
        top, sizes, small = self._root(seed), np.array([self.rows]), []
        level = np.zeros(1, np.int64)
        while len(level):
            grown = len(top)
            top, sizes = self._deepened(write, top, sizes, level)
            level = grown + np.flatnonzero(self._may_split(top[grown:], sizes[grown:]))
            small += level[sizes[level] <= self._hand_rows].tolist()
            level = level[sizes[level] > self._hand_rows]
        records = _in_order(top, sizes, self._finished(write, top, small), self.plan)
        self._steps = steps_of(self.plan.bins, records)
        return records

    def reduce[Result](
        self, work: Callable[[Sheet, np.ndarray], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        return self._pages.reduce(partial(_with_leaves, work, self._steps), merge)

    def update(self, work: Update) -> None:
        self._pages.update(partial(updated, work, self._steps))

    def picked(self, rows: np.ndarray) -> Sheet:
        return self._pages.reduce(partial(Sheet.picked, rows=rows), Sheet.joined)

    def leaves_of(self, rows: np.ndarray) -> np.ndarray:
        return np.concatenate(self._pages.reduce(partial(_leaves_of, rows, self._steps), iadd))

    def _root(self, seed: int) -> np.ndarray:
        plant(self._growth, seed)
        return self._growth.nodes[:1].copy()

    def _may_split(self, nodes: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        return (nodes["depth"] < self.plan.max_depth) & (sizes >= 2 * self.plan.criterion.min_leaf)

    def _deepened(
        self, write: Write, top: np.ndarray, sizes: np.ndarray, level: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The tree and its nodes' rows, with the children of a level's nodes."""
        plan, steps, families = self.plan, steps_of(self.plan.bins, top), []
        at_once = max(1, _PASS_BYTES // (len(plan.bins.sizes) * CELLS * plan.lanes * 8))
        for nodes in np.split(level, range(at_once, len(level), at_once)):
            sums = self._pages.reduce(partial(Frontier(write, steps, nodes).sums, plan.lanes), Sums.merged)
            for node, cells, (lowest, highest) in zip(nodes, *sums, strict=True):
                top["mass"][node], top["total"][node] = cells[0].sum(axis=0)[:2]
                sizes[node] = self._counts(cells[0]).sum()
                if self._may_split(top[node], sizes[node]) and (plan.criterion.gradients or lowest < highest):
                    families.append(self._children(top, node, cells))
        records, counts = zip((top, sizes), *families, strict=True)
        return np.concatenate(records, dtype=NODE), np.concatenate(counts)

    def _children(self, top: np.ndarray, node: int, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Split a node if that gains anything. Returns its children and their rows."""
        growth = self._growth._replace(kept=cells[None])
        plant(growth, 0)
        growth.nodes[0] = top[node]
        split_root(self.plan.bins, self.plan.criterion, growth)
        top[node], children = growth.nodes[0], growth.nodes[1 : growth.state[workspace.NODES]].copy()
        children["parent"] = node
        if not len(children):
            return children, np.zeros(0, np.int64)
        counts = self._counts(cells[top[node]["column"], : self.plan.bins.sizes[top[node]["column"]]])
        ways = growth.branches[growth.state[workspace.WINNER], : len(counts)]
        return children, np.bincount(ways[counts > 0], counts[counts > 0], len(children)).astype(np.int64)

    def _counts(self, cells: np.ndarray) -> np.ndarray:
        return cells[:, 0] & ((1 << self.plan.criterion.units.count_bits) - 1)

    def _finished(self, write: Write, top: np.ndarray, small: list[int]) -> dict[int, np.ndarray]:
        if not small:
            return {}
        frontier = Frontier(write, steps_of(self.plan.bins, top), np.array(small))
        grown = self._pages.deal(frontier.parts, partial(subtree, self.plan, top[small]), len(small))
        subtrees, nodes, most = dict[int, np.ndarray](), len(top), most_nodes(self.plan.width)
        for node, records in zip(small, grown, strict=True):
            subtrees[node], nodes = records, nodes + len(records) - 1
            if nodes > most:
                raise too_many_nodes("the tree has more than", most, self.plan.width)
        return subtrees


def _in_order(top: np.ndarray, sizes: np.ndarray, subtrees: dict[int, np.ndarray], plan: Plan) -> np.ndarray:
    """One tree, numbered as growth numbers it: depth first, and the smaller of two children first."""
    records = np.empty(len(top) + sum(len(each) - 1 for each in subtrees.values()), NODE)
    records[0], count, stack = top[0], 1, [(0, 0)]
    while stack:
        node, place = stack.pop()
        if node in subtrees:
            root, below = np.split(subtrees.pop(node), [1])
            records[["column", "gain"]][place] = root[["column", "gain"]][0]
            below["parent"] = np.where(below["parent"] == 0, place, below["parent"] + count - 1)
        else:
            children = np.flatnonzero(top["parent"] == node).tolist()
            below = top[children]
            below["parent"] = place
            waiting = list(zip(children, range(count, count + len(below)), strict=True))
            smaller_last = len(below) == 2 and sizes[children[0]] > sizes[children[1]]
            stack += waiting if smaller_last and not plan.criterion.many_ways_for_categories else waiting[::-1]
        records[count : count + len(below)] = below
        count += len(below)
    return records


def _with_leaves[Result](work: Callable[[Sheet, np.ndarray], Result], steps: np.ndarray, sheet: Sheet) -> Result:
    return work(sheet, leaves_in(steps, sheet.by_row))


def _leaves_of(rows: np.ndarray, steps: np.ndarray, sheet: Sheet) -> list[np.ndarray]:
    return [leaves_in(steps, sheet.by_row[sheet.own(rows)])]
