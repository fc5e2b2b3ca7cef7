"""A source's columns, and how names are matched to them."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Literal, NamedTuple

from sqlmine.errors import SqlmineError, listed, shown, suggestion

# What a column's SQL type says about its values. A "label" is text that is never read as numbers or dates.
Kind = Literal["boolean", "integer", "number", "timestamp", "duration", "text", "label", "list", "other"]

# The padding that names and values may carry, no-break and ideographic spaces included.
BLANKS = " \t\r\n\u00a0\u3000"


class Column(NamedTuple):
    name: str
    type: str  # as SQL spells it
    kind: Kind


def folded(name: str) -> str:
    return name.strip(BLANKS).casefold()


class Columns(list[Column]):
    """Columns that can be looked up by name, whatever its letter case or padding."""

    def __init__(self, columns: Iterable[Column]) -> None:
        super().__init__(columns)
        self._named: defaultdict[str, list[Column]] = defaultdict(list)
        for column in self:
            self._named[folded(column.name)].append(column)

    def find(self, name: str) -> Column | None:
        alike = self._named.get(folded(name), [])
        matches = [column for column in alike if column.name == name] or alike
        if len(matches) > 1:
            raise SqlmineError(
                f"{shown(name)} could be any of the columns {listed(c.name for c in alike)}. Rename one."
            )
        return matches[0] if matches else None

    def require(self, name: str, option: str) -> Column:
        if column := self.find(name):
            return column
        advice = suggestion(name, (column.name for column in self))
        if self and re.fullmatch("column0+", self[0].name):
            advice += " If it is a CSV file whose first line is a header, give read_csv header := true."
        raise SqlmineError(f"{option} names {shown(name)}, but the source has no such column. {advice}")
