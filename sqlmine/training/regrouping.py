"""Brings each group's rows together, wherever its blocks lie, and hands them to some work."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sqlmine.data import arrow
from sqlmine.data.blocks import Blocks, Run
from sqlmine.data.executor import Executor
from sqlmine.data.packing import row_cells
from sqlmine.data.pages import hand_bytes
from sqlmine.errors import listed
from sqlmine.model.grouped import rows_by_group
from sqlmine.model.groups import Groups
from sqlmine.model.members import MAX_MEMBERS
from sqlmine.training.separately import or_fault

type Work[Result] = Callable[[Iterable[pa.StructArray], Executor], Result]  # of a group's rows, in their order
type _Finish[Result] = Callable[[slice, Iterable[Part], Executor], Result]  # of a hand's groups and rows

_HANDS = 64  # to aim for
_CELL_BYTES = 32  # while a hand's rows are put together and trained on


class Part(NamedTuple):
    """Some rows, without their keys."""

    rows: pa.StructArray
    groups: np.ndarray  # each row's


def by_group[Result](
    blocks: Blocks, types: dict[str, str], keys: list[str], work: Work[Result], executor: Executor
) -> tuple[Groups, list[Result | str]]:
    """The groups of the columns `keys`, and each one's result or why it has none. This uses `blocks` up."""
    groups, sizes = Groups.among(
        types, blocks, keys, MAX_MEMBERS, f"Use {listed(types)} as a feature instead.", executor
    )
    [cells] = blocks.take(np.zeros(1, np.int64), executor).each(lambda rows, _: row_cells(rows))
    fitting = max(1, hand_bytes(executor) // (_CELL_BYTES * cells))
    dealer = Dealer(groups, sizes, keys, max(1, min(fitting, blocks.rows // _HANDS)))
    side_by_side = len(groups) >= 2 * executor.threads  # a few groups get all the threads in turn
    results: list[Result | str] = []
    for hand in dealer.deal(blocks, fitting, partial(_each_group, work), executor, side_by_side):
        results += hand
        executor.report(len(results) / len(groups), f"{len(results):,} of {len(groups):,} groups")
    return groups, results


class Dealer:
    """A hand is some groups that follow one another, with about so many `rows`, or one group with more."""

    def __init__(self, groups: Groups, sizes: np.ndarray, keys: list[str], rows: int) -> None:
        self._groups, self._keys = groups, keys
        opens = np.diff((np.cumsum(sizes) - sizes) // rows, prepend=-1) > 0
        self._firsts = np.append(np.flatnonzero(opens | (sizes > rows)), len(groups))

    def deal[Result](
        self, blocks: Blocks, at_once: int, finish: _Finish[Result], executor: Executor, side_by_side: bool = True
    ) -> Iterator[Result]:
        """Each hand's result. This uses `blocks` up, taking about `at_once` rows at a time."""
        runs, hands = blocks.runs(executor, at_once), len(self._firsts) - 1
        blocks.release()
        return runs.deal(self._split, partial(_finished, self._firsts, finish), hands, side_by_side)

    def _split(self, run: Run) -> tuple[Part, np.ndarray]:
        blocks, keys = [block.read() for block in run.blocks.blocks], self._keys
        found = np.concatenate([self._groups.find([rows.field(key) for key in keys], len(rows)) for rows in blocks])
        found = found.astype(np.min_scalar_type(len(self._groups)))  # which sorts by radix, up to 16 bits
        names = [name for name in blocks[0].type.names if name not in keys]
        columns = [pa.concat_arrays([arrow.decoded(rows.field(name)) for rows in blocks]) for name in names]
        rows, order = pa.StructArray.from_arrays(columns, names), np.argsort(found, kind="stable")
        part = Part(rows.take(order), found[order])
        return part, np.searchsorted(part.groups, self._firsts)


def _finished[Result](
    firsts: np.ndarray, finish: _Finish[Result], hand: int, parts: Iterable[Part], executor: Executor
) -> Result:
    return finish(slice(firsts[hand], firsts[hand + 1]), parts, executor)


def _each_group[Result](
    work: Work[Result], hand: slice, parts: Iterable[Part], executor: Executor
) -> list[Result | str]:
    if hand.stop - hand.start == 1:  # it may be larger than memory
        return [or_fault(work, (part.rows for part in parts), executor)]
    batches, groups = zip(*parts, strict=True)
    rows = pa.concat_arrays(batches)
    return [or_fault(work, [rows.take(own)], executor) for _, own in rows_by_group(np.concatenate(groups))]
