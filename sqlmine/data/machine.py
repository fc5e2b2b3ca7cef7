"""What the processor can do, and memory as it likes it."""

from typing import Any

import numpy as np
from numba import config, types
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic

from sqlmine.data.instructions import LANES, fetch_line, instruction
from sqlmine.data.kernels import helper

LINE = 64  # bytes in a cache line


def has_feature(name: str) -> bool:
    """Of the processor that numba compiles for, which NUMBA_CPU_NAME=generic makes a plainer one than this."""
    features = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
    return f"+{name}" in features.split(",")


def padded(count: int, multiple: int = LANES) -> int:
    return -(-count // multiple) * multiple


def aligned_zeros(count: int, dtype: Any = np.float32) -> np.ndarray:
    """They start on a cache line, so that no vector straddles two."""
    size = np.dtype(dtype).itemsize
    memory = np.zeros(count + LINE // size, dtype)
    return memory[-memory.ctypes.data % LINE // size :][:count]


@helper
def address(array: np.ndarray, offset: int) -> int:
    """Of an item in an array of float32."""
    return np.intp(array.ctypes.data) + 4 * offset  # type: ignore[return-value]


@intrinsic
def prefetch(_: Any, address: Any) -> Any:
    """Start loading the cache line at an address."""
    return instruction(lambda writer, at: fetch_line(writer.builder, at), types.intp)
