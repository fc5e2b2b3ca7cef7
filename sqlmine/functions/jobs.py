"""Table functions as jobs: feed a source to Python, wait for the work on another thread, and select its result."""

import json
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import pyarrow as pa

from sqlmine.catalog.settings import allowance
from sqlmine.data.columns import BLANKS, Columns
from sqlmine.data.executor import Executor
from sqlmine.data.spill import Spill
from sqlmine.errors import SqlmineError
from sqlmine.functions.heartbeat import Heartbeat
from sqlmine.functions.ordering import Ordering
from sqlmine.functions.phrases import cast_by, or_fail
from sqlmine.functions.results import Result
from sqlmine.functions.session import HANDLERS, Statement
from sqlmine.functions.sources import key_columns, key_names, relation, row_of
from sqlmine.functions.types import columns_of
from sqlmine.sql import literal

_TICK = 0.05  # seconds. A UDF that blocks cannot be interrupted, so the statement waits in short calls.
_WAITING = -1.0

Bind = Callable[[Columns, Columns], dict[str, str]]  # given the columns read and all the source's: the types to send


@dataclass(frozen=True)
class Feed:
    """How a source's rows reach a job."""

    source: object
    row: str  # the struct of columns to read, from sources.row_of
    bind: Bind
    take: Callable[..., None]  # given a batch's first row number, from 0, and the batch
    ordered: bool = True  # if not, several threads feed at once and every row number is 0
    group: str = ""  # an expression. If given, each of its values is sent once, as {is_null, members: list(row)}.
    per: tuple[str, ...] = ()  # columns that `take` also gets, as text. A `group`'s parts then share a `number`.
    facts: tuple[str, ...] = ()  # expressions that `take` gets last, as text


class _Reading:
    """Sees to it that a source is fed once. Rows from a second reading would count as more of the first."""

    def __init__(self) -> None:
        self._rows, self._ended, self._lock = 0, False, threading.Lock()

    def add(self, rows: int) -> None:
        with self._lock:
            self._require(not self._ended)
            self._rows += rows

    def end(self, rows: int) -> None:
        with self._lock:
            self._require(rows == self._rows)
            self._ended = True

    @staticmethod
    def _require(once: bool) -> None:
        if not once:
            raise SqlmineError(
                "this call would read its source more than once, as it does in a correlated subquery or in a relation "
                "that is used twice. Put the call in a MATERIALIZED CTE, or use the relation's materialize()."
            )


class Job:
    """Planning a job changes nothing: EXPLAIN plans too. It starts when its SQL runs."""

    def __init__(
        self,
        statement: Statement,
        title: str,
        schema: pa.Schema,
        types: dict[str, str] | None = None,
        distributed: bool | None = False,
    ) -> None:
        self._heartbeat = Heartbeat(title, statement.interrupt)
        spill, cluster = Spill(partial(allowance, statement.catalog)), statement.cluster() if distributed else None
        self.executor = Executor(statement.threads, self._heartbeat, spill, cluster)
        self._result = Result(schema, types or {})
        self._thread: threading.Thread | None = None
        self._outcome: list[Any] = []
        self._done = threading.Event()
        self._turn = threading.Lock()  # DuckDB copies the plan of a relation that is used twice, and each copy ticks
        weakref.finalize(self, self._heartbeat.stop)

    def sql(
        self,
        statement: Statement,
        work: Callable[[], Any],
        finish: Callable[[Any], pa.Table] = pa.table,
        feed: Feed | None = None,
    ) -> str:
        """`work` runs on its own thread. `finish` runs inside the statement, so it never runs after a cancellation."""
        self._work, self._finish = partial(_on_cluster, self.executor, work), finish
        self._reading = _Reading()
        tick = f"coalesce(sqlmine_step({statement.handle(self._tick)}, sqlmine_rows), sqlmine_fail())"
        counting = "SELECT sqlmine_rows::BIGINT AS sqlmine_rows FROM sqlmine_wait WHERE sqlmine_rows >= 0"
        # pragma_version() reports no progress, which keeps DuckDB's own bar from standing at 99% beside ours.
        return f"""
            WITH RECURSIVE sqlmine_wait(sqlmine_rows) AS (
                SELECT {tick} FROM ({_feeding(statement, feed, self._reading)}), pragma_version()
                UNION ALL
                SELECT {tick} FROM sqlmine_wait WHERE sqlmine_rows < 0)
            {self._result.sql(statement, counting)}"""

    def _tick(self, asking: pa.Array) -> pa.Array:
        """The first brings the number of rows fed. In a correlated subquery every outer row asks."""
        for rows in set(asking.to_pylist()) - {_WAITING}:
            self._reading.end(rows)
        with self._turn:
            return pa.repeat(self._advance(), len(asking))

    def _advance(self) -> float:
        """The number of result rows, or -1 while there is no result."""
        self._heartbeat.beat()
        if self._thread is None:
            self._thread = threading.Thread(
                target=_run, args=(self._work, self._outcome, self._done), name="sqlmine", daemon=True
            )
            self._thread.start()
            del self._work  # it may hold all the rows
        if not self._done.is_set():
            try:
                self._done.wait(_TICK)
            except KeyboardInterrupt:  # DuckDB may run this on the main thread
                self._heartbeat.stop()
                raise SqlmineError("the statement was interrupted.") from None
            return _WAITING  # even if it has just ended: DuckDB must get to notice an interrupt before `finish`
        self._heartbeat.stop()
        self.executor.close()
        if self._outcome:
            outcome, finish = self._outcome.pop(), self._finish
            del self._finish
            if isinstance(outcome, BaseException):
                raise outcome
            self._result.fill(finish(outcome))
        return float(len(self._result))


def answer(
    statement: Statement, schema: pa.Schema, rows: Callable[[], pa.Table], types: dict[str, str] | None = None
) -> str:
    """The SQL of a function that reads no source and is soon done."""
    return Job(statement, "", schema, types).sql(statement, lambda: None, lambda _: rows())


def _on_cluster(executor: Executor, work: Callable[[], Any]) -> Any:
    """If there is one. It is checked here since planning must not wait for a network."""
    if executor.cluster:
        executor.cluster.check()
    return work()


def _run(work: Callable[[], Any], outcome: list[Any], done: threading.Event) -> None:
    try:
        outcome.append(work())
    except SqlmineError as error:
        outcome.append(SqlmineError(*error.args))  # without the traceback, whose frames hold the rows
    except MemoryError:
        outcome.append(SqlmineError("the rows do not fit in memory. Use fewer rows or columns."))
    except BaseException as error:
        outcome.append(error)
    done.set()


def _feeding(statement: Statement, feed: Feed | None, reading: _Reading) -> str:
    if feed is None:
        return "SELECT 0 AS sqlmine_rows"

    pass_on = Ordering(feed.take).take if feed.ordered else feed.take

    def take(numbers: pa.Array, batch: pa.StructArray, *keys: pa.Array) -> pa.Array:
        reading.add(len(batch))
        pass_on(numbers[0].as_py() - 1, batch, *keys)
        return _zeros(len(batch))

    rows = wired(statement, feed.bind, "sqlmine_row")
    position = "row_number() OVER ()" if feed.ordered else "1"
    keys = key_names(feed.per)
    read = f"""
        SELECT {feed.row} AS sqlmine_row, {row_of()} AS sqlmine_whole, {position} AS sqlmine_position,
               {feed.group or "NULL"} AS sqlmine_group{key_columns(feed.per)}
        FROM {relation(feed.source)}"""
    if feed.group:
        number = ", number: dense_rank() OVER (ORDER BY sqlmine_group ASC NULLS LAST)" if feed.per else ""
        read = f"""
            SELECT {{is_null: sqlmine_group IS NULL, members: list(sqlmine_row){number}}} AS sqlmine_row,
                   any_value(sqlmine_whole) AS sqlmine_whole, 1 AS sqlmine_position{keys}
            FROM (SELECT * REPLACE ({as_id("sqlmine_group")} AS sqlmine_group) FROM ({read}))
            GROUP BY sqlmine_group{keys}"""
    facts = "".join(f", {fact}::VARCHAR" for fact in feed.facts)
    taken = or_fail(f"sqlmine_step({statement.handle(take)}, sqlmine_position, {rows}{keys}{facts})")
    return f"SELECT count({taken}) AS sqlmine_rows FROM ({read})"


@lru_cache(maxsize=4)
def _zeros(count: int) -> pa.Array:
    return pa.repeat(0.0, count)


def as_id(column: str) -> str:
    """Text loses its padding, and is NULL if blank. It keeps its letter case, which tells many generated ids apart."""
    trimmed = f"nullif(trim({column}::VARCHAR, {literal(BLANKS)}), '')"
    typed = f"cast_to_type({{id: {trimmed}}}, {{id: {column}}}).id"  # a bare column of NULLs has no type to cast to
    return f"CASE WHEN typeof({column}) = 'VARCHAR' THEN {typed} ELSE {column} END"


def wired(statement: Statement, bind: Bind, row: str) -> str:
    """A struct, cast to the types that `bind` chooses. The source's columns must be in reach as sqlmine_whole."""
    arguments = f"{{bind: {statement.handle(bind)}, read: typeof({row}), whole: typeof(sqlmine_whole)}}"
    return cast_by("jobs.wire", arguments, row)


def wire(_: Statement, bind: int, read: str, whole: str) -> str:
    """Planner: the struct type in which a job's source is sent."""
    return json.dumps(HANDLERS[bind].call(columns_of(read), columns_of(whole)))
