"""Models whose outputs are weighted sums."""

from sqlmine.forms.curve.tables import FORMULAS
from sqlmine.learners.base import Algorithm
from sqlmine.options import FLAG, PROBABILITY, Option, number, one_of, whole

# The options that each method of train_linear takes.
METHODS = {
    "ols": (),
    "ridge": ("l2", "standardize"),
    "lasso": ("l1", "l2", "standardize"),
    "pcr": ("components", "standardize"),
    "pls": ("components", "standardize"),
}

_DEGREE = Option("degree", whole(1, 20), "Adds the powers and products of the numbers, up to this degree.", 1)
_PENALTY = number("a number from 0 to 1e100", lambda x: 0 <= x <= 1e100)

LINEAR = Algorithm(
    name="linear",
    module="sqlmine.learners.linear.regression",
    help="Fits a linear or polynomial regression.",
    tasks=("regression",),
    least_squares=True,
    options=(
        Option("method", one_of(*METHODS), "By default 'ols', or the first that takes the options given."),
        _DEGREE,
        Option("intercept", FLAG, "Whether there is a constant term.", True),
        Option("l2", _PENALTY, "The penalty on squared coefficients. By default ridge chooses it, and lasso has none."),
        Option("l1", _PENALTY, "lasso: the penalty on the coefficients' sizes. By default it is chosen."),
        Option("components", whole(1, 10**9), "pcr and pls: how many directions to use. By default it is chosen."),
        Option("standardize", FLAG, "All but ols: counts each number in standard deviations. By default true."),
    ),
    distributes=True,
)
CURVE = Algorithm(
    name="curve",
    module="sqlmine.learners.linear.curve",
    help="Fits a nonlinear curve in one number.",
    tasks=("regression",),
    least_squares=True,
    options=(Option("method", one_of(*FORMULAS), "The curve's formula. By default the one that fits best."),),
    one_feature=True,
    distributes=True,
)
LOGISTIC = Algorithm(
    name="logistic",
    module="sqlmine.learners.linear.logistic",
    help="Fits a logistic regression for two or more classes.",
    tasks=("classification",),
    options=(
        Option("l2", _PENALTY, "The penalty on squared coefficients. By default none, or 1 if the classes separate."),
        _DEGREE,
        Option("standardize", FLAG, "The penalty counts each number in standard deviations.", True),
    ),
    distributes=True,
)
PERCEPTRON = Algorithm(
    name="perceptron",
    module="sqlmine.learners.linear.perceptron",
    help="Trains a perceptron, which corrects its weights after each mistake.",
    tasks=("classification",),
    options=(
        Option("activation", one_of("threshold", "sign"), "Gives 0 or 1, or else -1 or 1. By default 'threshold'."),
        Option("epochs", whole(1, 10**6), "The most passes over the rows.", 1000),
    ),
    distributes=True,
)
LDA = Algorithm(
    name="lda",
    module="sqlmine.learners.linear.discriminant",
    help="Trains a linear discriminant classifier.",
    tasks=("classification",),
    options=(
        Option("shrinkage", PROBABILITY, "Draws the covariance towards a diagonal. By default 0, unless rows are few."),
    ),
    distributes=True,
)

ENTRIES = (LINEAR, CURVE, LOGISTIC, PERCEPTRON, LDA)
