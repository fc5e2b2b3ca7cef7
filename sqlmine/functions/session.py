"""What sqlmine remembers of a database instance, of a connection, and of the statement that it is running."""

import secrets
import threading
from collections.abc import Callable
from typing import Any
from weakref import WeakValueDictionary

from sqlmine.catalog.cache import ModelCache
from sqlmine.catalog.catalog import Catalog
from sqlmine.catalog.cursor import OpenCursor
from sqlmine.catalog.names import Version, pick
from sqlmine.catalog.reclaiming import Reclaimer
from sqlmine.data.cluster import Cluster
from sqlmine.errors import SqlmineError, shown
from sqlmine.model.base import StoredModel

NOT_RUNNING = 2**64 - 1  # the query id while a relation binds, unless a result is still open: then it is that one's

# SQL names these by random numbers, so that one connection cannot guess its way to another's.
SESSIONS: WeakValueDictionary[int, Session] = WeakValueDictionary()
HANDLERS: WeakValueDictionary[int, Handler] = WeakValueDictionary()


def new_token() -> int:
    return secrets.randbits(62)


class Instance:
    """Shared by all connections to one open database."""

    def __init__(self) -> None:
        self.write_lock, self.reclaimer = threading.Lock(), Reclaimer()
        self.models = ModelCache()


class Session:
    """One connection. The host keeps it alive for as long as the connection lives."""

    def __init__(self, instance: Instance, open_cursor: OpenCursor, interrupt: Callable[[], None]) -> None:
        self.token, self.instance, self.interrupt = new_token(), instance, interrupt
        self.open_cursor, self.catalog = open_cursor, Catalog(open_cursor, instance.write_lock, instance.reclaimer)
        self.cluster: Cluster | None = None  # the host program's choice: SQL never names one
        self.statement = self._running = Statement(self, NOT_RUNNING)
        self.failure: str | None = None  # of a handler, while the statement runs
        SESSIONS[self.token] = self

    def enter(self, query_id: int, database: str, schema: str, threads: int) -> None:
        """A connection runs one statement at a time, so a new one frees whatever the last left behind."""
        if query_id != self.statement.query_id:
            self.statement = Statement(self, query_id)
        if query_id == NOT_RUNNING:  # all relations share this id, so any planner may be the first of another
            self.statement.forget()
        elif self._running is not self.statement:  # an earlier result may still be streaming while a relation binds
            self._running, self.failure = self.statement, None
        self.statement.database, self.statement.schema, self.statement.threads = database, schema, threads


class Handler:
    """Python behind a UDF call, which SQL reaches by its token for as long as somebody holds it."""

    def __init__(self, session: int, call: Callable[..., Any], raises: bool) -> None:
        self.token, self.session, self.call, self.raises = new_token(), session, call, raises
        HANDLERS[self.token] = self


class Statement:
    """What planners work with."""

    database: str  # the current one
    schema: str
    threads: int

    def __init__(self, session: Session, query_id: int) -> None:
        self.query_id, self.catalog, self.instance = query_id, session.catalog, session.instance
        self.session_token, self.interrupt = session.token, session.interrupt
        self.fault: tuple[str, ...] = ()  # see `check`
        self._handlers: list[Handler] = []
        self._remembered: dict[object, Any] = {}

    def handle(self, call: Callable[..., Any], raises: bool = False) -> int:
        """A number by which this statement's SQL can reach `call`. Unless it `raises`, the SQL needs `or_fail`."""
        self._handlers.append(handler := Handler(self.session_token, call, raises))
        return handler.token

    def cluster(self) -> Cluster:
        if (cluster := SESSIONS[self.session_token].cluster) is None:
            raise SqlmineError(
                "distributed := true needs a cluster. Give one to sqlmine.connect(..., cluster=client), or on the "
                "command line as --cluster ADDRESS."
            )
        return cluster

    def side_session(self) -> Session:
        """For a cursor on which a job calls sqlmine's own functions."""
        return Session(self.instance, SESSIONS[self.session_token].open_cursor, lambda: None)

    def remembered[Value](self, key: object, make: Callable[[], Value]) -> Value:
        if key not in self._remembered:
            self._remembered[key] = make()
        return self._remembered[key]

    def forget(self) -> None:
        self._remembered.clear()
        self.fault = ()

    def version(self, model: object) -> Version:
        """Looked up once, so that a retraining elsewhere cannot put two versions into one statement."""
        versions, number = self.remembered(("text", repr(model)), lambda: self.catalog.find(model))
        return pick(self.remembered((versions[0].database, versions[0].name), lambda: versions), number)

    def stored(self, model: object) -> StoredModel:
        version = self.version(model)
        return self.remembered(version, lambda: self.instance.models.get(self.catalog, version))

    def members[Kind: StoredModel](self, model: object, kind: type[Kind]) -> list[Kind]:
        """The model, or with `per` each group's, if it is of the kind that the function works on."""
        members: list[Any] = self.stored(model).each_member
        if isinstance(members[0], kind):
            return members
        raise self.refusal(model, members[0].advice)

    def refusal(self, model: object, advice: str) -> SqlmineError:
        version = self.version(model)
        return SqlmineError(
            f"this function does not apply to {shown(version)}, a model from train_{version.algorithm}. {advice}"
        )

    def model[Kind: StoredModel](self, model: object, kind: type[Kind]) -> Kind:
        """For a function that cannot tell groups apart."""
        members = self.members(model, kind)
        if self.version(model).members:
            raise SqlmineError(f"this function does not apply to {shown(model)}, which was trained with per.")
        return members[0]


def check(statement: Statement) -> str:
    """Planner: raises the fault of a planner that had to answer with a type, and so could not raise it."""
    if statement.fault:
        raise SqlmineError(*statement.fault)
    return "SELECT 1"
