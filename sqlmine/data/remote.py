"""Blocks and pages that lie on a cluster's workers. Each worker walks its shards with the code of one machine."""

from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from functools import partial, reduce
from itertools import chain
from typing import Any

import numpy as np

from sqlmine.data.blocks import Blocks, LocalBlocks, Merge, Run, Work, rows_within
from sqlmine.data.cluster import Cluster, Gathering, Remote
from sqlmine.data.executor import Executor
from sqlmine.data.pages import Finish, Pages, Split, parts_of
from sqlmine.data.spill import Kept
from sqlmine.errors import SqlmineError

_FAN_IN = 16  # partial results that one task merges, so that few reach the caller


class _Shards:
    def __init__(self, remotes: list[Remote], executor: Executor) -> None:
        assert executor.cluster
        self.remotes, self._executor = remotes, executor
        self._cluster: Cluster = executor.cluster

    def _start(self, work: Callable[..., Any], *more: Sequence[Any]) -> list[Remote]:
        return self._cluster.map(work, list(zip(self.remotes, *more, strict=True)))

    def _results(self, remotes: list[Remote]) -> Iterator[Any]:
        return self._cluster.results(remotes, self._executor)

    def _merged[Result](self, partials: list[Remote], merge: Merge[Result]) -> Result:
        while len(partials) > _FAN_IN:
            groups = [tuple(partials[at : at + _FAN_IN]) for at in range(0, len(partials), _FAN_IN)]
            partials = self._cluster.map(partial(_merge, merge), groups)
        return reduce(merge, self._results(partials))


class RemoteBlocks(_Shards, Blocks, Gathering):
    """Each shard is a `LocalBlocks`."""

    def __init__(self, remotes: list[Remote], executor: Executor, sizes: list[int] | None = None) -> None:
        super().__init__(remotes, executor)
        sizes = list(self._results(self._start(_rows))) if sizes is None else sizes
        self.remotes = [remote for remote, size in zip(remotes, sizes, strict=True) if size]
        self._sizes = [size for size in sizes if size]
        self._starts, self.rows = np.cumsum([0, *self._sizes])[:-1].tolist(), sum(sizes)

    @classmethod
    def of(cls, blocks: LocalBlocks, rows: int, executor: Executor) -> RemoteBlocks:
        """Send blocks out, in shards of about so many rows."""
        assert executor.cluster
        shards = [run.blocks for run in blocks.cut(rows)]
        return cls(list(map(executor.cluster.send, shards)), executor, [shard.rows for shard in shards])

    @staticmethod
    def gathered(parts: list[LocalBlocks]) -> LocalBlocks:
        return LocalBlocks(chain.from_iterable(part.blocks for part in parts))

    def each[Result](
        self,
        work: Work[Result],
        executor: Executor | None = None,
        columns: Sequence[str] | None = None,
        size: int | None = None,
    ) -> Iterator[Result]:
        return chain.from_iterable(self._results(self._start(partial(_each, work, columns, size), self._starts)))

    def reduce[Result](
        self,
        work: Work[Result],
        merge: Merge[Result],
        executor: Executor | None = None,
        columns: Sequence[str] | None = None,
        size: int | None = None,
    ) -> Result:
        return self._merged(self._start(partial(_reduce, work, merge, columns, size), self._starts), merge)

    def take(self, rows: np.ndarray, executor: Executor, columns: Sequence[str] | None = None) -> LocalBlocks:
        parts = self._results(self._holding(rows, partial(_take, rows, columns)))
        taken = [block.read() for part in parts for block in part.blocks]
        return LocalBlocks.of(list(map(executor.spill.keep, taken)), list(map(len, taken)))

    def where(self, chosen: Work[np.ndarray], executor: Executor, columns: Sequence[str]) -> RemoteBlocks:
        narrowed = self._start(partial(_where, chosen, columns), self._starts)
        self.release()
        return RemoteBlocks(narrowed, self._executor)

    def runs(self, executor: Executor, rows: int) -> Pages[Run]:
        return RemotePages(self._start(partial(_cut, rows), self._starts), self._executor)

    def origins(self, rows: np.ndarray) -> np.ndarray:
        return np.concatenate([rows[:0], *self._results(self._holding(rows, partial(_origins, rows)))])

    def local(self) -> LocalBlocks:
        raise SqlmineError("these options need all rows on one machine. Leave out distributed := true.")

    def again(self) -> RemoteBlocks:
        return RemoteBlocks(self.remotes, self._executor, self._sizes)

    def release(self) -> None:
        self.remotes = []

    def _holding(self, rows: np.ndarray, work: Callable[..., Any]) -> list[Remote]:
        """Start work on the shards that hold any of some rows."""
        shards = np.unique(np.searchsorted(self._starts, rows, "right") - 1).tolist()
        return self._cluster.map(work, [(self.remotes[shard], self._starts[shard]) for shard in shards])


class RemotePages[Page](_Shards, Pages[Page]):
    """Each shard is a list of pages."""

    def reduce[Result](self, work: Callable[[Page], Result], merge: Callable[[Result, Result], Result]) -> Result:
        return self._merged(self._start(partial(_reduce_pages, work, merge)), merge)

    def map[Other](self, work: Callable[[Page], Other]) -> RemotePages[Other]:
        return RemotePages(self._start(partial(_map_pages, work)), self._executor)

    def update(self, work: Callable[[Page], Page]) -> None:
        self.remotes = self._start(partial(_map_pages, work))

    def deal[Other, Result](
        self, split: Split[Page, Other], finish: Finish[Other, Result], hands: int, side_by_side: bool = True
    ) -> Iterator[Result]:
        dealt = self._start(partial(_map_pages, split))
        parts = self._cluster.map(_parts, [(shard, hand) for hand in range(hands) for shard in dealt])
        own = [(hand, *parts[hand * len(dealt) : (hand + 1) * len(dealt)]) for hand in range(hands)]
        return self._results(self._cluster.map(partial(_finish, finish), own))


# What the workers run. `first` is the number of a shard's first row.


def _merge[Result](merge: Merge[Result], _: Executor, *partials: Result) -> Result:
    return reduce(merge, partials[1:], deepcopy(partials[0]))  # a merge may work in place, and a task may run twice


def _rows(_: Executor, shard: LocalBlocks) -> int:
    return shard.rows


def _from[Result](first: int, work: Work[Result]) -> Work[Result]:
    return lambda rows, start: work(rows, first + start)


def _each[Result](
    work: Work[Result], columns: Any, size: int | None, executor: Executor, shard: LocalBlocks, first: int
) -> list[Result]:
    return list(shard.each(_from(first, work), executor, columns, size))


def _reduce[Result](
    work: Work[Result],
    merge: Merge[Result],
    columns: Any,
    size: int | None,
    executor: Executor,
    shard: LocalBlocks,
    first: int,
) -> Result:
    return shard.reduce(_from(first, work), merge, executor, columns, size)


def _take(rows: np.ndarray, columns: Any, executor: Executor, shard: LocalBlocks, first: int) -> LocalBlocks:
    return shard.take(rows_within(rows, first, shard.rows), executor, columns)


def _origins(rows: np.ndarray, _: Executor, shard: LocalBlocks, first: int) -> np.ndarray:
    return shard.origins(rows_within(rows, first, shard.rows))


def _where(chosen: Work[np.ndarray], columns: Any, executor: Executor, shard: LocalBlocks, first: int) -> LocalBlocks:
    return shard.again().where(_from(first, chosen), executor, columns)


def _cut(rows: int, _: Executor, shard: LocalBlocks, first: int) -> list[Run]:
    return shard.cut(rows, first)


def _reduce_pages[Page, Result](
    work: Callable[[Page], Result], merge: Merge[Result], executor: Executor, pages: list[Page]
) -> Result:
    return reduce(merge, executor.each(work, pages))


def _map_pages[Page, Other](work: Callable[[Page], Other], executor: Executor, pages: list[Page]) -> list[Other]:
    return executor.map(work, pages)


def _parts[Other](_: Executor, dealt: list[tuple[Other, np.ndarray]], hand: int) -> list[Other]:
    return list(parts_of([(Kept.as_it_is(rows), bounds) for rows, bounds in dealt], hand))


def _finish[Other, Result](finish: Finish[Other, Result], executor: Executor, hand: int, *parts: list[Other]) -> Result:
    return finish(hand, chain.from_iterable(parts), executor)
