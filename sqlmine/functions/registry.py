"""Every SQL function. The macros, the option checks, mining_functions() and the reference page derive from this."""

from dataclasses import replace

from sqlmine.discovery import subpackages
from sqlmine.functions.declare import Function, table_function
from sqlmine.functions.scalars import MATCHING, PREDICT, SCALARS
from sqlmine.functions.validation import JUDGED, LABEL
from sqlmine.learners import ALGORITHMS
from sqlmine.learners.base import Algorithm
from sqlmine.options import TEXT, Option, whole
from sqlmine.training.options import ACTIVATE, DISTRIBUTED, FILTER, options_of

VERSION = Option("version", whole(1, 2**31 - 1), "The version's number, unless the name gives it.")
_AGAIN = Option("source", TEXT, "The rows to train on. By default the source that the model was trained from.")


def _functions_of(algorithm: Algorithm) -> list[Function]:
    name, fixed = algorithm.name, {"algorithm": algorithm.name}
    train = Function(
        f"train_{name}", "table", ("name", "source"), algorithm.help, "training.train", options_of(algorithm), fixed
    )
    predict = replace(
        PREDICT, name=f"predict_{name}", help=f"Like predict, for models from train_{name} only.", fixed=fixed
    )
    return [train, predict] if algorithm.family == "rows" and "reduction" not in algorithm.tasks else [train]


# Without any parameter DuckDB would bind the macro when it is made, and `connect` would wait for its imports.
_NAME = Option("name", TEXT, "Lists only this function.")
_MODEL = ("model",)
FUNCTIONS: tuple[Function, ...] = (
    *(function for algorithm in ALGORITHMS.values() for function in _functions_of(algorithm)),
    *SCALARS,
    *(function for group in subpackages(__package__) for function in group.FUNCTIONS),
    table_function(
        "predict", ("model", "source"), "scoring", "The source's rows, each with its prediction.", *MATCHING
    ),
    table_function(
        "evaluate", _MODEL, "browsing", "A model's metrics, beside those of a model with no skill.", JUDGED, LABEL
    ),
    table_function(
        "confusion_matrix", _MODEL, "browsing", "How many rows of each class were predicted as each.", JUDGED
    ),
    table_function("training_log", _MODEL, "browsing", "What was measured at each step of training."),
    table_function("model_content", _MODEL, "explaining", "The model's nodes, in one shape for every algorithm."),
    table_function("model_cases", ("model", "source", "node"), "explaining", "The source's rows in a node.", *MATCHING),
    table_function("cluster_profiles", _MODEL, "surveying", "Each cluster's means and shares, in the source's units."),
    table_function("coefficients", _MODEL, "coefficients", "A model's terms, with standard errors and p-values."),
    table_function("feature_importance", _MODEL, "explaining", "Each feature's share of what moves the predictions."),
    table_function(
        "retrain",
        _MODEL,
        "training",
        "Trains a new version with the same options, task and features.",
        _AGAIN,
        replace(FILTER, help="A SQL condition on the rows. By default the model's own."),
        ACTIVATE,
        DISTRIBUTED,
    ),
    table_function("use_version", _MODEL, "managing", "Makes a version the one that the model's name means.", VERSION),
    table_function("drop_model", _MODEL, "managing", "Drops a model, or with 'name@2' one version."),
    table_function(
        "export_model", _MODEL, "transfer", "A model as rows to COPY to a Parquet file, without its holdout."
    ),
    table_function(
        "import_model", ("name", "source"), "transfer", "Adds an exported model as a new version.", ACTIVATE
    ),
    table_function(
        "import_database", ("folder",), "dumps", "Loads what EXPORT DATABASE or .dump wrote, with its models and views."
    ),
    table_function(
        "mining_functions", (), "help", "Every function and option, with its default and a line of help.", _NAME
    ),
)
