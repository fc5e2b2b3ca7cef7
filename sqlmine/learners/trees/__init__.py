"""Decision trees, forests and boosting. One builder grows them all, from histograms of binned inputs."""

from sqlmine.forms.trees.tables import MAX_DEPTH
from sqlmine.learners.base import Algorithm
from sqlmine.options import FLAG, NOT_NEGATIVE, Option, number, one_of, whole

_TREES, _DEPTH, _ROWS, _BINS = whole(1, 100_000), whole(1, MAX_DEPTH), whole(1, 10**9), whole(2, 20_000)
_FRACTION = number("a number above 0, up to 1", lambda x: 0 < x <= 1)
_ENSEMBLE_BINS = Option(
    "bins", _BINS, "The most bins that a number is cut into. By default 255, or one for each value up to 2,000 rows."
)

TREE = Algorithm(
    name="tree",
    module="sqlmine.learners.trees.tree",
    help="Trains one decision tree to predict a class or a number.",
    tasks=("classification", "regression"),
    method_tasks={"c45": ("classification",), "id3": ("classification",)},
    options=(
        Option("method", one_of("cart", "c45", "id3"), "cart splits in two; c45 and id3 split many ways.", "cart"),
        Option(
            "criterion",
            one_of("gini", "entropy", "squared"),
            "What cart's splits reduce. By default gini for classes, squared for numbers.",
        ),
        Option("max_depth", _DEPTH, f"The most splits on the way to a leaf. By default {MAX_DEPTH}."),
        Option("min_leaf", _ROWS, "The fewest rows in a leaf. By default 1, 2 for c45, or 1 for each 500,000 rows."),
        Option(
            "prune",
            FLAG | NOT_NEGATIVE,
            "Cuts back splits that do not pay; for cart, a number is the price of a leaf. "
            "By default true for c45, and for cart from 100 rows.",
        ),
        Option(
            "bins",
            _BINS,
            "The most bins that a number is cut into. By default 255, one for each value up to 10,000 rows, 5 for id3.",
        ),
    ),
    single_precision=True,
    distributes=True,
)

FOREST = Algorithm(
    name="forest",
    module="sqlmine.learners.trees.forest",
    help="Trains a random forest to predict a class or a number.",
    tasks=("classification", "regression"),
    options=(
        Option("trees", _TREES, "How many trees to grow.", 100),
        Option("max_depth", _DEPTH, f"The most splits on the way to a leaf. By default {MAX_DEPTH}."),
        Option(
            "min_leaf",
            _ROWS,
            "The fewest rows in a leaf. By default 1 for each 10,000 rows, or what fits in memory; 1 with max_depth.",
        ),
        Option(
            "feature_share",
            _FRACTION,
            "The share of the inputs that each split tries. By default their square root, or a third for numbers.",
        ),
        _ENSEMBLE_BINS,
    ),
    single_precision=True,
    distributes=True,
)

BOOST = Algorithm(
    name="boost",
    module="sqlmine.learners.trees.boost",
    help="Trains gradient-boosted trees to predict a class or a number.",
    tasks=("classification", "regression"),
    options=(
        Option(
            "trees",
            _TREES,
            "The most rounds: a tree, or one for each of many classes. By default early stopping decides.",
        ),
        Option("max_depth", _DEPTH, "The most splits on the way to a leaf.", 6),
        Option("min_leaf", _ROWS, "The fewest rows in a leaf. By default 20, or fewer under 400 rows."),
        Option("learning_rate", _FRACTION, "The share of each tree's step that is taken.", 0.1),
        Option("l2", number("a number from 0 to 1e12", lambda x: 0 <= x <= 1e12), "Shrinks leaves towards 0.", 1.0),
        Option(
            "early_stopping",
            FLAG,
            "Sets rows aside, and stops when their loss no longer falls. By default from 2,000 rows, without trees.",
        ),
        _ENSEMBLE_BINS,
    ),
    single_precision=True,
    distributes=True,
)

ADABOOST = Algorithm(
    name="adaboost",
    module="sqlmine.learners.trees.adaboost",
    help="Trains AdaBoost, a weighted vote of small trees, to predict a class.",
    tasks=("classification",),
    options=(
        Option("trees", _TREES, "The most trees to grow.", 100),
        Option("max_depth", _DEPTH, "The most splits on the way to a leaf.", 1),
        Option("min_leaf", _ROWS, "The fewest rows in a leaf.", 1),
        Option("learning_rate", number("a number above 0, up to 2", lambda x: 0 < x <= 2), "Scales each vote.", 1.0),
        Option("early_stopping", FLAG, "Sets rows aside, and stops when their loss no longer falls.", False),
        _ENSEMBLE_BINS,
    ),
    single_precision=True,
    distributes=True,
)

ENTRIES = (TREE, FOREST, BOOST, ADABOOST)
