"""The options that algorithms share."""

from dataclasses import replace

from sqlmine.learners.base import Algorithm
from sqlmine.options import COLUMN, COLUMNS, FLAG, GROUP_COLUMNS, PROBABILITY, SHARE, TEXT, VALUE, Option, one_of, whole

ACTIVATE = Option("activate", FLAG, "Makes the new version the one that the model's name means.", True)
DISTRIBUTED = Option("distributed", FLAG, "Runs on the Dask cluster that the connection was given.", False)
SEED = Option("seed", whole(0, 2**53), "Fixes every random choice.", 0)
FILTER = Option("filter", TEXT, "A SQL condition: only the rows that meet it are used.")
PER = Option("per", GROUP_COLUMNS, "Trains one model for each group of these columns, chosen by the row at scoring.")

_ROWS = (
    Option("features", COLUMNS, "The columns to learn from. By default all others, less constants and identifiers."),
    Option("exclude", COLUMNS, "Columns to leave out."),
    Option("key", COLUMNS, "The column that identifies a case. It is no feature, and it decides the holdout."),
    Option("categorical", COLUMNS, "Columns to treat as categories although they hold numbers."),
    Option("weight", COLUMN, "A column of row weights."),
    Option("keep_extremes", FLAG, "Takes no value for a slip, however far it lies from the others.", False),
    SEED,
    FILTER,
    ACTIVATE,
    DISTRIBUTED,
)
_HOLDOUT = Option("holdout", SHARE | COLUMN, "A share of rows, or a BOOLEAN column, kept for evaluate.", 0)
_CLASSES = (
    Option("positive", VALUE, "Of two classes, the one of interest. By default true or 1, else the rarer."),
    Option("threshold", PROBABILITY, "The probability from which the positive class is predicted. By default 0.5."),
    Option("class_weight", one_of("balanced"), "'balanced' gives every class the same total weight."),
)


def options_of(algorithm: Algorithm) -> tuple[Option, ...]:
    """All the options of an algorithm's train function. One that declares `per` fits all its groups by itself."""
    options = _without_per(algorithm)
    return options if any(option.name == PER.name for option in options) else (*options, PER)


def _without_per(algorithm: Algorithm) -> tuple[Option, ...]:
    if algorithm.family != "rows":
        return (*algorithm.options, FILTER, ACTIVATE, DISTRIBUTED)
    if not algorithm.has_target:
        return (*algorithm.options, _HOLDOUT, *_ROWS)
    holdout = replace(
        _HOLDOUT, help=f"{_HOLDOUT.help} By default 20%, at most 50,000; none under 500 rows.", default=None
    )
    target = (
        Option("target", COLUMN, "The column to predict."),
        Option(
            "task", one_of(*algorithm.tasks), "By default numbers regress, but integers with up to 20 values classify."
        ),
    )
    return (*target, *algorithm.options, *(_CLASSES if "classification" in algorithm.tasks else ()), holdout, *_ROWS)
