"""A source's rows, read once and kept in order."""

from collections.abc import Iterator
from concurrent.futures import Future
from functools import partial

import numpy as np
import pyarrow as pa

from sqlmine.data import arrow
from sqlmine.data.executor import Executor
from sqlmine.data.memory import give_back
from sqlmine.data.narrowing import narrowed

BLOCK_ROWS = 65_536
NARROW_ROWS = 32_768  # in a narrowed block, so that fewer rows wait at full width; a smaller table is not narrowed


class Blocks:
    """Struct arrays that can be walked any number of times. Text is dictionary-encoded within each block."""

    def __init__(self, blocks: list[pa.StructArray]) -> None:
        self._blocks = blocks
        self.starts = np.cumsum([0, *map(len, blocks)])
        self.rows = int(self.starts[-1])

    def __iter__(self) -> Iterator[pa.StructArray]:
        return iter(self._blocks)

    def column(self, name: str) -> list[pa.Array]:
        return [block.field(name) for block in self]

    def take(self, rows: np.ndarray, executor: Executor) -> "Blocks":
        """A copy of some rows, given in rising order."""
        parts = zip(self, self.starts, np.split(rows, np.searchsorted(rows, self.starts[1:-1])), strict=False)
        wanted = [(block, part - start) for block, start, part in parts if len(part)]
        return Blocks(executor.map(lambda each: each[0].take(each[1]), wanted))

    def release(self) -> None:
        """Let go of the rows, which cannot be walked again."""
        self._blocks = []
        give_back(self.rows)

    def split(self, masks: list[np.ndarray], executor: Executor) -> list["Blocks"]:
        """The rows under each mask. This empties the blocks one at a time, so no row is held twice for long."""

        def divide(index: int) -> list[pa.StructArray]:
            block, self._blocks[index] = self._blocks[index], None
            parts = (mask[self.starts[index] : self.starts[index + 1]] for mask in masks)
            return [block if part.all() else block.take(np.flatnonzero(part)) for part in parts]

        if not masks[0].all():
            give_back(self.rows)
        divided = executor.map(divide, range(len(self._blocks)))
        return [Blocks([parts[i] for parts in divided if len(parts[i])]) for i in range(len(masks))]


class BlockBuilder:
    """Gathers numbered batches into blocks of a fixed size, so that nothing depends on how the batches were cut."""

    def __init__(self, executor: Executor) -> None:
        self.narrowed: set[str] = set()  # columns that a large table may keep in less memory
        self._executor = executor
        self._early: dict[int, pa.StructArray] = {}
        self._open: list[pa.StructArray] = []
        self._sealed: list[Future[pa.StructArray]] = []
        self._rows = 0

    def add(self, first_row: int, batch: pa.StructArray) -> None:
        self._early[first_row], size = batch, NARROW_ROWS if self.narrowed else BLOCK_ROWS
        while (batch := self._early.pop(self._rows, None)) is not None:
            room = size - self._rows % size
            if len(batch) > room:
                batch, self._early[self._rows + room] = batch[:room], batch[room:]
            self._open.append(batch)
            self._rows += len(batch)
            if len(batch) == room:
                self._seal()

    def finish(self) -> Blocks:
        if self._open:
            self._seal()
        sealed, self._sealed = self._sealed, []
        blocks = Blocks([block.result() for block in sealed])
        if self.narrowed:
            give_back(blocks.rows)
        return blocks

    def _seal(self) -> None:
        """Another thread packs the block while DuckDB goes on reading."""
        if len(self._sealed) >= (packers := max(1, self._executor.threads // 2)):
            self._sealed[-packers].result()  # loose batches must not pile up
        pack = partial(_packed, self.narrowed if self._rows >= NARROW_ROWS else set())
        self._sealed.append(self._executor.submit(pack, self._open))
        self._open = []


def _packed(narrow: set[str], batches: list[pa.StructArray]) -> pa.StructArray:
    """A column at a time, so that no wide copy of the whole block is made."""
    names, columns = batches[0].type.names, []
    for name, chunks in zip(names, pa.chunked_array(batches).flatten(), strict=True):
        column = arrow.plain(chunks.combine_chunks())
        column = column.dictionary_encode() if column.type == pa.string() else column
        columns.append(narrowed(column) if name in narrow else column)
    batches.clear()
    return pa.StructArray.from_arrays(columns, names)
