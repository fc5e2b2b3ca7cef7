"""The functions of models that read baskets."""

from sqlmine.functions.declare import Function, table_function
from sqlmine.functions.phrases import cast_by, or_fail, while_binding
from sqlmine.functions.scalars import TOP

_OPEN, _HANDLE, _TYPE = (f"baskets.recommending.{name}" for name in ("open_model", "handle", "result_type"))
_REQUEST = "{request: request}"
_RECOMMENDED = or_fail(
    f"sqlmine_recommendations(sqlmine_fact('{_HANDLE}', {{request: request, given_type: typeof(items)}})::BIGINT, "
    "TRY_CAST(items AS VARCHAR[]))"
)

FUNCTIONS = (
    table_function("itemsets", ("model",), "baskets.listing", "The frequent itemsets, smallest first."),
    table_function("rules", ("model",), "baskets.listing", "The association rules, best first."),
    Function(
        "recommend",
        "scalar",
        ("model", "items"),
        "The items that the rules suggest for a list of items, best first.",
        "recommended",
        (TOP,),
        expression=f"CASE WHEN {while_binding(_OPEN, _REQUEST)} IS NOT NULL AND items IS NOT NULL "
        f"THEN {cast_by(_TYPE, _REQUEST, _RECOMMENDED)} END",
        planners=(_OPEN, _HANDLE, _TYPE),
    ),
)
