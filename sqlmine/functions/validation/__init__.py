"""The functions that say how far a model can be trusted, and that choose among models."""

from dataclasses import replace

from sqlmine.functions.declare import table_function
from sqlmine.functions.phrases import scored
from sqlmine.functions.scalars import row_function
from sqlmine.learners import ALGORITHMS
from sqlmine.learners.base import Algorithm
from sqlmine.options import COLUMN, NOT_NEGATIVE, POSITIVE, TEXT, VALUE, Accepts, Option, list_of, number, one_of, whole
from sqlmine.training.options import DISTRIBUTED, FILTER, options_of

JUDGED = Option("source", TEXT, "The rows to judge on. By default the holdout, or without one the training rows.")
LABEL = Option("label", COLUMN, "For clusters and outliers: a column of known answers, which was no feature.")
LEVEL = Option("level", number("a number between 0 and 1", lambda x: 0 < x < 1), "The interval's probability.", 0.9)
_METRIC = Option(
    "metric",
    TEXT,
    "What to rank by. By default auc for two classes or outliers, accuracy for more classes, rmse for numbers, "
    "and for clusters silhouette, or with a label adjusted_rand_index.",
)

ROC = (
    JUDGED,
    Option("positive", VALUE, "The class to look for. By default the positive one of two."),
    replace(LABEL, help="For outliers: a column that is true for the known ones, and was no feature."),
)
LIFT = (*ROC, Option("steps", whole(1, 1_000_000), "How many equal shares of the rows to report.", 100))
PROFIT = (
    *LIFT,
    Option("population", POSITIVE, "How many cases could be contacted. By default as many as are judged."),
    Option("fixed_cost", NOT_NEGATIVE, "What the campaign costs, however few are contacted.", 0),
    Option("cost", NOT_NEGATIVE, "What each contact costs.", 0),
    Option("revenue", NOT_NEGATIVE, "What each positive case that is contacted brings in."),
)
COMPARING = (JUDGED, _METRIC, LABEL)

_REFITTED = Option("source", TEXT, "The rows to train and judge on. By default those that the model was trained from.")
_FOLDS = Option("folds", whole(2, 1000), "How many parts the rows are dealt into.", 5)
_GRID = Option(
    "grid",
    Accepts("a struct such as {max_depth: [3, 6]}", lambda value: value if isinstance(value, dict) else None),
    "The values to try for each option, in every combination. The usual algorithms have a default.",
)
_FILTER = replace(FILTER, help=f"{FILTER.help} By default the model's own.")
CROSSING = (_REFITTED, _FOLDS, LABEL, _FILTER, DISTRIBUTED)
_TUNED_BY = replace(_METRIC, help=f"{_METRIC.help} A grid that varies threshold is ranked by f1.")
TUNING = (_REFITTED, _GRID, _FOLDS, _TUNED_BY, LABEL, _FILTER, DISTRIBUTED)

# It stands for whichever algorithm will win, while the source is read.
AUTO = Algorithm(
    "auto",
    "",
    "Tries suitable algorithms for a while, and keeps the best.",
    ("classification", "regression"),
    (),
    distributes=True,
)
SEARCHING = (
    Option("seconds", number("a number from 0.1 to 1e7", lambda x: 0.1 <= x <= 1e7), "The most time to take.", 60),
    replace(
        _METRIC,
        help="What to choose by. By default auc for two classes, accuracy for more, rmse for numbers. "
        "Under 3,000 rows, the first two less log_loss.",
    ),
    Option(
        "algorithms",
        list_of(one_of(*(name for name, algorithm in ALGORITHMS.items() if algorithm.has_target))),
        "The algorithms to try, in order. By default those that suit the table.",
    ),
)

_BOUNDS = scored("numbers", "request", '"row"', f"coalesce(level::DOUBLE, {LEVEL.default})")
_MODEL, _MODELS, _CHARTS, _REFITTING = ("model",), ("models",), "validation.charts", "validation.refitting"
FUNCTIONS = (
    table_function("roc_curve", _MODELS, _CHARTS, "The false and true positive rates at every threshold.", *ROC),
    table_function("lift_chart", _MODELS, _CHARTS, "The positives that each share of the best rows holds.", *LIFT),
    table_function("profit_chart", _MODELS, _CHARTS, "The profit from each share of the best rows.", *PROFIT),
    table_function(
        "compare_models", _MODELS, "validation.comparing", "Models' metrics on the same rows, best first.", *COMPARING
    ),
    table_function("cross_validate", _MODEL, _REFITTING, "Each fold's metrics, after training on the rest.", *CROSSING),
    table_function("tune", _MODEL, _REFITTING, "Tries a grid of options, and lists them best first.", *TUNING),
    table_function("train_auto", ("name", "source"), "validation.automatic", AUTO.help, *SEARCHING, *options_of(AUTO)),
    table_function(
        "check_data", ("model", "source"), "validation.checking", "How a source's features differ from training's."
    ),
    replace(
        row_function(
            "predict_interval",
            "interval",
            "Bounds on the row's number, from the errors on the holdout.",
            f"invoke(lambda sqlmine_bounds: {{lower: sqlmine_bounds[1], upper: sqlmine_bounds[2]}}, {_BOUNDS})",
        ),
        per_row=(LEVEL,),
    ),
)
