"""Keeps a job's large arrays within a memory budget, by putting the rest on disk.

Spill files have no name, so the system frees them when they are closed, and when the process dies.
"""

import errno
import math
import mmap
import os
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa

from sqlmine.errors import ResourceError, shown

_SURELY_FITS = 1 << 22  # bytes, for which nobody need ask what the allowance is
_LEAST_FILE, _FILES = 1 << 26, 32  # each file takes a share of what is spilled, so that few are open
_ALIGNMENT = mmap.ALLOCATIONGRANULARITY


class Allowance(NamedTuple):
    memory: float = math.inf  # bytes
    directory: str = ""  # for spill files; with none, what passes `memory` is an error
    disk: float = math.inf


class Kept[Value]:
    """Something in memory or on disk. What `open` returns takes memory for as long as it, or a view of it, is held."""

    def __init__(self, open: Callable[[], Value], spilled: bool = False) -> None:
        self.open, self.spilled = open, spilled

    @classmethod
    def as_it_is(cls, value: Value) -> Kept[Value]:
        return cls(lambda: value)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets the value itself."""
        return Kept.as_it_is, (self.open(),)


class Spill:
    """All that is kept counts against the budget until it is no longer referred to. Any thread may call."""

    def __init__(self, allowance: Callable[[], Allowance] = Allowance) -> None:
        self._ask, self._lock = allowance, threading.RLock()
        self._used = {"memory": 0, "disk": 0}
        self._file: Callable[[], _File | None] = lambda: None

    @cached_property
    def allowance(self) -> Allowance:
        return self._ask()

    @property
    def room(self) -> float:
        """The bytes of the budget that are free."""
        return max(0, self.allowance.memory - self._used["memory"])

    def fits(self, size: int, share: float = 1.0) -> bool:
        """Whether `size` more bytes leave no more than a share of the budget in use."""
        wanted = self._used["memory"] + size
        return wanted <= _SURELY_FITS or wanted <= share * self.allowance.memory

    def keep(self, rows: pa.StructArray, share: float = 0.5) -> Kept[pa.StructArray]:
        """Rows stay in memory only up to half the budget, which leaves a learner room for its own arrays."""
        if resident := self._resident(rows.nbytes, share, lambda: rows):
            return resident
        sink, batch = pa.BufferOutputStream(), pa.record_batch([rows], ["rows"])
        with pa.ipc.new_stream(sink, batch.schema) as writer:
            writer.write_batch(batch)
        content = sink.getvalue()
        mapped = self._on_disk(content.size, content)
        return Kept(lambda: pa.ipc.open_stream(pa.py_buffer(mapped())).read_next_batch().column(0), spilled=True)

    def keep_array(self, array: np.ndarray, share: float = 1.0) -> Kept[np.ndarray]:
        """What is written to the opened array lasts. Faster than filling `zeros`, if it has to go to disk."""
        array = np.ascontiguousarray(array)
        resident = self._resident(array.nbytes, share, lambda: array)
        return resident or self._array_on_disk(array.shape, array.dtype, array.reshape(-1).view(np.uint8).data)

    def zeros(self, shape: int | tuple[int, ...], dtype: Any) -> Kept[np.ndarray]:
        sides = (shape,) if isinstance(shape, int) else shape
        size = math.prod(sides) * np.dtype(dtype).itemsize
        return self._resident(size, 1.0, lambda: np.zeros(sides, dtype)) or self._array_on_disk(sides, dtype, None)

    def _resident[Value](self, size: int, share: float, make: Callable[[], Value]) -> Kept[Value] | None:
        with self._lock:
            if size and not self.fits(size, share):
                return None
            return self._charged(Kept.as_it_is(make()), "memory", size)

    def _array_on_disk(self, shape: tuple[int, ...], dtype: Any, content: memoryview | None) -> Kept[np.ndarray]:
        mapped = self._on_disk(math.prod(shape) * np.dtype(dtype).itemsize, content)
        return Kept(lambda: np.frombuffer(mapped(), dtype).reshape(shape), spilled=True)

    def _on_disk(self, size: int, content: Any) -> Callable[[], mmap.mmap]:
        """Room on disk is taken at once: a write through the mapping could report a full disk only by crashing."""
        with self._disk_errors(), self._lock:
            if self._used["disk"] + size > self.allowance.disk:
                raise OSError(errno.ENOSPC, "max_temp_directory_size is reached")
            file = self._file()
            if file is None or file.size >= max(_LEAST_FILE, self._used["disk"] // _FILES):
                file = _File(self.allowance.directory)
                self._file = weakref.ref(file)
            start = file.append(size, content)
            self._charged(file, "disk", size)
        return lambda: mmap.mmap(file.handle.fileno(), size, offset=start)

    def _charged[Value](self, owner: Value, account: str, size: int) -> Value:
        self._used[account] += size
        weakref.finalize(owner, _refund, self._lock, self._used, account, size)
        return owner

    @contextmanager
    def _disk_errors(self) -> Iterator[None]:
        if not self.allowance.directory:
            raise ResourceError(
                "the rows pass half of DuckDB's memory_limit, and there is no temp_directory to spill them to. "
                "SET temp_directory, or raise memory_limit."
            )
        try:
            yield
        except OSError as error:
            raise ResourceError(
                f"the rows do not fit in memory, and cannot be spilled to {shown(self.allowance.directory)}: "
                f"{error.strerror}. Free some disk space, SET temp_directory to another disk, or raise memory_limit."
            ) from None


class _File:
    """It closes, and is gone, once nothing in it is referred to."""

    def __init__(self, directory: str) -> None:
        with ExitStack() as tidy:
            if not os.path.isdir(directory):  # DuckDB too makes it only when it spills
                os.makedirs(directory, exist_ok=True)
                tidy.enter_context(suppress(OSError))
                tidy.callback(os.rmdir, directory)
            self.handle: IO[bytes] = tempfile.TemporaryFile(dir=directory, prefix="sqlmine")  # noqa: SIM115
        self.size = 0
        weakref.finalize(self, _close, self.handle)

    def append(self, size: int, content: Any) -> int:
        """Adds `content`, or zeros, and returns where."""
        start = self.handle.seek(-(-self.size // _ALIGNMENT) * _ALIGNMENT)
        zeros = bytes(min(size, 1 << 22) if content is None else 0)
        for at in range(0, size, len(zeros) or size):
            self.handle.write(zeros[: size - at] or content)
        self.handle.flush()
        self.size = start + size
        return start


def _close(handle: IO[bytes]) -> None:
    with suppress(OSError):  # on a full disk, the last bytes still cannot be written
        handle.close()


def _refund(lock: threading.RLock, used: dict[str, int], account: str, size: int) -> None:
    with lock:
        used[account] -= size
