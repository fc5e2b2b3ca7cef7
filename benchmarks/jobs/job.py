"""One line of the survey."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from jobs.tables import SHAPES, make_cases

NUMERIC = ("narrow", "wide")


@dataclass(frozen=True)
class Job:
    name: str
    sql: str  # $m is its model, or the first that it needs, and $other the last; `Table.words` has the rest
    library: str | None = None  # None if no installed library does the job
    peer: Callable | None = None  # takes the table, and the peer's models of `needs`
    needs: Sequence[Job] = ()  # trainings
    quality: Callable | None = None  # takes the table, the job and the peer's result; gives our figure and the peer's
    bounded: bool = False  # its heavy part works on a bounded number of rows, so its time need not grow with the table
    family: Callable = make_cases  # makes its tables
    shapes: Sequence[str] = tuple(SHAPES)
    peer_shapes: Sequence[str] = tuple(SHAPES)

    @property
    def model(self):
        return re.sub(r"\W+", "_", self.name)

    @property
    def trains(self):
        return self.name.startswith(("train_", "create_"))

    def has_peer(self, table):
        return self.peer is not None and table.shape in self.peer_shapes
