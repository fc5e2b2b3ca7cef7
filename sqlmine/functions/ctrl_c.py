"""Makes Ctrl-C reach a statement that is waiting for a job.

DuckDB's client reacts to the signal by waiting for the running task to end, and that task is the wait itself.
"""

import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from types import FrameType
from typing import Any


class CtrlC:
    """Interrupts the connection before the program's own handler runs, from now until `release`."""

    _previous: Any

    def __init__(self, interrupt: Callable[[], None]) -> None:
        self._interrupt: Callable[[], None] | None = interrupt
        previous: Any = signal.getsignal(signal.SIGINT)
        while isinstance(previous, CtrlC) and previous._interrupt is None:
            previous = previous._previous
        self._previous = previous
        if callable(previous) and _on_main_thread():
            signal.signal(signal.SIGINT, self)

    def __call__(self, number: int, frame: FrameType | None) -> None:
        if self._interrupt:
            with suppress(Exception):  # the connection may be closed by now
                self._interrupt()
        self.release()
        self._previous(number, frame)

    def release(self) -> None:
        """Only the main thread may change the handler. From another, this one stays and just passes the signal on."""
        self._interrupt = None
        previous = self._previous
        if _on_main_thread() and signal.getsignal(signal.SIGINT) is self:
            signal.signal(signal.SIGINT, previous)


def _on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()
