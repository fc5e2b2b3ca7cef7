"""Returns freed memory to the system between the steps of a large job."""

import ctypes
import sys

import pyarrow as pa

_WORTH_IT = 500_000  # rows: with fewer, touching the pages again costs more than they matter

_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


def give_back(rows: int) -> None:
    """Arrow's allocator and C's each keep what was freed, where the other cannot use it, so their peaks add up."""
    if rows >= _WORTH_IT:
        pa.default_memory_pool().release_unused()
        if _trim:
            _trim(0)
