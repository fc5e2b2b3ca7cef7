"""mining_functions()."""

import pyarrow as pa

from sqlmine.errors import SqlmineError, shown, suggestion
from sqlmine.functions.jobs import answer
from sqlmine.functions.registry import FUNCTIONS
from sqlmine.functions.session import Statement
from sqlmine.options import sql_text

_HELP = pa.schema(dict.fromkeys(["function", "kind", "usage", "option", "default", "accepts", "help"], pa.string()))


def mining_functions(statement: Statement, name: object = None) -> str:
    """Planner: a row for each function, whose `option` is NULL, and one for each of its options."""
    rows: list[dict[str, str | None]] = []
    functions = [function for function in FUNCTIONS if name is None or function.name == str(name).lower()]
    if not functions:
        raise SqlmineError(f"there is no function {shown(name)}. {suggestion(str(name), (f.name for f in FUNCTIONS))}")
    for function in functions:
        usage = f"{function.name}({', '.join(function.parameters)})"
        about = {"function": function.name, "kind": function.kind, "usage": usage}
        rows.append({**about, "help": function.help})
        for option in function.all_options:
            default = None if option.default is None else sql_text(option.default)
            rows.append(
                {
                    **about,
                    "option": option.name,
                    "default": default,
                    "accepts": option.accepts.description,
                    "help": option.help,
                }
            )
    return answer(statement, _HELP, lambda: pa.Table.from_pylist(rows, _HELP))
