"""The planner that reads a CSV source."""

import glob
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial

from sqlmine.catalog.cursor import Cursor, QueryError
from sqlmine.catalog.transactions import BEGIN_READING
from sqlmine.errors import SqlmineError
from sqlmine.functions.csv_files.doubts import UNREADABLE, doubts_of_file
from sqlmine.functions.csv_files.guess import Guess
from sqlmine.functions.csv_files.later import watching
from sqlmine.functions.csv_files.table import Reading, table_of
from sqlmine.functions.session import SESSIONS, Statement
from sqlmine.functions.sources import csv_call, reader
from sqlmine.sql import literal


def rows(statement: Statement, source: str) -> str:
    """Planner."""
    return _reading(statement, source).sql


def notes_on(statement: Statement, source: object) -> list[str]:
    """What was left out of a source's file, or assumed about it."""
    return list(_reading(statement, str(source)).notes) if csv_call(source) else []


def _reading(statement: Statement, source: str) -> Reading:
    return statement.remembered(("csv", source), lambda: _examined(statement, source))


def _examined(statement: Statement, source: str) -> Reading:
    unchecked, session = Reading(f"FROM {reader(source)}", []), statement.session_token
    if (call := csv_call(source)) is None:
        return unchecked

    def in_full() -> Guess | None:
        with suppress(QueryError), _cursor(session) as cursor:
            (again := Guess(cursor, call, files)).read_on(to_the_end=True)
            return again if again.whole else None
        return None

    try:
        with _cursor(session) as cursor:
            files = [file for (file,) in cursor.run(f"FROM glob({literal(call.path)})")]
            if not files or _is_stream(session, files[0]):
                return unchecked
            files = list(map(glob.escape, files)) if len(files) > 1 else files
            while (guess := Guess(cursor, call, files).without_padding()).is_empty and guess.many:
                del files[0]
            if doubt := next(doubts_of_file(guess), None):
                raise SqlmineError(doubt.message(call.path, guess.call))
            guess.read_on(to_the_end=guess.sniffs_every_row)
            if not guess.whole and guess.surplus.rows.keys() - {"empty"}:  # there will be more
                guess.read_on(to_the_end=True)
            return table_of(guess, partial(watching, statement, guess, in_full))
    except QueryError as error:
        if doubt := next((each for sign, each in UNREADABLE.items() if sign in str(error)), None):
            raise SqlmineError(doubt.message(call.path, call)) from error
        return unchecked  # the statement will meet the fault itself, and name it


@contextmanager
def _cursor(session: int) -> Iterator[Cursor]:
    with closing(SESSIONS[session].open_cursor()) as cursor:
        cursor.run(BEGIN_READING)
        yield cursor


def _is_stream(session: int, path: str) -> bool:
    """A pipe can be read only once. DuckDB finds one by its name, but never by a pattern."""
    pattern = literal(glob.escape(path) + "*")
    with suppress(QueryError), _cursor(session) as cursor:  # the settings may allow the file and not its folder
        found = f"FROM glob({pattern}) WHERE parse_filename(file) = parse_filename({literal(path)})"
        return "://" not in path and not cursor.run(found)
    return False
