"""Packs a source's batches into blocks as they arrive."""

from concurrent.futures import Future
from functools import partial

import pyarrow as pa

from sqlmine.data import arrow
from sqlmine.data.blocks import LocalBlocks
from sqlmine.data.executor import Executor
from sqlmine.data.memory import give_back
from sqlmine.data.narrowing import narrowed
from sqlmine.data.spill import Kept, Spill

BLOCK_ROWS = 65_536
NARROW_ROWS = 32_768  # in a narrowed block, so that fewer rows wait at full width; a smaller table is not narrowed

_BLOCK_CELLS, _FEWEST_ROWS = 1 << 22, 2048  # wide rows make shorter blocks


class BlockBuilder:
    """Gathers numbered batches into blocks of a fixed size, so that nothing depends on how the batches were cut."""

    def __init__(self, executor: Executor) -> None:
        self.narrowed: set[str] = set()  # columns that a large table may keep in less memory
        self._executor = executor
        self._early: dict[int, pa.StructArray] = {}
        self._open: list[pa.StructArray] = []
        self._sealed: list[Future[Kept[pa.StructArray]]] = []
        self._rows = self._size = 0

    def add(self, first_row: int, batch: pa.StructArray) -> None:
        self._early[first_row] = batch
        while (batch := self._early.pop(self._rows, None)) is not None:
            self._size = self._size or min(NARROW_ROWS if self.narrowed else BLOCK_ROWS, _most_rows(batch))
            room = self._size - self._rows % self._size
            if len(batch) > room:
                batch, self._early[self._rows + room] = batch[:room], batch[room:]
            self._open.append(batch)
            self._rows += len(batch)
            if len(batch) == room:
                self._seal()

    def finish(self) -> LocalBlocks:
        if self._open:
            self._seal()
        sealed, self._sealed = self._sealed, []
        sizes = [min(self._size, self._rows - self._size * i) for i in range(len(sealed))]
        blocks = LocalBlocks.of([block.result() for block in sealed], sizes)
        if self.narrowed:
            give_back(blocks.rows)
        return blocks

    def _seal(self) -> None:
        """Another thread packs the block while DuckDB goes on reading."""
        if len(self._sealed) >= (packers := max(1, self._executor.threads // 2)):
            self._sealed[-packers].result()  # loose batches must not pile up
        pack = partial(_packed, self._executor.spill, self.narrowed if self._rows >= NARROW_ROWS else set())
        self._sealed.append(self._executor.submit(pack, self._open))
        self._open = []


def _most_rows(batch: pa.StructArray) -> int:
    """By the width of the first row."""
    cells = sum(
        len(batch.field(i)[0].values or [0]) if pa.types.is_nested(kind.type) else 1
        for i, kind in enumerate(batch.type)
    )
    return max(1, _BLOCK_CELLS // cells // _FEWEST_ROWS) * _FEWEST_ROWS


def _packed(spill: Spill, narrow: set[str], batches: list[pa.StructArray]) -> Kept[pa.StructArray]:
    """A column at a time, so that no wide copy of the whole block is made."""
    names, columns = batches[0].type.names, []
    for name, chunks in zip(names, pa.chunked_array(batches).flatten(), strict=True):
        column = arrow.plain(chunks.combine_chunks())
        column = column.dictionary_encode() if column.type == pa.string() else column
        columns.append(narrowed(column) if name in narrow else column)
    batches.clear()
    return spill.keep(pa.StructArray.from_arrays(columns, names))
