"""Writes reference.md from the registry: python docs/write_reference.py"""

from pathlib import Path

from sqlmine.functions.registry import FUNCTIONS
from sqlmine.options import sql_text

_HEAD = """# Function reference

Generated from the registry by `docs/write_reference.py`. `FROM mining_functions()` gives the same in SQL.
"""


def reference() -> str:
    lines, first_use = [_HEAD], {}
    for function in FUNCTIONS:
        lines += [
            f"## {function.name}({', '.join(function.parameters)})",
            "",
            f"{function.kind.title()} function. {function.help}",
            "",
        ]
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
                shared.setdefault(first_use[option].name, []).append(f"`{option.name}`")
        lines += [f"As in `{name}`: {', '.join(options)}.\n" for name, options in shared.items()]
    return "\n".join(lines).rstrip() + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("reference.md").write_text(reference(), "utf-8")
