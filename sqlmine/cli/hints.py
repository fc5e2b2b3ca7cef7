"""DuckDB refuses some calls of a macro before sqlmine sees them, so only a program that has the error can explain."""

import re

from sqlmine.errors import shown, suggestion
from sqlmine.functions.registry import FUNCTIONS

_TOKEN = re.compile(r"""'[^']*'|\$\$.*?\$\$|--.*?\n|"?(\w+)"?\s*(?::=|=>)|(\w*)\s*\(|\)""", re.S)


def hint_on(statement: str, error: str) -> str | None:
    return _option_hint(statement, error) or _nesting_hint(error)


def _nesting_hint(error: str) -> str | None:
    nested = re.search(r'recursively expand table macro "?(\w+)', error)
    if not nested or all(function.name != nested[1] for function in FUNCTIONS):
        return None
    return (
        f"DuckDB lets no source of {nested[1]} hold another call of it. Put that source in a CTE, as in "
        f"WITH earlier AS (FROM my_view) FROM {nested[1]}(..., 'earlier')."
    )


def _option_hint(statement: str, error: str) -> str | None:
    refused = re.search(r"Macro (\w+)\(\) does not support", error)
    function = next((each for each in FUNCTIONS if refused and each.name == refused[1].lower()), None)
    if function is None:
        return None
    known, calls = [*function.parameters, *(option.name for option in function.all_options)], list[str]()
    for token in _TOKEN.finditer(statement):
        if token[2] is not None:
            calls.append(token[2].lower())
        elif token[0] == ")":
            del calls[-1:]
        elif token[1] and calls[-1:] == [function.name] and token[1].lower() not in known:
            return f"{function.name} has no option {shown(token[1])}. {suggestion(token[1], known)}"
    return None
