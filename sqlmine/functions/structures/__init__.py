"""Mining structures: one set of columns, content types and holdout for many models."""

from dataclasses import replace
from typing import Any

from sqlmine.functions.declare import table_function
from sqlmine.options import COLUMN, COLUMNS, FLAG, SHARE, Accepts, Option, list_of, number, one_of, whole
from sqlmine.training.options import SEED

MAX_BUCKETS = 1000

METHOD = Option("method", one_of("equal_count", "equal_width", "clusters"), "How discretize cuts.", "equal_count")
BUCKETS = Option("buckets", whole(2, MAX_BUCKETS), "How many buckets discretize makes.", 5)
EDGES = Option("edges", list_of(number("a number", lambda _: True), most=MAX_BUCKETS - 1), "")


def _by_column(value: Any) -> dict[str, Any] | None:
    return value if isinstance(value, dict) else None


OPTIONS = (
    Option("key", COLUMNS, "The column that identifies a case. It is no feature, and it decides the holdout."),
    Option(
        "holdout",
        SHARE | COLUMN,
        "A share of rows, or a BOOLEAN column, kept for evaluate. By default 20%, at most 50,000; none under 500 rows.",
    ),
    Option("categorical", COLUMNS, "Columns to treat as categories although they hold numbers."),
    Option(
        "discretize",
        COLUMNS | Accepts("a struct such as {age: 4, income: 'clusters', cars: [1, 3]}", _by_column),
        "Columns of numbers to cut into buckets. A struct gives each its own buckets, method, or list of edges.",
    ),
    METHOD,
    BUCKETS,
    Option("exclude", COLUMNS, "Columns kept for drillthrough, which are no features unless a model names them."),
    SEED,
    Option("replace", FLAG, "Replaces a structure of the same name.", False),
)

_NAME, _MODULE = ("name",), "structures.planners"
_CASES = table_function("structure_cases", _NAME, _MODULE, "A structure's rows, each with is_holdout.")
FUNCTIONS = (
    table_function(
        "create_structure",
        ("name", "source"),
        _MODULE,
        "Fixes columns, content types and one holdout for all the models that use it as their source.",
        *OPTIONS,
    ),
    table_function("drop_structure", _NAME, _MODULE, "Drops a structure. Its models stay."),
    replace(_CASES, planners=("structures.cases.named", "csv_files.reading.rows")),
)
