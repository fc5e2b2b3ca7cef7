"""How a source's rows become blocks: through the caller's statement, or on a cluster's workers."""

import threading
from collections.abc import Callable, Set
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa

from sqlmine.data.blocks import Blocks, LocalBlocks
from sqlmine.data.columns import Columns
from sqlmine.data.executor import Executor
from sqlmine.data.packing import BlockBuilder, row_cells
from sqlmine.data.remote import RemoteBlocks
from sqlmine.functions.jobs import Feed
from sqlmine.functions.shards import Listing, Shard, shard_rows
from sqlmine.functions.sources import KEY, is_parquet, required
from sqlmine.sql import quoted

_FEWEST_ROWS = 1024  # in a shard


class Intake:
    """The blocks hold the wired columns, and after them the `per` columns as text."""

    def __init__(self, executor: Executor) -> None:
        self._executor, self._builder = executor, BlockBuilder(executor)
        self._listing: Listing | None = None
        self._items: dict[str, tuple[str, str]] = {}  # each field's column and type
        self._lock = threading.Lock()  # rows that need no order come from several threads

    def narrow(self, columns: Set[str]) -> None:
        """Before the first row: lets a large table keep these in less memory."""
        self._builder = BlockBuilder(self._executor, columns)

    def add(self, _: int, batch: pa.StructArray, *keys: pa.Array) -> None:
        if keys:
            names = [*batch.type.names, *(f"{KEY}{i}" for i in range(len(keys)))]
            batch = pa.StructArray.from_arrays([*batch.flatten(), *keys], names)
        with self._lock:
            self._builder.add(batch)

    def feed(self, feed: Feed) -> Feed:
        """The feed that brings `feed`'s rows here."""
        if not (feed.ordered and self._executor.cluster and is_parquet(feed.source)):
            return replace(feed, take=self.add)

        def bind(read: Columns, whole: Columns) -> dict[str, str]:
            wire = feed.bind(read, whole)
            self._items = {name: (name, kind) for name, kind in wire.items()}
            self._items |= {f"{KEY}{i}": (required(whole, c, "per").name, "VARCHAR") for i, c in enumerate(feed.per)}
            return wire

        self._listing = Listing(str(feed.source))
        return self._listing.feed(feed.row, bind)

    def blocks(self) -> Blocks:
        """Once the whole source has been fed."""
        if self._listing and self._listing.first_row is not None:
            return self._read_by_workers(self._listing, self._listing.first_row)
        blocks = self._builder.finish()
        if not (self._executor.cluster and blocks.rows):
            return blocks
        size = shard_rows(blocks.rows, row_cells(blocks.blocks[0].read(size=1)), _FEWEST_ROWS)
        return RemoteBlocks.of(blocks, size, self._executor)

    def _read_by_workers(self, listing: Listing, first_row: pa.StructArray) -> Blocks:
        cluster = self._executor.cluster
        assert cluster
        cells = row_cells(first_row)
        shards = listing.shards(shard_rows(listing.rows, cells, self._builder.grain(listing.rows) or _FEWEST_ROWS))
        columns = Columns(c for c in listing.columns if c.name in {name for name, _ in self._items.values()})
        items = ", ".join(f"{quoted(name)}::{kind} AS {quoted(field)}" for field, (name, kind) in self._items.items())
        read = partial(
            _read, partial(cluster.open_database, listing.zone), shards, columns, items, self._builder.narrowed, cells
        )
        remotes = cluster.map(read, [(index,) for index in range(len(shards))])
        return RemoteBlocks(remotes, self._executor, [shard.rows for shard in shards])


def _read(
    open_database: Callable[[], Any],
    shards: list[Shard],
    columns: Columns,
    items: str,
    narrowed: Set[str],
    cells: int,
    executor: Executor,
    index: int,
) -> LocalBlocks:
    shard = shards[index]
    with shard.errors(), open_database() as cursor:
        batches = cursor.read(f"SELECT {items} FROM ({shard.sql(columns)})").to_batches()
        shard.require(cursor, sum(map(len, batches)))
    builder = BlockBuilder(executor, narrowed, shard.first, cells)
    while batches:
        builder.add(batches.pop(0).to_struct_array())
    return builder.finish()
