"""The planner that reads a CSV source."""

from contextlib import closing
from pathlib import Path

from sqlmine.catalog.cursor import QueryError
from sqlmine.catalog.transactions import BEGIN_READING
from sqlmine.errors import SqlmineError
from sqlmine.functions.csv_files.doubts import UNREADABLE, doubts_of_file
from sqlmine.functions.csv_files.guess import Guess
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
    unchecked, call = Reading(f"FROM {reader(source)}", []), csv_call(source)
    if call is None or _is_stream(call.path):
        return unchecked
    try:
        with closing(SESSIONS[statement.session_token].open_cursor()) as cursor:
            cursor.run(BEGIN_READING)
            if not (files := cursor.run(f"FROM glob({literal(call.path)}) LIMIT 2")):
                return unchecked
            guess = Guess(cursor, call, files[0][0], len(files) > 1).without_padding()
            if doubt := next(doubts_of_file(guess), None):
                raise SqlmineError(doubt.message(call.path, guess.call))
            return table_of(guess)
    except QueryError as error:
        if doubt := next((each for sign, each in UNREADABLE.items() if sign in str(error)), None):
            raise SqlmineError(doubt.message(call.path, call)) from error
        return unchecked  # the statement will meet the fault itself, and name it


def _is_stream(path: str) -> bool:
    """A pipe can be read only once."""
    try:
        return Path(path).is_fifo() or Path(path).is_char_device()
    except (OSError, ValueError):
        return False
