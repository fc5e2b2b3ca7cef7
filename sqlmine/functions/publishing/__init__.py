"""The functions that let a model score where sqlmine is not installed."""

from sqlmine.functions.declare import table_function
from sqlmine.options import Option, one_of

DIALECT = Option("dialect", one_of("duckdb", "postgres"), "The database that will run the query.", "duckdb")
_PLANNERS = "publishing.planners"

FUNCTIONS = (
    table_function(
        "publish_model", ("model",), _PLANNERS, "Stores the model as plain SQL macros, which follow its active version."
    ),
    table_function("unpublish_model", ("model",), _PLANNERS, "Drops a published model's macros, and keeps the model."),
    table_function(
        "model_sql", ("model", "source"), _PLANNERS, "The prediction join as a query that needs no sqlmine.", DIALECT
    ),
)
