"""The functions that say how far a model can be trusted, and that choose among models."""

from sqlmine.functions.declare import table_function
from sqlmine.options import NOT_NEGATIVE, POSITIVE, TEXT, VALUE, Option, whole

_JUDGED = Option("source", TEXT, "The rows to judge on. By default the holdout, or without one the training rows.")

ROC = (_JUDGED, Option("positive", VALUE, "The class to look for. By default the positive one of two."))
LIFT = (*ROC, Option("steps", whole(1, 1_000_000), "How many equal shares of the rows to report.", 100))
PROFIT = (
    *LIFT,
    Option("population", POSITIVE, "How many cases could be contacted. By default as many as are judged."),
    Option("fixed_cost", NOT_NEGATIVE, "What the campaign costs, however few are contacted.", 0),
    Option("cost", NOT_NEGATIVE, "What each contact costs.", 0),
    Option("revenue", NOT_NEGATIVE, "What each positive case that is contacted brings in."),
)

_MODELS, _CHARTS = ("models",), "validation.charts"
FUNCTIONS = (
    table_function("roc_curve", _MODELS, _CHARTS, "The false and true positive rates at every threshold.", *ROC),
    table_function("lift_chart", _MODELS, _CHARTS, "The positives that each share of the best rows holds.", *LIFT),
    table_function(
        "profit_chart", _MODELS, _CHARTS, "The profit from contacting each share of the best rows.", *PROFIT
    ),
)
