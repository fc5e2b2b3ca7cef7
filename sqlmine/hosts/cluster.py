"""A Dask cluster as the place where distributed jobs run.

Everything is a task, and nothing is scattered. So the scheduler knows how each value was made, and makes it again if
its worker dies.
"""

import io
import pickle
import warnings
import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

from sqlmine.data.cluster import Gathering, Remote
from sqlmine.data.executor import Executor
from sqlmine.errors import ResourceError, SqlmineError, installing, shown
from sqlmine.hosts.private import private_database

try:
    import cloudpickle
    from distributed import Client, KilledWorker, wait
    from distributed.client import ClosedClientError
    from distributed.worker import get_worker
except ImportError:
    raise SqlmineError(f"a cluster needs Dask. {installing('dask')}") from None

_POLL = 0.1  # seconds
_AT_ONCE = 16  # results that are fetched together


class DaskCluster:
    """`given` is a Client, or what a Client takes: a scheduler's address or a cluster. It connects on first use."""

    open_database = staticmethod(private_database)

    def __init__(self, given: Any) -> None:
        self._given = given

    def check(self) -> None:
        with _cluster_errors():
            if self._client.status != "running":
                if self._client is self._given:
                    raise ClosedClientError
                del self._client  # its scheduler may be back
            if not self._client.nthreads():
                raise SqlmineError("the cluster has no workers. Start some, or leave out distributed := true.")
            found = self._client.run(_checksum, on_error="return")
        if others := [
            address for address, theirs in found.items() if not (theirs == _checksum() or isinstance(theirs, OSError))
        ]:
            raise SqlmineError(f"the worker {shown(others[0])} lacks this version of sqlmine. Install it there.")

    def send(self, value: Any) -> Remote:
        packer = _Packer(packed := io.BytesIO(), pickle.HIGHEST_PROTOCOL)
        packer.dump(value)
        with _cluster_errors(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(_unpack, packed.getvalue(), *packer.parts, pure=False)

    def map(self, work: Callable[..., Any], arguments: Sequence[tuple[Any, ...]]) -> list[Remote]:
        if not arguments:
            return []
        with _cluster_errors():
            return self._client.map(_run, [self.send(work)] * len(arguments), list(map(list, arguments)), pure=False)

    def results(self, remotes: Sequence[Remote], executor: Executor) -> Iterator[Any]:
        try:
            for at in range(0, len(remotes), _AT_ONCE):
                batch = remotes[at : at + _AT_ONCE]
                with _cluster_errors():
                    while not all(remote.done() for remote in batch):
                        executor.check()
                        with suppress(TimeoutError), self._client.as_current():
                            wait(batch, _POLL)
                    held = self._client.gather(batch)
                _release(batch)
                yield from (each.value for each in held)
        finally:
            _release(remotes)

    @cached_property
    def _client(self) -> Any:
        if isinstance(self._given, Client):
            return self._given
        try:
            return Client(self._given, set_as_default=False)
        except (TypeError, ValueError) as error:
            raise SqlmineError(
                f"the cluster cannot be {shown(self._given)}: {error}. Give a Dask client, or tcp://HOST:PORT."
            ) from None


def _release(remotes: Sequence[Remote]) -> None:
    """Stops their tasks and frees their values now: Dask's waits leave cycles that keep them until a collection."""
    for remote in remotes:
        remote.release()


@cache
def _checksum() -> int:
    """Of the package's code, which tasks refer to by name."""
    return sum(zlib.crc32(file.read_bytes()) for file in Path(__file__).parents[1].rglob("*.py"))


@contextmanager
def _cluster_errors() -> Iterator[None]:
    try:
        yield
    except (OSError, CancelledError) as error:
        raise ResourceError(f"the cluster cannot be reached: {error}") from None
    except KilledWorker:
        raise ResourceError("one task has killed several workers, which may have too little memory.") from None
    except ClosedClientError:
        raise ResourceError(
            "the cluster's client is closed, or has lost its scheduler. Register the connection with an open one."
        ) from None


class _Held:
    """Tells Dask a value's size, by which it places tasks and spills."""

    def __init__(self, value: Any) -> None:
        self.value, buffers = value, list[pickle.PickleBuffer]()
        self._size = len(cloudpickle.dumps(value, 5, buffer_callback=buffers.append))
        self._size += sum(memoryview(buffer).nbytes for buffer in buffers)

    def __sizeof__(self) -> int:
        return self._size


class _Packer(cloudpickle.Pickler):
    """Leaves out what is on the workers already. Its parts become the task's arguments."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.parts: list[list[Remote]] = []

    def persistent_id(self, value: Any) -> Any:
        if not isinstance(value, Gathering):
            return None
        self.parts.append(value.remotes)
        return value.gathered, len(self.parts) - 1


class _Unpacker(pickle.Unpickler):
    parts: Sequence[list[_Held]]

    def persistent_load(self, found: Any) -> Any:
        gathered, index = found
        return gathered([part.value for part in self.parts[index]])


class _Task:
    """Watches the task that this worker's thread is running."""

    def __init__(self) -> None:
        worker = get_worker()
        self._state = partial(worker.state.tasks.get, worker.get_current_task())

    def check(self) -> None:
        if getattr(self._state(), "state", None) == "cancelled":
            raise SqlmineError("the statement was cancelled.")

    def report(self, share: float, status: str) -> None:
        self.check()


def _unpack(packed: bytes, *parts: list[_Held]) -> _Held:
    unpacker = _Unpacker(io.BytesIO(packed))
    unpacker.parts = parts
    return _Held(unpacker.load())


def _run(work: _Held, arguments: list[Any]) -> _Held:
    with Executor(1, _Task()) as executor:
        return _Held(work.value(executor, *(each.value if isinstance(each, _Held) else each for each in arguments)))
