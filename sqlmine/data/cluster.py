"""The little that jobs need of a cluster. The host program provides it."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from sqlmine.data.executor import Executor

Remote = Any  # a value on a worker. It lasts while it is referred to, and is made again if its worker dies.


class Cluster(Protocol):
    def check(self) -> None:
        """Raise an error that says why, if it cannot take a job."""

    def send(self, value: Any) -> Remote:
        """A `Gathering` within it arrives as what it gathers."""

    def map(self, work: Callable[..., Any], arguments: Sequence[tuple[Any, ...]]) -> list[Remote]:
        """Start `work(executor, *each)` for each tuple of remotes and small numbers."""

    def results(self, remotes: Sequence[Remote], executor: Executor) -> Iterator[Any]:
        """Their values, in order, which uses them up. The waiting and their tasks stop with the executor's job."""

    @property
    def open_database(self) -> Callable[..., Any]:
        """A function for workers: given a time zone, and whether to add sqlmine, a context with a private `Cursor`."""


class Gathering:
    """Something in parts on the workers, which a task can have whole."""

    remotes: list[Remote]

    @staticmethod
    def gathered(parts: list[Any]) -> Any:
        raise NotImplementedError
