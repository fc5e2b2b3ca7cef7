"""What a learner needs when scikit-learn does its fitting."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from sqlmine.data.dataset import Dataset

_lock, _silence, _callers = threading.Lock(), ExitStack(), list[None]()


@contextmanager
def quiet() -> Iterator[None]:
    """No warning leaks out. The filters belong to the whole process, so fits that overlap must share one change."""
    with _lock:
        if not _callers:
            _silence.enter_context(warnings.catch_warnings(action="ignore"))
        _callers.append(None)
    try:
        yield
    finally:
        with _lock:
            _callers.pop()
            if not _callers:
                _silence.close()


def seed_of(data: Dataset) -> int:
    """A `random_state` has 32 bits."""
    return data.seed % 2**32
