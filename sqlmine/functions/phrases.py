"""Pieces of SQL through which macros and planned queries reach planners and UDFs.

A planner runs while the statement binds, and answers with SQL, a type or a handle. A fault is raised by `error()`, so
that it reaches the user without a Python exception's prefix: by the SQL that a planner answers with, or after a NULL.
Scalar functions cannot do that for a fault in a row: `error()` is volatile, which would bar them from window orders
and from being used again by their alias.
"""


def while_binding(planner: str, arguments: str) -> str:
    """Runs a planner as the statement binds, and leaves no subquery in the plan: only the name of a type."""
    return f"typeof((FROM query(sqlmine_sql('{planner}', {arguments}))))"


def cast_by(planner: str, arguments: str, row: str) -> str:
    """Casts a row to the type that a planner chooses. Unlike `query`, `from_json` lets it see `typeof(row)`."""
    return f"""cast_to_type({row}, from_json('{{}}', coalesce(sqlmine_fact('{planner}', {arguments}), '"VARCHAR"')))"""


def bind_checked(call: str) -> str:
    """Raises the fault of a `cast_by` within `call`, while binding."""
    return f"coalesce({call}, CASE WHEN {while_binding('session.check', '{}')} IS NULL THEN NULL END)"


def or_fail(call: str) -> str:
    """Also raises the fault of `call` itself."""
    return f"coalesce({bind_checked(call)}, sqlmine_fail())"


def labels_of(model: str) -> str:
    """A model's classes, as a constant list of the target's own type."""
    texts, kind = (f"sqlmine_fact('scoring.{planner}', {{model: {model}}})" for planner in ("labels", "label_type"))
    return f"""cast_to_type(from_json({texts}, '["VARCHAR"]'), from_json('null', {kind}))"""  # JSON has no BIGNUM


def without_default_collation(row: str) -> str:
    """A struct whose text is hashed the same whatever default_collation is. A column's own collation stays."""
    return f"coalesce(from_json('null', sqlmine_fact('types.uncollated', {{row_type: typeof({row})}})), {row})"


def scored(udf: str, request: str, row: str, *more: str) -> str:
    """Scores a row. `request` is a struct of the model, the output (see outputs.py) and the options."""
    arguments = f"{{request: {request}, row_type: typeof({row})}}"
    handle = f"sqlmine_fact('scoring.handle', {arguments})::BIGINT"
    return bind_checked(f"sqlmine_{udf}({', '.join([handle, cast_by('scoring.wire', arguments, row), *more])})")
