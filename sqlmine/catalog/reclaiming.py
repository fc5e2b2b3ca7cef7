"""Gets back the room of dropped models.

DuckDB frees deleted rows only at a checkpoint that no older transaction can see past. A database in memory never
checkpoints by itself, and a file does so at a commit, when the statement that waits for ours is such a transaction.
"""

from collections import Counter
from contextlib import suppress

from sqlmine.catalog.cursor import OpenCursor, QueryError
from sqlmine.catalog.names import Version
from sqlmine.catalog.transactions import reading
from sqlmine.forms.stored import Tables
from sqlmine.sql import quoted

WORTH_A_CHECKPOINT = 1 << 23  # bytes


class Reclaimer:
    """It knows the sizes of the versions that this process saved. Others are freed when the database closes."""

    def __init__(self) -> None:
        self._sizes: dict[str, int] = {}
        self._dead = Counter[str]()  # bytes, by database

    def saved(self, model_id: str, tables: Tables) -> None:
        self._sizes[model_id] = sum(table.nbytes + 16 * len(table) for table in tables.values())  # with the ids

    def dropped(self, versions: list[Version]) -> None:
        for version in versions:
            self._dead[version.database] += self._sizes.pop(version.id, 0)

    def reclaim(self, open_cursor: OpenCursor, database: str) -> None:
        """Before a change. It fails at once if anybody is writing, and is then tried before the next."""
        if self._dead[database] >= WORTH_A_CHECKPOINT:
            with suppress(QueryError), reading(open_cursor) as transaction:
                transaction.run(f"CHECKPOINT {quoted(database)}")
                del self._dead[database]
