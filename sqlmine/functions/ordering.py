"""Puts a source's batches back in order. Over a UNION ALL, DuckDB numbers all rows first and sends them in parallel."""

import threading
from collections.abc import Callable

import pyarrow as pa


class Ordering:
    """Stands for a feed's `take`, which then gets one batch at a time."""

    def __init__(self, take: Callable[..., None]) -> None:
        self._take, self._lock = take, threading.Lock()
        self._early: dict[int, tuple[pa.Array, ...]] = {}
        self._rows = 0

    def take(self, first_row: int, *columns: pa.Array) -> None:
        with self._lock:
            self._early[first_row] = columns
            while columns := self._early.pop(self._rows, ()):
                self._take(self._rows, *columns)
                self._rows += len(columns[0])
