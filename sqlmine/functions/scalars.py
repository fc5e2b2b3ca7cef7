"""The scalar functions that score a row."""

from dataclasses import replace

from sqlmine.functions.declare import Function
from sqlmine.functions.phrases import labels_of, scored, while_binding
from sqlmine.options import COLUMNS, FLAG, Option, whole

MATCHING = (
    Option("partial", FLAG | COLUMNS, "true, or the features that may be absent and then count as unknown.", False),
    Option("strict", FLAG, "Makes a category that training never saw an error.", False),
)
TOP = Option("top", whole(1, 2**31 - 1), "The most entries to return.", 5)

# This comes first in each expression: it tells the session which statement is binding.
_OPENED = while_binding("scoring.open_model", "{request: request}")
_LABELS = labels_of("request['model']")


def _scored(udf: str, *more: str) -> str:
    return scored(udf, "request", '"row"', *more)


def row_function(name: str, output: str, help: str, value: str, *options: Option) -> Function:
    expression = f"CASE WHEN {_OPENED} IS NOT NULL THEN {value} END"
    return Function(name, "scalar", ("model", "row"), help, output, (*options, *MATCHING), expression=expression)


NUMBER = _scored("number")
PREDICT = row_function(
    "predict",
    "prediction",
    "The row's class, number or cluster, or whether it is an outlier.",
    # The lambda only names its arguments, so that they are bound once and not for each branch.
    "invoke(lambda sqlmine_score, sqlmine_labels: CASE WHEN len(sqlmine_labels) = 0 "
    "THEN cast_to_type(sqlmine_score, sqlmine_labels[1]) ELSE sqlmine_labels[sqlmine_score::INTEGER + 1] END, "
    f"{NUMBER}, {_LABELS})",
)
SCALARS = (
    PREDICT,
    replace(
        row_function(
            "predict_probability",
            "probability",
            "The probability that the row is of a class.",
            f"CASE WHEN class IS NOT NULL THEN {_scored('number', 'class::VARCHAR')} END",
        ),
        parameters=("model", "row", "class"),
    ),
    row_function(
        "predict_histogram",
        "histogram",
        "Every class with its probability, likeliest first.",
        f"list_transform({_scored('ranking')}, "
        f"lambda sqlmine_rank: {{value: CASE WHEN len({_LABELS}) = 0 "  # clusters have no labels
        f"THEN cast_to_type(sqlmine_rank.item + 1, {_LABELS}[1]) ELSE {_LABELS}[sqlmine_rank.item + 1] END, "
        "probability: sqlmine_rank.weight})",
    ),
    row_function("outlier_score", "strangeness", "How strange the row is: higher is stranger.", NUMBER),
    row_function(
        "transform",
        "coordinates",
        "The row's coordinates from a reducer, a map, or a network's last hidden layer.",
        _scored("numbers"),
    ),
    row_function("predict_node", "node", "The row's leaf or cluster, as in model_content.", f"{NUMBER}::BIGINT"),
    row_function(
        "explain_prediction",
        "explained",
        "The features that move the row's prediction most, and by how much.",
        _scored("explanation"),
        TOP,
    ),
)
