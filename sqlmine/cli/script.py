"""Runs a script's statements and prints their results."""

import csv
import re
import sys
from collections.abc import Callable

import duckdb

from sqlmine.cli.hints import hint_on
from sqlmine.cli.loading import loaded_after_all
from sqlmine.errors import SqlmineError
from sqlmine.sql import literal

_UNLIMITED = 2**31 - 1
_PIPE = re.compile(r"'/(dev/stdin|dev/fd/|proc/self/fd/)")


def run_script(connection: duckdb.DuckDBPyConnection, script: str, style: str = "table", echo: bool = False) -> None:
    """Stops at the first statement that fails."""
    statements, last_line = connection.extract_statements(script), 1
    for statement in statements:
        heading, code = _parts(statement.query)
        line, last_line = last_line + heading.count("\n"), last_line + statement.query.count("\n")
        if echo:
            print(statement.query.strip(), flush=True)
        try:
            _run(connection, statement, code, style)
        except (RuntimeError, duckdb.Error, SqlmineError) as error:
            if isinstance(error, RuntimeError | duckdb.InterruptException) and "execution time" not in str(error):
                raise KeyboardInterrupt from error  # as which DuckDB's client does not report Ctrl-C
            if hint := hint_on(code, str(error)):
                error.add_note(hint)
            if len(statements) > 1:
                error.add_note(f"The script stopped at line {line}: {code.splitlines()[0][:80]}")
            raise
        if echo:
            print()


def _parts(query: str) -> tuple[str, str]:
    """What comes before the first word, and the code. A subquery could not hold the semicolon and comments after it."""
    text, tokens = query.encode(), duckdb.tokenize(query)
    ends = [*(start for start, _ in tokens[1:]), len(text)]
    words = [
        (start, end)
        for (start, kind), end in zip(tokens, ends, strict=False)
        if kind != duckdb.token_type.comment and not text.startswith(b";", start)
    ] or [(0, len(text))]
    return text[: words[0][0]].decode(), text[words[0][0] : words[-1][1]].decode()


def _run(connection: duckdb.DuckDBPyConnection, statement: duckdb.Statement, code: str, style: str) -> None:
    if statement.type == duckdb.StatementType.SELECT and _PIPE.search(code):
        code = f"CALL query({literal(code)})"  # a SELECT would bind twice, and the first time use up the pipe
    try:
        result = connection.sql(code)  # a SELECT runs when it is printed, and anything else here, once
    except duckdb.Error as error:
        if not loaded_after_all(connection, code, error):
            raise
        return
    if statement.type == duckdb.StatementType.EXPLAIN and style == "table":
        print(*(plan for _, plan in result.fetchall()), sep="")
    elif result is not None and not _is_receipt(statement, result):
        FORMATS[style](result)


def _is_receipt(statement: duckdb.Statement, result: duckdb.DuckDBPyRelation) -> bool:
    """What DuckDB returns for a change, which its own shell does not print either."""
    if statement.type == duckdb.StatementType.COPY_DATABASE:
        return True
    if result.columns == ["Count"]:
        return duckdb.ExpectedResultType.CHANGED_ROWS in statement.expected_result_type
    return result.columns == ["Success"] and statement.type != duckdb.StatementType.SELECT and not result.fetchall()


def _print_table(result: duckdb.DuckDBPyRelation) -> None:
    """Nothing is cut short. One row with lists in it, such as a training row, reads better down the page."""
    result = result.materialize()
    if result.shape[0] != 1 or not any(kind.id in ("list", "map") for kind in result.types):
        result.show(max_rows=_UNLIMITED, max_width=_UNLIMITED, max_col_width=_UNLIMITED)
        return
    width = max(map(len, result.columns))
    [values], [texts] = result.fetchall(), result.project("COLUMNS(*)::VARCHAR").fetchall()
    for name, value, text in zip(result.columns, values, texts, strict=True):
        lines = ["NULL" if text is None else text]
        if isinstance(value, dict):
            lines = [f"{key} = {item}" for key, item in value.items()]
        elif isinstance(value, list) and any(isinstance(item, str | dict) for item in value):
            lines = list(map(str, value))
        print(f"{name:>{width}} | " + f"\n{'':>{width}} | ".join(lines))


def _print_csv(result: duckdb.DuckDBPyRelation) -> None:
    rows = result.project("COLUMNS(*)::VARCHAR").iter_rows()
    first = next(rows, None)  # a failure must not leave a header behind
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerows([result.columns, first] if first else [result.columns])
    writer.writerows(rows)


def _print_json(result: duckdb.DuckDBPyRelation) -> None:
    opening = "["
    for (row,) in result.project("to_json(struct_pack(*COLUMNS(*)))").iter_rows():
        # JSON has no NaN or infinity, though DuckDB writes them.
        print(
            opening,
            re.sub(r'("(?:[^"\\]|\\.)*")|NaN|-?Infinity', lambda found: found[1] or "null", str(row)),
            sep="",
            end="",
        )
        opening = ",\n"
    print("[]" if opening == "[" else "]")


FORMATS: dict[str, Callable[[duckdb.DuckDBPyRelation], None]] = {
    "table": _print_table,
    "csv": _print_csv,
    "json": _print_json,
}
