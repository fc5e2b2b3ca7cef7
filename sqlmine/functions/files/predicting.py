"""predict_files: the prediction join of each shard, copied to a file by whoever reads the shard."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa

from sqlmine.catalog.cursor import NEW_ROWS, Cursor
from sqlmine.data.columns import Columns
from sqlmine.data.executor import Executor
from sqlmine.errors import SqlmineError, shown
from sqlmine.functions.files.staging import Staging
from sqlmine.functions.jobs import Job
from sqlmine.functions.macros import macro_definitions
from sqlmine.functions.scalars import MATCHING
from sqlmine.functions.scoring import predict
from sqlmine.functions.session import Handler, Statement
from sqlmine.functions.shards import Listing, Shard, file_literal, shard_rows
from sqlmine.functions.sources import is_parquet
from sqlmine.options import checked, sql_text
from sqlmine.sql import literal, quoted
from sqlmine.training.options import DISTRIBUTED

_RESULT = pa.schema({"destination": pa.string(), "files": pa.int64(), "rows": pa.int64()})
_ROW_GROUP = 122_880


class _Scoring(NamedTuple):
    model: str
    options: str  # predict's, as SQL
    columns: Columns
    shards: list[Shard]
    parts: list[str]

    def write(self, cursor: Cursor, index: int, executor: Executor) -> None:
        shard = self.shards[index]
        source = shard.sql(self.columns)
        if executor.threads == 1:  # DuckDB then copies a union's branches out of order, unless a window lines them up
            source = f"FROM ({source}) QUALIFY row_number() OVER () > 0"
        joined = f"predict({literal(self.model)}, {literal(source)}{self.options})"
        with shard.errors():
            rows = _copy(cursor, joined, self.parts[index], executor)
            shard.require(cursor, rows)


def predict_files(statement: Statement, model: object, source: object, destination: object, **given: Any) -> str:
    """Planner."""
    if not is_parquet(source):
        raise SqlmineError(f"source cannot be {sql_text(source)}. Give a path or a glob that ends in .parquet.")
    predict(statement, model, source, **given)  # refuses a model that scores no rows
    version, listing, staging = statement.version(model), Listing(str(source)), Staging(destination)
    name = f"{version.database}.{version}"
    options = "".join(f", {quoted(o)} := {_value_sql(value)}" for o, value in checked(MATCHING, given).items())
    job = Job(statement, f"Scoring {source}", _RESULT, distributed=checked([DISTRIBUTED], given).get("distributed"))
    executor, session = job.executor, statement.side_session()

    @contextmanager
    def side_cursor() -> Iterator[Cursor]:
        with closing(session.open_cursor()) as cursor:
            if cursor.run("SELECT current_setting('TimeZone')") != [(listing.zone,)]:  # settings may be locked
                cursor.run(f"SET SESSION TimeZone = {literal(listing.zone)}")
            cursor.run(macro_definitions(str(session.token)))
            yield cursor

    def write_parts(cursor: Cursor) -> list[str]:
        if not listing.rows:
            raise SqlmineError(f"the source {shown(source)} has no rows.")
        staging.open(cursor)
        alone = staging.is_file and not executor.cluster
        shards = listing.shards(listing.rows if alone else shard_rows(listing.rows, len(listing.columns), _ROW_GROUP))
        scoring = _Scoring(name, options, listing.columns, shards, list(map(staging.part, range(len(shards)))))
        if cluster := executor.cluster:
            exported = cursor.read(f"FROM export_model({literal(name)})")
            work = partial(
                _on_worker,
                partial(cluster.open_database, listing.zone, True),
                exported,
                scoring._replace(model=version.name),
            )
            written = cluster.results(cluster.map(work, [(index,) for index in range(len(shards))]), executor)
        else:
            written = (scoring.write(cursor, index, executor) for index in range(len(shards)))
        for done, _ in enumerate(written, 1):
            executor.report(done / len(shards), f"{done:,} of {len(shards):,} files")
        if not staging.is_file or len(shards) == 1:
            return scoring.parts
        parts = ", ".join(map(file_literal, scoring.parts))
        with shards[0].errors():
            joined = f"read_parquet([{parts}], hive_partitioning = false)"
            _copy(cursor, joined, whole := staging.part(len(shards)), executor)
        return [whole]

    def work() -> list[str]:
        try:
            with side_cursor() as cursor:
                return write_parts(cursor)
        except BaseException:
            staging.discard()
            raise

    def finish(parts: list[str]) -> pa.Table:
        staging.publish(parts)
        return pa.table([[str(staging.destination)], [len(parts)], [listing.rows]], schema=_RESULT)

    return job.sql(statement, work, finish, listing.feed("{none: NULL::BOOLEAN}", lambda *_: {"none": "BOOLEAN"}))


def _value_sql(value: bool | list[str]) -> str:
    return str(value) if isinstance(value, bool) else f"[{', '.join(map(literal, value))}]"


def _copy(cursor: Cursor, table: str, path: str, executor: Executor) -> int:
    """Returns the number of rows. The condition lets the COPY stop with the job."""
    wanted = Handler(0, partial(_wanted, executor), raises=True)
    rows = f"FROM {table} WHERE sqlmine_step({wanted.token}, 0) = 0"
    return cursor.run(f"COPY ({rows}) TO {literal(path)} (FORMAT parquet)")[0][0]


def _wanted(executor: Executor, zeros: pa.Array) -> pa.Array:
    executor.check()
    return zeros.cast(pa.float64())


def _on_worker(
    open_database: Callable[[], Any], model: pa.Table, scoring: _Scoring, executor: Executor, index: int
) -> None:
    with scoring.shards[index].errors(), open_database() as cursor:
        cursor.insert(f"CREATE TABLE exported AS FROM {NEW_ROWS}", model)
        cursor.run(f"CALL import_model({literal(scoring.model)}, 'exported')")
        scoring.write(cursor, index, executor)
