"""Working memory that a form reuses from batch to batch."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


class Scratch:
    """A pool, since `threading.local` would not last: DuckDB's threads get a new Python state for each UDF call."""

    def __init__(self) -> None:
        self._free: list[Any] = []

    @contextmanager
    def borrowed(self, make: Callable[[], Any]) -> Iterator[Any]:
        try:
            room = self._free.pop()
        except IndexError:
            room = make()
        yield room
        self._free.append(room)
