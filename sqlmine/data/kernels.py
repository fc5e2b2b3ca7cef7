"""The decorators behind every compiled function, and the few machine operations that numba lacks."""

import sys
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic, is_jitted

from sqlmine.data.linking import LinkingCompiler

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
    return numba.njit(function, no_cpython_wrapper=True, pipeline_class=LinkingCompiler, **_SETTINGS)


def _compiled(function: Callable[..., Any], nogil: bool) -> Any:
    # numba's cache notices edits to the kernel's own file only, so its name must change with all else that goes in.
    function.__qualname__ += f"_{sum(_ingredients(function.__globals__)):x}"
    try:
        return numba.njit(function, nogil=nogil, cache=True, **_SETTINGS)
    except RuntimeError:  # neither the install nor the user's cache folder is writable
        return numba.njit(function, nogil=nogil, **_SETTINGS)


def _ingredients(namespace: dict[str, Any]) -> set[int]:
    """Checksums of a module's numbers and named tuples, and of the compiled code that it imports, directly or not."""
    found = set()
    for name, value in namespace.items():
        if isinstance(value, int | float) or (isinstance(value, type) and hasattr(value, "_fields")):
            found.add(zlib.crc32(f"{name} {getattr(value, '_fields', value)}".encode()))
        elif (module := _code_source(value)) and module != namespace["__name__"]:
            found |= _ingredients_of(module)
    return found


def _code_source(value: Any) -> str | None:
    """The module of a kernel, a helper, an intrinsic or a writer of instructions; or one of ours that is used whole."""
    if isinstance(value, ModuleType):
        return value.__name__ if value.__name__.startswith("sqlmine.") else None
    module = getattr(value, "__module__", None)
    compiled = is_jitted(value) or isinstance(value, type(pointer)) or module == "sqlmine.data.instructions"
    return module if compiled else None


@cache
def _ingredients_of(module: str) -> set[int]:
    namespace = vars(sys.modules[module])
    return _ingredients(namespace) | {zlib.crc32(Path(namespace["__file__"]).read_bytes())}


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
