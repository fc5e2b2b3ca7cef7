"""The one exception that users see, and the phrases that messages share."""

import difflib
import sys
from collections.abc import Iterable

NO_ROWS = "the source has no rows. Check its name and its WHERE clause."


class SqlmineError(Exception):
    """A fault that the user can put right. The message names the cause and says what to do."""

    def __str__(self) -> str:
        return f"sqlmine: {self.args[0]}"


class DamagedError(SqlmineError):
    """Stored rows that do not make up a model."""


class ResourceError(SqlmineError):
    """The disk or the cluster failed. That is no fault of one group or fold, so it ends the whole job."""


def shown(value: object) -> str:
    """A name or value as a message quotes it."""
    text = str(value)
    return f"'{text[:77]}...'" if len(text) > 80 else f"'{text}'"


def listed(values: Iterable[object], most: int = 10) -> str:
    texts = [shown(value) for value in values]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def installing(extra: str) -> str:
    """By the project's path: sqlmine is not on PyPI, where the name could fetch somebody else's package."""
    return f'In a checkout of sqlmine, run: {sys.executable} -m pip install ".[{extra}]"'


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The sentence that follows "no such thing": the nearest choice, or else the choices."""
    spellings = {choice.casefold(): choice for choice in choices}
    if nearest := difflib.get_close_matches(word[:1000].casefold(), spellings, n=1):
        return f"Did you mean {shown(spellings[nearest[0]])}?"
    return f"Choose from {listed(spellings.values())}." if spellings else "There are none yet."
