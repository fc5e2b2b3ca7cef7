"""A macro cannot take a name that it does not declare, so only a program that sees the error can explain it."""

import re

from sqlmine.errors import shown, suggestion
from sqlmine.functions.registry import FUNCTIONS

_TOKEN = re.compile(r"""'[^']*'|\$\$.*?\$\$|--.*?\n|"?(\w+)"?\s*(?::=|=>)|(\w*)\s*\(|\)""", re.S)


def option_hint(statement: str, error: str) -> str | None:
    """For DuckDB's refusal of an option's name."""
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
