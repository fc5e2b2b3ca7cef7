"""The macros that users call, written from the registry."""

from sqlmine.functions.declare import Function
from sqlmine.functions.registry import FUNCTIONS
from sqlmine.sql import literal, quoted

# current_database() follows USE, and makes a prepared statement bind again each time it runs.
# sqlmine_fact leaves out the query id, which is volatile, so that its answer counts as a constant.
_HELPERS = """
CREATE OR REPLACE TEMP MACRO sqlmine_fail() AS error(sqlmine_failure({session}));
CREATE OR REPLACE TEMP MACRO sqlmine_sql(planner, arguments) AS sqlmine_plan(
    {session}, current_query_id(), current_database(), current_schema(), current_setting('threads'),
    planner, to_json(arguments));
CREATE OR REPLACE TEMP MACRO sqlmine_fact(planner, arguments) AS
    sqlmine_plan({session}, NULL, current_database(), NULL, NULL, planner, to_json(arguments));
"""


def macro_definitions(session: str) -> str:
    """The statements that give one connection every function. `session` is constant SQL for its session's token."""
    expressions = {function.serves: function for function in FUNCTIONS if function.expression}
    definitions = [
        f"sqlmine_{output}({', '.join(['request', *_per_row(function)])}) AS {function.expression}"
        for output, function in expressions.items()
    ]
    definitions += map(_definition, FUNCTIONS)
    return _HELPERS.format(session=session) + "".join(f"CREATE OR REPLACE TEMP MACRO {each};\n" for each in definitions)


def _definition(function: Function) -> str:
    parameters = [quoted(name) for name in function.parameters]
    signature = ", ".join(parameters + [f"{quoted(option.name)} := NULL" for option in function.all_options])
    fields = {name: literal(value) for name, value in function.fixed.items()}
    fields |= {option.name: quoted(option.name) for option in function.options}
    if function.kind == "table":
        arguments = _struct(dict(zip(function.parameters, parameters, strict=True)) | fields)
        return f"{function.name}({signature}) AS TABLE FROM query(sqlmine_sql('{function.serves}', {arguments}))"
    request = _struct({"model": parameters[0], "output": literal(function.serves)} | fields)
    return f"{function.name}({signature}) AS sqlmine_{function.serves}({', '.join([request, *_per_row(function)])})"


def _per_row(function: Function) -> list[str]:
    return [quoted(name) for name in (*function.parameters[1:], *(option.name for option in function.per_row))]


def _struct(fields: dict[str, str]) -> str:
    return "{" + ", ".join(f"{literal(name)}: {value}" for name, value in fields.items()) + "}"
