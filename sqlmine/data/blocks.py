"""A source's rows, read once and kept in order: in memory, on disk past the budget, or on a cluster's workers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sqlmine.data.executor import Executor
from sqlmine.data.memory import give_back
from sqlmine.data.pages import LocalPages, Pages
from sqlmine.data.spill import Kept

type Work[Result] = Callable[[pa.StructArray, int], Result]  # of some rows, and the number of the first
type Merge[Result] = Callable[[Result, Result], Result]


@dataclass(frozen=True)
class Block:
    """Text is dictionary-encoded within each block."""

    stored: Kept[pa.StructArray]
    rows: int
    origin: int  # the source's number for the first row that the block ever had
    left: pa.BooleanArray | None = None  # which of those rows it still has
    stale: bool = False  # `stored` has the others too, since they are not worth rewriting a spilled block for

    def places(self, rows: np.ndarray) -> np.ndarray:
        """Where some of its rows stood at first."""
        return rows if self.left is None else np.flatnonzero(self.left.to_numpy(zero_copy_only=False))[rows]

    def read(self, columns: Sequence[str] | None = None, first: int = 0, size: int | None = None) -> pa.StructArray:
        rows, last = _only(self.stored.open(), columns), min(self.rows, first + (size or self.rows))
        if not self.stale or self.left is None:
            return rows[first:last]
        start, end = self.places(np.array([first, last - 1])).tolist()
        return rows[start : end + 1].filter(self.left[start : end + 1])

    def take(self, rows: np.ndarray, columns: Sequence[str] | None = None) -> pa.StructArray:
        """A copy that shares nothing with the block, so that it keeps no file open and is small to send."""
        taken = _only(self.stored.open(), columns).take(self.places(rows) if self.stale else rows)
        return pa.StructArray.from_arrays(list(map(_with_own_dictionary, taken.flatten())), taken.type.names)

    def keeping(self, mask: np.ndarray, executor: Executor) -> Block:
        if mask.all():
            return self
        rows, left = np.flatnonzero(mask), np.zeros(self.rows if self.left is None else len(self.left), bool)
        left[self.places(rows)] = True
        whole = self.stale or self.left is None  # `stored` has every row that `left` counts
        stale = whole and self.stored.spilled and 4 * len(rows) > len(left)
        stored = self.stored if stale else executor.spill.keep(self.take(rows))
        return replace(self, stored=stored, rows=len(rows), left=pa.array(left), stale=stale)


class Run(NamedTuple):
    """Blocks that follow one another."""

    blocks: LocalBlocks
    first: int  # the number of its first row


class Blocks(ABC):
    """Rows that can be walked any number of times.

    On a cluster, `work`, `merge` and `chosen` go to the workers: they must depend on nothing but their arguments.
    With no executor, a method works on its caller's thread.
    """

    rows: int

    @abstractmethod
    def each[Result](
        self,
        work: Work[Result],
        executor: Executor | None = None,
        columns: Sequence[str] | None = None,
        size: int | None = None,
    ) -> Iterator[Result]:
        """The results for each block, or for each piece of up to `size` rows. Pieces do not depend on threads."""

    @abstractmethod
    def reduce[Result](
        self,
        work: Work[Result],
        merge: Merge[Result],
        executor: Executor | None = None,
        columns: Sequence[str] | None = None,
        size: int | None = None,
    ) -> Result:
        """Merge `each`'s results in order. There must be a row."""

    @abstractmethod
    def take(self, rows: np.ndarray, executor: Executor, columns: Sequence[str] | None = None) -> LocalBlocks:
        """A copy of some rows, given in rising order."""

    @abstractmethod
    def where(self, chosen: Work[np.ndarray], executor: Executor, columns: Sequence[str]) -> Blocks:
        """The rows under a mask. This uses the blocks up one at a time, so no row is held twice for long."""

    @abstractmethod
    def runs(self, executor: Executor, rows: int) -> Pages[Run]:
        """The same blocks, in runs of about so many rows, or one by one if they are longer."""

    @abstractmethod
    def origins(self, rows: np.ndarray) -> np.ndarray:
        """The source's numbers for some rows, given in rising order."""

    @abstractmethod
    def local(self) -> LocalBlocks:
        """Raises an error that says so, if the rows are on a cluster."""

    @abstractmethod
    def again(self) -> Blocks:
        """The same rows, for a training that may use its blocks up while others still need them."""

    @abstractmethod
    def release(self) -> None:
        """Let go of the rows, which cannot be walked again."""

    def column(self, name: str) -> Values:
        return Values(self, name)


@dataclass(frozen=True)
class Values:
    """One column of some blocks."""

    blocks: Blocks
    name: str

    def reduce[Result](self, work: Callable[[pa.Array], Result], merge: Merge[Result]) -> Result:
        return self.blocks.reduce(partial(_of_column, work), merge, columns=[self.name])

    def __iter__(self) -> Iterator[pa.Array]:
        return self.blocks.each(_first_column, columns=[self.name])


class LocalBlocks(Blocks):
    def __init__(self, blocks: Iterable[Block]) -> None:
        self.blocks = [block for block in blocks if block.rows]
        self.starts = np.cumsum([0, *(block.rows for block in self.blocks)])
        self.rows = int(self.starts[-1])

    @classmethod
    def of(cls, batches: Sequence[Kept[pa.StructArray]], sizes: Sequence[int], first: int = 0) -> LocalBlocks:
        return cls(map(Block, batches, sizes, np.cumsum([first, *sizes]).tolist(), strict=False))

    def each[Result](
        self,
        work: Work[Result],
        executor: Executor | None = None,
        columns: Sequence[str] | None = None,
        size: int | None = None,
    ) -> Iterator[Result]:
        def of_piece(piece: tuple[Block, int, int]) -> Result:
            block, start, at = piece
            return work(block.read(columns, at, size), start + at)

        blocks = zip(self.blocks, self.starts.tolist(), strict=False)
        pieces = [(block, start, at) for block, start in blocks for at in range(0, block.rows, size or block.rows)]
        return executor.each(of_piece, pieces) if executor else map(of_piece, pieces)

    def reduce[Result](
        self,
        work: Work[Result],
        merge: Merge[Result],
        executor: Executor | None = None,
        columns: Sequence[str] | None = None,
        size: int | None = None,
    ) -> Result:
        return reduce(merge, self.each(work, executor, columns, size))

    def take(self, rows: np.ndarray, executor: Executor, columns: Sequence[str] | None = None) -> LocalBlocks:
        parts = self._parts(rows)
        taken = executor.map(lambda part: executor.spill.keep(part[0].take(part[1], columns)), parts)
        return LocalBlocks.of(taken, [len(own) for _, own in parts])

    def where(self, chosen: Work[np.ndarray], executor: Executor, columns: Sequence[str]) -> LocalBlocks:
        def narrow(index: int) -> Block:
            block = blocks.pop(index)
            return block.keeping(chosen(block.read(columns), int(self.starts[index])), executor)

        blocks = dict(enumerate(self.blocks))
        self.release()
        return LocalBlocks(executor.map(narrow, range(len(blocks))))

    def runs(self, executor: Executor, rows: int) -> Pages[Run]:
        return LocalPages([Kept.as_it_is(run) for run in self.cut(rows)], executor)

    def cut(self, rows: int, first: int = 0) -> list[Run]:
        """Into runs, whose rows are numbered from `first`."""
        ends = [*np.flatnonzero(np.diff(self.starts[:-1] // max(1, rows), prepend=-1)), len(self.blocks)]
        return [Run(LocalBlocks(self.blocks[a:b]), first + int(self.starts[a])) for a, b in pairwise(ends)]

    def origins(self, rows: np.ndarray) -> np.ndarray:
        return np.concatenate([rows[:0], *(block.origin + block.places(own) for block, own in self._parts(rows))])

    def local(self) -> LocalBlocks:
        return self

    def again(self) -> LocalBlocks:
        return LocalBlocks(self.blocks)

    def release(self) -> None:
        self.blocks = []
        give_back(self.rows)

    def _parts(self, rows: np.ndarray) -> list[tuple[Block, np.ndarray]]:
        parts = zip(self.blocks, self.starts, np.split(rows, np.searchsorted(rows, self.starts[1:-1])), strict=False)
        return [(block, part - start) for block, start, part in parts if len(part)]


def rows_within(rows: np.ndarray, first: int, count: int) -> np.ndarray:
    """Of some rows, given in rising order, the places of those among the `count` rows from `first` on."""
    return rows[slice(*np.searchsorted(rows, [first, first + count]))] - first


def _only(rows: pa.StructArray, columns: Sequence[str] | None) -> pa.StructArray:
    if columns is None:
        return rows
    names = list(dict.fromkeys(columns)) or rows.type.names[:1]  # a struct has no length without a field
    return pa.StructArray.from_arrays([rows.field(name) for name in names], names)


def _with_own_dictionary(column: pa.Array) -> pa.Array:
    """In the same order, and no longer than the column."""
    if not pa.types.is_dictionary(column.type):
        return column
    indices, used = column.indices, np.arange(len(column.dictionary))
    if len(used) > len(indices):
        used = pc.unique(indices).drop_null().sort()
        indices = pc.index_in(indices, used).cast(indices.type)
    return pa.DictionaryArray.from_arrays(indices, column.dictionary.take(used), safe=False)


def _first_column(rows: pa.StructArray, _: int) -> pa.Array:
    return rows.field(0)


def _of_column[Result](work: Callable[[pa.Array], Result], rows: pa.StructArray, _: int) -> Result:
    return work(rows.field(0))
