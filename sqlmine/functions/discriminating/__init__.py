"""discrimination."""

from sqlmine.functions.declare import table_function
from sqlmine.options import VALUE, Option

A = Option("a", VALUE, "A class or cluster; of a number, 'high' or 'low'. By default each is set against the others.")
B = Option("b", VALUE, "What it is set against. By default all the others.")

FUNCTIONS = (
    table_function(
        "discrimination",
        ("model",),
        "discriminating.planner",
        "Which outcome each value or range of each feature favors, and how strongly.",
        A,
        B,
    ),
)
