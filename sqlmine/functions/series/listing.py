"""The SQL of a function whose rows belong to series."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa

from sqlmine.data.executor import Executor
from sqlmine.functions.jobs import Job
from sqlmine.functions.series.reading import Reader
from sqlmine.functions.session import Statement
from sqlmine.functions.sources import relation, value_of
from sqlmine.functions.types import checked_type
from sqlmine.model.groups import Groups
from sqlmine.model.series.grid import Grid
from sqlmine.model.series.reports import Report
from sqlmine.options import Options
from sqlmine.sql import quoted

Fields = dict[str, pa.DataType]
Restore = Callable[[str], str]  # from SQL for a text to SQL for the value in its own type


def doubles(*names: str) -> Fields:
    return dict.fromkeys(names, pa.float64())


def of_model(
    statement: Statement, grid: Grid, fields: Fields, work: Callable[[Executor], Report], reader: Reader | None = None
) -> str:
    def typed(name: str, sql_type: str) -> tuple[str, Restore]:
        return name, lambda text: f"{text}::{checked_type(sql_type)}"

    keys, time = [typed(*column) for column in grid.groups.types.items()], typed(*grid.layout.time[:2])
    return _listing(statement, keys, time, fields, lambda executor: (grid.groups, work(executor)), reader)


def of_source(
    statement: Statement,
    options: Options,
    fields: Fields,
    work: Callable[[Executor], tuple[Groups, Report]],
    reader: Reader,
) -> str:
    """The source's types are not known yet, so they are taken from a subquery that is bound but never run."""

    def typed(name: str) -> tuple[str, Restore]:
        return name, lambda text: f"cast_to_type({text}, (SELECT {value_of(name)} FROM {relation(reader.source)}))"

    return _listing(
        statement, [typed(name) for name in options["per"] or []], typed(options["time"]), fields, work, reader
    )


def _listing(
    statement: Statement,
    keys: list[tuple[str, Restore]],
    time: tuple[str, Restore],
    fields: Fields,
    work: Callable[[Executor], tuple[Groups, Report]],
    reader: Reader | None,
) -> str:
    """The user's columns travel under names of ours, since theirs may be those of the function's other columns."""
    own = {f"key{i}": key for i, key in enumerate(keys)}
    schema = pa.schema(dict.fromkeys(own, pa.string()) | fields)
    own |= {"time": time}
    job = Job(statement, "", schema)

    def rows(executor: Executor) -> pa.Table:
        groups, report = work(executor)
        arrays = [report[name] for name in fields]
        arrays = [pa.array(each, from_pandas=True) if isinstance(each, np.ndarray | list) else each for each in arrays]
        series, texts = pa.array(report["series"]), groups.values(np.arange(len(groups)))
        return pa.table([*(pa.DictionaryArray.from_arrays(series, each) for each in texts), *arrays], schema.names)

    feed = reader.feed(job.executor) if reader else None
    columns = [f"{own[n][1](quoted(n))} AS {quoted(own[n][0])}" if n in own else quoted(n) for n in schema.names]
    return f"SELECT {', '.join(columns)} FROM ({job.sql(statement, partial(rows, job.executor), feed=feed)})"
