"""Packs a source's batches into blocks as they arrive."""

from collections.abc import Set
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
_UNKNOWN_LIST = 1024  # cells: the first row's list is NULL, and the others may be images
_ENCODED = pa.dictionary(pa.int32(), pa.string())


class BlockBuilder:
    """Gathers batches into blocks of a fixed size, so that nothing depends on how the batches were cut."""

    def __init__(self, executor: Executor, narrowed: Set[str] = frozenset(), first: int = 0, cells: int = 0) -> None:
        """A large table may keep the `narrowed` columns in less memory. A shard of a source gives its `first` row's
        number, and the `cells` of the source's first row."""
        self._executor, self.narrowed, self._first, self._cells = executor, narrowed, first, cells
        self._open: list[pa.StructArray] = []
        self._sealed: list[Future[Kept[pa.StructArray]]] = []
        self._sizes: list[int] = []
        self._rows = first

    def grain(self, rows: int) -> int:
        """Shards of a source must start at multiples of this to be narrowed as the whole would be. 0 if it is not."""
        return NARROW_ROWS if self.narrowed and rows >= NARROW_ROWS else 0

    def add(self, rows: pa.StructArray) -> None:
        while len(rows):
            self._cells = self._cells or row_cells(rows)
            fitting = 1 << max(_FEWEST_ROWS, _BLOCK_CELLS // self._cells).bit_length() - 1
            size = min(NARROW_ROWS if self.narrowed else BLOCK_ROWS, fitting)
            room = size - self._rows % size
            batch, rows = rows[:room], rows[room:]
            self._open.append(batch)
            self._rows += len(batch)
            if len(batch) == room:
                self._seal()

    def finish(self) -> LocalBlocks:
        if self._open:
            self._seal()
        sealed, self._sealed = self._sealed, []
        blocks = LocalBlocks.of([block.result() for block in sealed], self._sizes, self._first)
        if self.narrowed:
            give_back(blocks.rows)
        return blocks

    def _seal(self) -> None:
        """Other threads pack blocks while DuckDB goes on reading."""
        if len(self._sealed) >= (packers := max(2, self._executor.threads // 2)):
            self._sealed[-packers].result()  # loose batches must not pile up
        pack = partial(_packed, self._executor.spill, self.narrowed if self.grain(self._rows) else set())
        self._sizes.append(sum(map(len, self._open)))
        self._sealed.append(self._executor.submit(pack, self._open))
        self._open = []


def row_cells(batch: pa.StructArray) -> int:
    """The width of the first row."""
    return sum(
        len(batch.field(i)[0].values or []) or _UNKNOWN_LIST if pa.types.is_nested(kind.type) else 1
        for i, kind in enumerate(batch.type)
    )


def _packed(spill: Spill, narrow: Set[str], batches: list[pa.StructArray]) -> Kept[pa.StructArray]:
    """In as few calls as can be: each takes the GIL from the threads that bring the rows."""
    rows, names = pa.concat_arrays(batches), batches[0].type.names
    batches.clear()
    rows = pa.StructArray.from_arrays(list(map(arrow.plain, rows.flatten())), names)
    rows = rows.cast(pa.struct([f.with_type(_ENCODED) if f.type == pa.string() else f for f in rows.type]))
    columns = [narrowed(each) if name in narrow else each for name, each in zip(names, rows.flatten(), strict=True)]
    return spill.keep(pa.StructArray.from_arrays(columns, names))
