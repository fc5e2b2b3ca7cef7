"""Named options: how a function declares them, and how given values are checked."""

import json
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from sqlmine.errors import SqlmineError, suggestion

Options = Mapping[str, Any]


@dataclass(frozen=True)
class Accepts:
    """The values that an option takes. `read` returns a value in its usual form, or None if it is not one."""

    description: str
    read: Callable[[Any], Any]
    choices: tuple[str, ...] = ()

    def __or__(self, other: "Accepts") -> "Accepts":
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
        if (checked := self.accepts.read(value)) is not None:
            return checked
        choices = self.accepts.choices
        advice = suggestion(str(value), choices) if choices else f"It must be {self.accepts.description}."
        raise SqlmineError(f"{self.name} cannot be {sql_text(value)}. {advice}")


def checked(declared: Iterable[Option], given: Options) -> dict[str, Any]:
    """The options that were given, each in its usual form. NULL counts as not given."""
    return {option.name: option.check(given[option.name]) for option in declared if given.get(option.name) is not None}


def with_defaults(declared: Iterable[Option], given: Options) -> dict[str, Any]:
    return {option.name: given.get(option.name, option.default) for option in declared}


def sql_text(value: Any) -> str:
    """An option's value as a user would type it."""
    return json.dumps(value, ensure_ascii=False).replace('"', "'")


def _as_number(value: Any) -> float:
    try:
        return math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError):
        return math.nan


def whole(least: int, most: int) -> Accepts:
    def read(value: Any) -> int | None:
        number = _as_number(value)
        return int(number) if number.is_integer() and least <= number <= most else None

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


def list_of(item: Accepts, most: int = 100_000) -> Accepts:
    """A list, for which a single item may stand."""

    def read(value: Any) -> list[Any] | None:
        items = [item.read(each) for each in (value if isinstance(value, list) else [value])]
        return None if None in items or len(items) > most else items

    limit = f" of up to {most} items" if most < 100_000 else ""
    return Accepts(f"a list{limit}, each {item.description}", read)


FLAG = Accepts("true or false", lambda value: {"true": True, "false": False}.get(str(value).lower()))
TEXT = Accepts("text", lambda value: value if isinstance(value, str) else None)
COLUMN = Accepts("a column name", TEXT.read)
COLUMNS = list_of(COLUMN)
VALUE = Accepts("a single value", lambda value: None if isinstance(value, list | dict) else value)
POSITIVE = number("a number above 0", lambda x: x > 0)
NOT_NEGATIVE = number("a number, 0 or above", lambda x: x >= 0)
SHARE = number("a number from 0 to below 1", lambda x: 0 <= x < 1)
PROBABILITY = number("a number from 0 to 1", lambda x: 0 <= x <= 1)
