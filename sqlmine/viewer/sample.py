"""A sample of a source's rows. Views count them in bins: no row itself goes on the page."""

from typing import NamedTuple

import duckdb
import numpy as np

from sqlmine.data.inputs import Inputs
from sqlmine.errors import SqlmineError, shown
from sqlmine.functions.matching import Match
from sqlmine.functions.scoring import group_columns
from sqlmine.functions.sources import relation, row_of, stored_source
from sqlmine.functions.types import columns_of, merged_wires, wire_type
from sqlmine.model.grouped import GroupedModel
from sqlmine.sql import quoted
from sqlmine.viewer.reading import Reader, Subject

UNREADABLE = "The training source cannot be read from here. Give a source to see its rows counted."

_MOST_ROWS, _MOST_CELLS = 20_000, 4_000_000


class Sample(NamedTuple):
    inputs: Inputs
    actual: np.ndarray  # empty without a target
    origin: str  # for a caption


def sample_of(subject: Subject) -> Sample | None:
    """From the user's source, or else from the model's own, if that can still be read."""
    return subject.reader.remembered("samples", lambda: _samples(subject.reader)).get(subject.group)


def _samples(reader: Reader) -> dict[int, Sample]:
    if reader.source.text is not None:
        return _read(reader, reader.source.text, "the source")
    try:
        [current] = reader.source.connection.execute("SELECT current_database(), current_schema()").fetchall()
        return _read(reader, stored_source(reader.record, reader.version, *current), "the training source")
    except SqlmineError, duckdb.Error:
        return {}


def _read(reader: Reader, source: str, origin: str) -> dict[int, Sample]:
    connection, stored, head = reader.source.connection, reader.stored, reader.subjects[0].model.head
    encodings = [subject.model.encoding for subject in reader.subjects]
    names = [feature.name for encoding in encodings for feature in encoding.features]
    row = row_of([*names, *(reader.groups.types if reader.groups else []), *[head.target] * head.has_target])
    rows = f"(SELECT {row} AS sqlmine_row FROM {relation(source)})"
    if not (types := connection.execute(f"SELECT typeof(sqlmine_row) FROM {rows} LIMIT 1").fetchall()):
        raise SqlmineError(f"the source {shown(source)} has no rows. Check its name and its WHERE clause.")
    columns = columns_of(types[0][0])
    matches = [Match(reader.name, encoding, columns) for encoding in encodings]
    keys = group_columns(stored, reader.name, columns) if isinstance(stored, GroupedModel) else []
    target = columns.require(head.target, "target") if head.has_target else None
    wire = merged_wires(match.wire for match in matches) | dict.fromkeys(keys, "VARCHAR")
    wire |= {target.name: wire_type(target)} if target else {}

    size = min(_MOST_ROWS, _MOST_CELLS // (encodings[0].numbers + len(encodings[0].vocabularies)))
    fields = ", ".join(f"{quoted(name)} := sqlmine_row.{quoted(name)}::{sql_type}" for name, sql_type in wire.items())
    sql = f"SELECT struct_pack({fields}) FROM {rows} USING SAMPLE reservoir({size} ROWS) REPEATABLE (0)"
    batch = connection.sql(sql).to_arrow_table().column(0).combine_chunks()
    routes = {0: np.arange(len(batch))}
    if isinstance(stored, GroupedModel):
        routes = dict(stored.route([batch.field(key) for key in keys]))
    samples = {}
    for subject, match in zip(reader.subjects, matches, strict=True):
        if subject.group in routes:
            own = batch.take(routes[subject.group])
            actual = subject.model.head.actual(own.field(target.name)) if target else np.empty(0)
            words = f"{len(own):,} rows of {origin}" + ", chosen at random" * (len(batch) == size)
            samples[subject.group] = Sample(match.read(own), actual, words)
    return samples
