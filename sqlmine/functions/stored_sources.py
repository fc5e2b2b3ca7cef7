"""Says whose source it is that cannot be read. DuckDB's own error would name a table that the statement does not."""

import re
from typing import Self

from sqlmine.errors import SqlmineError, shown
from sqlmine.functions.registry import FUNCTIONS
from sqlmine.functions.session import NOT_RUNNING, Statement
from sqlmine.sql import literal

_MAY_BE_A_PIPE = re.compile(r"/dev/|read_(csv|\w*json)", re.I)  # which binding would use up


class StoredSource(str):
    owner = ""  # as a message calls it

    def of(self, owner: str) -> Self:
        self.owner = owner
        return self


def tried_first(source: object, rows: str, file: str | None) -> str:
    """`rows` is the SQL that reads the source. Of a `file`, only the name is looked up."""
    if not isinstance(source, StoredSource) or (not file and _MAY_BE_A_PIPE.search(source)):
        return rows
    trial = f"DESCRIBE FROM {f'parquet_file_metadata({literal(file)})' if file else rows}"
    # Unlike a cursor, json_serialize_plan binds on the caller's connection, so it sees temp tables and data frames.
    return f"""query(sqlmine_sql('stored_sources.readable', {{
        rows: {literal(rows)}, source: {literal(source)}, owner: {literal(source.owner)},
        trial: json_serialize_plan({literal(trial)}),
        caller: CASE WHEN current_query_id() <> {NOT_RUNNING} THEN current_query() END}}))"""


def readable(_: Statement, rows: str, source: str, owner: str, trial: dict[str, str], caller: str | None) -> str:
    """Planner. The trial sees no CTE, so it counts only where the caller's text has none, and holds the call itself."""
    text = (caller or "").lower()
    is_lost, calls = trial.get("error_type") in ("catalog", "binder", "io"), re.findall(r"\b(\w++)\s*\(", text)
    if is_lost and not re.search(r"\bwith\b", text) and any(each.name in calls for each in FUNCTIONS):
        cause = trial["error_message"].splitlines()[0]
        raise SqlmineError(
            f"{owner} was made from {shown(source)}, which can no longer be read ({cause}). "
            "Bring it back, or give another source."
        )
    return f"FROM {rows}"
