"""Runs a script's statements and prints their results."""

import csv
import re
import sys
from collections.abc import Callable

import duckdb

_UNLIMITED = 2**31 - 1


def run_script(connection: duckdb.DuckDBPyConnection, script: str, style: str = "table", echo: bool = False) -> None:
    """Stops at the first statement that fails."""
    for statement in connection.extract_statements(script):
        if echo:
            print(statement.query.strip(), flush=True)
        try:
            # A SELECT runs when it is printed. Anything else runs here, once.
            if (result := connection.sql(statement.query)) is not None and statement.type != duckdb.StatementType.SET:
                FORMATS[style](result)
        except (RuntimeError, duckdb.InterruptException) as error:  # how DuckDB's client reports Ctrl-C
            raise KeyboardInterrupt from error
        if echo:
            print()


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
