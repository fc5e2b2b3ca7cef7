"""How a SQL function is declared."""

from dataclasses import dataclass, field
from typing import Any, Literal

from sqlmine.options import Option


@dataclass(frozen=True)
class Function:
    name: str
    kind: Literal["table", "scalar"]
    parameters: tuple[str, ...]
    help: str
    serves: str  # a table function's planner, as `module.function` in this package; a scalar function's output
    options: tuple[Option, ...] = ()
    fixed: dict[str, Any] = field(default_factory=dict)  # further arguments that the planner gets
    expression: str = ""  # a scalar's SQL, over `request` (the model, output and options) and its other parameters
    per_row: tuple[Option, ...] = ()  # a scalar's options that may differ from row to row, so are not in `request`
    planners: tuple[str, ...] = ()  # any that `expression` calls beyond those in phrases.py

    @property
    def all_options(self) -> tuple[Option, ...]:
        """In the order of positional arguments, where those that match columns come last."""
        return tuple(sorted((*self.options, *self.per_row), key=lambda option: option.name in ("partial", "strict")))


def table_function(name: str, parameters: tuple[str, ...], module: str, help: str, *options: Option) -> Function:
    return Function(name, "table", parameters, help, f"{module}.{name}", options)
