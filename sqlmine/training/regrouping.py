"""Brings each group's rows together, wherever its blocks lie, and hands them to some work."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sqlmine.data import arrow
from sqlmine.data.blocks import Blocks, Run
from sqlmine.data.executor import Executor, Result
from sqlmine.data.packing import row_cells
from sqlmine.data.pages import hand_bytes
from sqlmine.errors import SqlmineError, listed
from sqlmine.model.grouped import rows_by_group
from sqlmine.model.groups import Groups
from sqlmine.model.members import MAX_MEMBERS
from sqlmine.training.separately import or_fault

Work = Callable[[Iterable[pa.StructArray], Executor], Result]  # of a group's rows, in their order

_HANDS = 64  # to aim for. A hand is some groups that follow one another, or one large group.
_CELL_BYTES = 32  # while a hand's rows are put together and trained on


class _Part(NamedTuple):
    rows: pa.StructArray
    groups: np.ndarray


def by_group(
    blocks: Blocks, types: dict[str, str], keys: list[str], work: Work[Result], executor: Executor
) -> tuple[Groups, list[Result | str]]:
    """The groups of the columns `keys`, and each one's result or why it has none. This uses `blocks` up."""
    groups, sizes = Groups.among(types, blocks, keys, MAX_MEMBERS, executor)
    if len(groups) > MAX_MEMBERS:
        raise SqlmineError(
            f"per makes {len(groups):,} groups or more, and the limit is {MAX_MEMBERS:,}. "
            f"Use {listed(types)} as a feature instead."
        )
    [cells] = blocks.take(np.zeros(1, np.int64), executor).each(lambda rows, _: row_cells(rows))
    fitting = max(1, hand_bytes(executor) // (_CELL_BYTES * cells))
    most = max(1, min(fitting, blocks.rows // _HANDS))
    starts = np.cumsum(sizes) - sizes
    firsts = np.append(np.flatnonzero((np.diff(starts // most, prepend=-1) > 0) | (sizes > most)), len(groups))
    side_by_side = len(groups) >= 2 * executor.threads  # a few groups get all the threads in turn
    hands = blocks.runs(executor, fitting).deal(
        partial(_split, groups, keys, firsts), partial(_finish, firsts, work), len(firsts) - 1, side_by_side
    )
    blocks.release()
    results: list[Result | str] = []
    for hand in hands:
        results += hand
        executor.report(len(results) / len(groups), f"{len(results):,} of {len(groups):,} groups")
    return groups, results


def _split(groups: Groups, keys: list[str], firsts: np.ndarray, run: Run) -> list[_Part | None]:
    blocks = [block.read() for block in run.blocks.blocks]
    found = np.concatenate([groups.find([rows.field(key) for key in keys], len(rows)) for rows in blocks])
    names = [name for name in blocks[0].type.names if name not in keys]
    rows = pa.StructArray.from_arrays(
        [pa.concat_arrays([arrow.decoded(b.field(name)) for b in blocks]) for name in names], names
    )
    order = np.argsort(found.astype(np.int16), kind="stable")
    own = [order[start:end] for start, end in pairwise(np.searchsorted(found[order], firsts))]
    return [_Part(rows.take(chosen), found[chosen].astype(np.int16)) if len(chosen) else None for chosen in own]


def _finish(
    firsts: np.ndarray, work: Work[Result], hand: int, parts: Iterable[_Part], executor: Executor
) -> list[Result | str]:
    if firsts[hand + 1] - firsts[hand] == 1:  # it may be larger than memory
        return [or_fault(work, (part.rows for part in parts), executor)]
    batches, groups = zip(*parts, strict=True)
    rows = pa.concat_arrays(batches)
    return [or_fault(work, [rows.take(own)], executor) for _, own in rows_by_group(np.concatenate(groups))]
