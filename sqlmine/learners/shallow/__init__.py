"""Networks that learn without back-propagation: radial basis, GMDH, fuzzy rules and the self-organising map."""

from sqlmine.forms.fuzzy.tables import MAX_RULES, SET_NAMES
from sqlmine.learners.base import Algorithm
from sqlmine.learners.kernels import MODERATE, STANDARDIZE
from sqlmine.options import NOT_NEGATIVE, Option, list_of, number, whole

_L2 = Option("l2", NOT_NEGATIVE, "Adds l2 times the squared weights to the mean squared error. By default chosen.")

RBF = Algorithm(
    name="rbf",
    module="sqlmine.learners.shallow.rbf",
    help="Trains a radial basis network to predict a class or a number.",
    tasks=("classification", "regression"),
    options=(
        Option("hidden", list_of(whole(1, 1000), most=1), "Gaussian units. By default half the rows, at most 200."),
        Option("bandwidth", MODERATE, "The units' width in standard deviations. By default it is chosen."),
        _L2,
        STANDARDIZE,
    ),
)
GMDH = Algorithm(
    name="gmdh",
    module="sqlmine.learners.shallow.gmdh",
    help="Grows layers of quadratic neurons, chosen on validation rows, to predict a class or a number.",
    tasks=("classification", "regression"),
    options=(
        Option("max_layers", whole(1, 200), "Growth stops here, if the validation error still falls.", 30),
        Option("survivors", whole(1, 50), "How many neurons of a layer feed the next.", 8),
    ),
)
ANFIS = Algorithm(
    name="anfis",
    module="sqlmine.learners.shallow.anfis",
    help="Trains a Sugeno fuzzy network, whose rules read as text, to predict a class or a number.",
    tasks=("classification", "regression"),
    options=(
        Option("max_rules", whole(2, MAX_RULES), "The most rules.", 20),
        Option("memberships", whole(min(SET_NAMES), max(SET_NAMES)), "Fuzzy sets for a number. By default chosen."),
        Option("epochs", whole(0, 10_000), "The most steps that tune the sets' centres and widths.", 20),
        _L2,
    ),
)
SOM = Algorithm(
    name="som",
    module="sqlmine.learners.shallow.som",
    help="Lays rows out on a self-organising map, where neighbouring units hold similar rows.",
    tasks=("clustering",),
    options=(
        Option("shape", list_of(whole(1, 2500)), "The map's rows and columns. By default [10, 10], less for few rows."),
        Option("epochs", whole(1, 10_000), "Passes over the rows.", 30),
        Option(
            "radius",
            number("a number from 0.1 to 100", lambda x: 0.1 <= x <= 100),
            "The neighbourhood's last width, in units. A smaller one fits the rows better, but folds the map more.",
            1.0,
        ),
        STANDARDIZE,
    ),
)

ENTRIES = (RBF, GMDH, ANFIS, SOM)
