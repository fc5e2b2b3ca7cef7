"""Ties a job's thread to the statement that waits for it."""

import sys
import time
from collections.abc import Callable

from tqdm import tqdm

from sqlmine.errors import SqlmineError
from sqlmine.functions.ctrl_c import CtrlC

_SILENCE = 0.25  # seconds without a beat, after which work pauses
_POLLS, _POLL = 40, 0.05  # a pause is counted in polls, so a suspended or starved process does not lose its job
_BAR_DELAY = 1.5


class Heartbeat:
    """DuckDB never tells a UDF that its statement was cancelled. Its ticks just stop, and so does the job."""

    def __init__(self, title: str, interrupt: Callable[[], None]) -> None:
        self.stopped, self._ctrl_c = False, CtrlC(interrupt)
        self._title, self._last = title, time.monotonic()
        self._bar: tqdm | None = None

    def beat(self) -> None:
        self._last = time.monotonic()

    def check(self) -> None:
        polls = 0
        while not self.stopped and time.monotonic() - self._last > _SILENCE:
            self._hide_bar()
            time.sleep(_POLL)
            self.stopped |= (polls := polls + 1) > _POLLS
        if self.stopped:
            raise SqlmineError("the statement was cancelled.")

    def report(self, share: float, status: str) -> None:
        self.check()
        if self._bar is None:
            watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
            layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}{postfix}"
            self._bar = tqdm(
                desc=self._title,
                total=1.0,
                delay=_BAR_DELAY,
                leave=False,
                disable=not watched,
                bar_format=layout,
                miniters=0,
            )
        self._bar.set_postfix_str(status, refresh=False)
        self._bar.update(min(share, 1.0) - self._bar.n)

    def stop(self) -> None:
        self.stopped = True
        self._ctrl_c.release()
        self._hide_bar()

    def _hide_bar(self) -> None:
        bar, self._bar = self._bar, None
        if bar is not None:
            bar.close()
