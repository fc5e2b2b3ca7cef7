"""The functions of models that read baskets."""

from sqlmine.functions.declare import Function, table_function
from sqlmine.functions.phrases import bind_checked, cast_by, while_binding
from sqlmine.functions.scalars import TOP
from sqlmine.options import Accepts, Option

_OPEN, _HANDLE, _TYPE, _WIRE = (
    f"baskets.recommending.{name}" for name in ("open_model", "handle", "result_type", "wire")
)
_REQUEST = "{request: request}"
_TYPES = "{request: request, given_type: typeof(items), per_type: typeof(per)}"
_RECOMMENDED = bind_checked(
    f"sqlmine_recommendations(sqlmine_fact('{_HANDLE}', {_TYPES})::BIGINT, TRY_CAST(items AS VARCHAR[]), "
    f"{cast_by(_WIRE, _TYPES, 'per')})"
)
_PER = Option(
    "per", Accepts("a value or a struct", lambda value: value), "The basket's group, if the model was trained with per."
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
        planners=(_OPEN, _HANDLE, _TYPE, _WIRE),
        per_row=(_PER,),
    ),
)
