"""The decorators behind every compiled function, and the few machine operations that numba lacks."""

import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic, is_jitted

# No fast-math: sums keep their written order, so a row's result never depends on the rows around it.
_SETTINGS = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, without the GIL. Kernels cannot allocate, so views of arrays cost no reference counts."""
    return _compiled(function, nogil=True)


def brief_kernel(function: Callable[..., Any]) -> Any:
    """A kernel that keeps the GIL, for microseconds of work in each scored batch.

    DuckDB's other threads are waiting for the GIL, and handing it over and back costs more than such work. NumPy's
    ufuncs hand it over too, so a batch should meet few of them.
    """
    return _compiled(function, nogil=False)


def helper(function: Callable[..., Any]) -> Any:
    """Like `kernel`, for a function that only kernels call: it compiles sooner and is cached with its callers."""
    return numba.njit(function, no_cpython_wrapper=True, **_SETTINGS)


def _compiled(function: Callable[..., Any], nogil: bool) -> Any:
    # numba's cache notices edits to the kernel's own file only. Its name must change with the helpers' files.
    function.__qualname__ += f"_{sum(map(_checksum, _helper_files(function.__globals__))):x}"
    try:
        return numba.njit(function, nogil=nogil, cache=True, **_SETTINGS)
    except RuntimeError:  # neither the install nor the user's cache folder is writable
        return numba.njit(function, nogil=nogil, **_SETTINGS)


def _helper_files(namespace: dict[str, Any]) -> set[str]:
    """The files from which a module imports compiled functions, directly or not."""
    modules = [value.py_func.__globals__ for value in namespace.values() if is_jitted(value)]
    imported = {module["__file__"]: module for module in modules if module is not namespace}
    return set(imported).union(*map(_helper_files, imported.values()))


@cache
def _checksum(file: str) -> int:
    return zlib.crc32(Path(file).read_bytes())


@intrinsic
def pointer(_context: Any, address: Any, dtype: Any) -> Any:
    """The memory at an integer address, to be indexed as items of `dtype`."""
    result = types.CPointer(dtype.instance_type)

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(result))

    return result(types.int64, dtype), emit


@helper
def scramble(bits: np.uint64) -> np.uint64:
    """SplitMix64's finalizer: a one-to-one mixing of 64 bits."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
