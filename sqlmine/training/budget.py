"""Work that must end on time."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from contextlib import closing, contextmanager

from sqlmine.data.executor import Executor

_POLL = 0.05
_LONGEST_STEP = 0.5  # learners check more often than this, unless kernels are compiling


class OutOfTimeError(Exception):
    """Not the user's fault, so no SqlmineError."""


class _Allowance:
    """Stops work that has had its seconds. Compiling is paid for once, so it is not held against the work."""

    def __init__(self, check: Callable[[], None], seconds: float) -> None:
        self._check, self._left, self._last = check, seconds, time.monotonic()

    def check(self) -> None:
        self._check()
        last, self._last = self._last, time.monotonic()
        self._left -= min(self._last - last, _LONGEST_STEP)
        if self._left < 0:
            raise OutOfTimeError

    def report(self, share: float, status: str) -> None:
        self.check()


@contextmanager
def allowing(seconds: float, executor: Executor) -> Iterator[Executor]:
    with closing(
        Executor(executor.threads, _Allowance(executor.check, seconds), executor.spill, executor.cluster)
    ) as limited:
        yield limited


def run_until(work: Callable[[Executor], None], enough: Callable[[], bool], executor: Executor) -> bool:
    """Whether the work ended by itself. If not it is left behind to stop with the job: a compiler cannot be hurried."""
    with closing(executor.inner(1)) as runner:
        inner = executor.inner(executor.threads)
        inner.cluster = executor.cluster
        running = runner.submit(work, inner)
        running.add_done_callback(lambda _: inner.close())
        while not wait([running], _POLL).done:
            if enough():
                return False
        running.result()
        return True
