"""Where one job's work runs."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol

from sqlmine.data.cluster import Cluster
from sqlmine.data.spill import Spill


class Watcher(Protocol):
    """Whoever waits for the job."""

    def check(self) -> None:
        """Raise if the job is no longer wanted."""

    def report(self, share: float, status: str) -> None:
        """Say how much is done."""


class _Quiet:
    def __init__(self, check: Callable[[], None]) -> None:
        self._check = check

    def check(self) -> None:
        self._check()

    def report(self, share: float, status: str) -> None:
        self._check()


class Executor:
    """A thread pool that returns results in the order of their items, so its size never changes an answer."""

    def __init__(
        self, threads: int, watcher: Watcher, spill: Spill | None = None, cluster: Cluster | None = None
    ) -> None:
        self.threads, self.spill, self.cluster = threads, spill or Spill(), cluster
        self.check = watcher.check
        self.report = watcher.report
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="sqlmine")

    def inner(self, threads: int) -> Executor:
        """A pool of its own for one item of a `map`. It stops with the job, reports no progress and has no cluster."""
        return Executor(threads, _Quiet(self.check), self.spill)

    def submit[Item, Result](self, work: Callable[[Item], Result], item: Item) -> Future[Result]:
        return self._pool.submit(work, item)

    def map[Item, Result](self, work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """`work` must not call `map` itself: it would wait for the thread that it is using."""
        items = list(items)
        return list(self.each(work, items, ahead=len(items)))

    def each[Item, Result](self, work: Callable[[Item], Result], items: list[Item], ahead: int = 0) -> Iterator[Result]:
        """Like `map`, but the threads run only so far ahead of whoever takes the results."""

        def checked(item: Item) -> Result:
            self.check()
            return work(item)

        if min(self.threads, len(items)) < 2:
            yield from map(checked, items)
        else:
            yield from self._pool.map(checked, items, buffersize=ahead or 4 * self.threads)

    def __enter__(self) -> Executor:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
