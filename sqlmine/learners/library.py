"""What a learner needs when scikit-learn or BLAS does its fitting."""

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache
from importlib import import_module

from threadpoolctl import ThreadpoolController

from sqlmine.data.dataset import Dataset


class _ProcessWide:
    """A change to a setting of the whole process. Fits that overlap share it, and the last to end undoes it."""

    def __init__(self, change: Callable[[], AbstractContextManager]) -> None:
        self._change, self._lock, self._undo, self._callers = change, threading.Lock(), ExitStack(), 0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._callers:
                self._undo.enter_context(self._change())
            self._callers += 1
        try:
            yield
        finally:
            with self._lock:
                self._callers -= 1
                if not self._callers:
                    self._undo.close()


@cache
def _thread_pools() -> ThreadpoolController:
    import_module("scipy.linalg")  # its BLAS is not NumPy's, and only a loaded one is found
    return ThreadpoolController()


quiet = _ProcessWide(lambda: warnings.catch_warnings(action="ignore"))
# For a fit that divides its work through the executor. BLAS's own threads ignore DuckDB's setting, and wait for each
# other by spinning, which on a busy machine makes small products a hundred times slower.
one_blas_thread = _ProcessWide(lambda: _thread_pools().limit(limits=1, user_api="blas"))


def seed_of(data: Dataset) -> int:
    """A `random_state` has 32 bits."""
    return data.seed % 2**32
