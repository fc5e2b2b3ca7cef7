"""Joins a source's batches into fewer, for a taker that spends more on each call than on its rows."""

import threading
from collections.abc import Callable

import pyarrow as pa

_MOST_ROWS, _MOST_BYTES = 16_384, 1 << 21  # the rows stay in the processor's cache, and a cancellation is soon noticed


class Gathering:
    """Stands for a feed's `take`. `flush` must follow the last batch."""

    def __init__(self, take: Callable[..., None]) -> None:
        self._take, self._lock = take, threading.Lock()
        self._waiting: list[tuple[int, tuple[pa.Array, ...]]] = []
        self._rows = self._bytes = 0

    def take(self, first_row: int, batch: pa.StructArray, *keys: pa.Array) -> None:
        with self._lock:
            self._waiting.append((first_row, (batch, *keys)))
            self._rows, self._bytes = self._rows + len(batch), self._bytes + batch.get_total_buffer_size()
            full = self._rows >= _MOST_ROWS or self._bytes >= _MOST_BYTES
        if full:
            self.flush()

    def flush(self) -> None:
        with self._lock:
            waiting, self._waiting, self._rows, self._bytes = self._waiting, [], 0, 0
        if waiting:
            firsts, batches = zip(*waiting, strict=True)
            self._take(firsts[0], *map(pa.concat_arrays, zip(*batches, strict=True)))
