"""Writes reference.md from the registry: python docs/write_reference.py"""

import re
from pathlib import Path

from sqlmine.functions.declare import Function
from sqlmine.functions.registry import FUNCTIONS
from sqlmine.options import Option, sql_text

_HEAD = """# Function reference

Generated from the registry by `docs/write_reference.py`. `FROM mining_functions()` gives the same in SQL.
"""


def reference() -> str:
    variants = [function for function in FUNCTIONS if function.kind == "scalar" and function.fixed]
    groups: dict[str, list[Function]] = {"Training": [], "Scalar": [], "Table": []}
    for function in FUNCTIONS:
        if function not in variants:
            groups["Training" if function.name.startswith("train_") else function.kind.title()].append(function)
    lines, first_use = [_HEAD], {}
    for title, functions in groups.items():
        lines += [f"**{title} functions:**", *(_link(f) for f in sorted(functions, key=lambda f: f.name)), ""]
    for functions in groups.values():
        for function in functions:
            lines += _section(function, first_use)
    names = ", ".join(sorted(f"`{function.name}`" for function in variants))
    lines += ["## predict for one algorithm", "", f"Like the scalar `predict`, but refusing other models: {names}."]
    return "\n".join(lines) + "\n"


def _heading(function: Function) -> str:
    return f"{function.name}({', '.join(function.parameters)})"


def _link(function: Function) -> str:
    anchor = re.sub(r"[(),]", "", _heading(function)).replace(" ", "-")
    return f"[`{function.name}`](#{anchor})"


def _section(function: Function, first_use: dict[Option, Function]) -> list[str]:
    """An option is spelled out under the first function that has it."""
    lines = [f"## {_heading(function)}", "", f"{function.kind.title()} function. {function.help}", ""]
    own = [option for option in function.all_options if first_use.setdefault(option, function) is function]
    if own:
        lines += ["| Option | Takes | Default | Meaning |", "| --- | --- | --- | --- |"]
        for option in own:
            default = "" if option.default is None else f"`{sql_text(option.default)}`"
            lines.append(f"| `{option.name}` | {option.accepts.description} | {default} | {option.help} |")
        lines.append("")
    shared: dict[str, list[str]] = {}
    for option in function.all_options:
        if option not in own:
            shared.setdefault(_link(first_use[option]), []).append(f"`{option.name}`")
    return lines + [f"As in {link}: {', '.join(options)}.\n" for link, options in shared.items()]


if __name__ == "__main__":
    Path(__file__).with_name("reference.md").write_text(reference(), "utf-8")
