"""Named options: how a function declares them, and how given values are checked."""

import json
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from sqlmine.errors import SqlmineError, suggestion

Options = Mapping[str, Any]

MAX_ITEMS = 100_000
MAX_GROUP_COLUMNS = 32
_SHOWN = 120  # characters of a value


@dataclass(frozen=True)
class Accepts:
    """The values that an option takes. `read` returns a value in its usual form, or None if it is not one."""

    description: str
    read: Callable[[Any], Any]
    choices: tuple[str, ...] = ()

    def __or__(self, other: Accepts) -> Accepts:
        def read(value: Any) -> Any:
            first = self.read(value)
            return other.read(value) if first is None else first

        return Accepts(f"{self.description}, or {other.description}", read)


@dataclass(frozen=True)
class Option:
    name: str
    accepts: Accepts
    help: str
    default: Any = None  # None leaves the choice to the function, and `help` says how it chooses

    def check(self, value: Any) -> Any:
        if isinstance(value, list) and len(value) > MAX_ITEMS:
            raise SqlmineError(f"{self.name} has {len(value):,} items, and no option takes more than {MAX_ITEMS:,}.")
        if (checked := self.accepts.read(value)) is not None:
            return checked
        choices = self.accepts.choices
        advice = suggestion(str(value), choices) if choices else f"It must be {self.accepts.description}."
        raise SqlmineError(f"{self.name} cannot be {briefly(value)}. {advice}")


def checked(declared: Iterable[Option], given: Options) -> dict[str, Any]:
    """The options that were given, each in its usual form. NULL counts as not given."""
    return {option.name: option.check(given[option.name]) for option in declared if given.get(option.name) is not None}


def with_defaults(declared: Iterable[Option], given: Options) -> dict[str, Any]:
    return {option.name: given.get(option.name, option.default) for option in declared}


def sql_text(value: Any) -> str:
    """An option's value as a user would type it."""
    return json.dumps(value, ensure_ascii=False).replace('"', "'")


def briefly(value: Any) -> str:
    """For a message, since the value that is refused may be huge."""
    text = sql_text(value[:_SHOWN] if isinstance(value, list | str) else value)
    return text if len(text) <= _SHOWN else f"{text[:_SHOWN]}..."


def _as_number(value: Any) -> float:
    try:
        return math.nan if isinstance(value, bool) else float(value)
    except TypeError, ValueError, OverflowError:
        return math.nan


def whole(least: int, most: int) -> Accepts:
    def read(value: Any) -> int | None:
        number = _as_number(value)
        exact = value if isinstance(value, int) else number  # as a float, 2^53 + 1 would pass for 2^53
        return int(number) if number.is_integer() and least <= exact <= most else None

    return Accepts(f"a whole number from {least:,} to {most:,}", read)


def number(description: str, holds: Callable[[float], bool]) -> Accepts:
    def read(value: Any) -> float | None:
        found = _as_number(value)
        return found if math.isfinite(found) and holds(found) else None

    return Accepts(description, read)


def one_of(*choices: str) -> Accepts:
    def read(value: Any) -> str | None:
        word = str(value).strip().lower()
        return word if word in choices else None

    return Accepts("one of " + ", ".join(f"'{choice}'" for choice in choices), read, choices)


def list_of(item: Accepts, most: int = MAX_ITEMS) -> Accepts:
    """A list, for which a single item may stand."""

    def read(value: Any) -> list[Any] | None:
        given = value if isinstance(value, list) else [value]
        items = [None] if len(given) > most else list(map(item.read, given))
        return None if None in items else items

    limit = f" of up to {most} item{'s' * (most > 1)}" if most < MAX_ITEMS else ""
    return Accepts(f"a list{limit}, each {item.description}", read)


FLAG = Accepts("true or false", lambda value: {"true": True, "false": False}.get(str(value).lower()))
TEXT = Accepts("text", lambda value: value if isinstance(value, str) else None)
COLUMN = Accepts("a column name", TEXT.read)
COLUMNS = list_of(COLUMN)
GROUP_COLUMNS = list_of(COLUMN, MAX_GROUP_COLUMNS)
VALUE = Accepts("a single value", lambda value: None if isinstance(value, list | dict) else value)
POSITIVE = number("a number above 0", lambda x: x > 0)
NOT_NEGATIVE = number("a number, 0 or above", lambda x: x >= 0)
SHARE = number("a number from 0 to below 1", lambda x: 0 <= x < 1)
PROBABILITY = number("a number from 0 to 1", lambda x: 0 <= x <= 1)
