"""Methods that measure a row against training rows: support vector machines, nearest neighbours, Parzen windows."""

from sqlmine.forms.kernel.tables import KERNELS, MAX_DEGREE
from sqlmine.forms.knn.tables import MAX_NEIGHBOURS, WEIGHTINGS
from sqlmine.learners.base import Algorithm
from sqlmine.options import FLAG, NOT_NEGATIVE, Option, number, one_of, whole

MODERATE = number("a number from 1e-9 to 1e9", lambda x: 1e-9 <= x <= 1e9)
STANDARDIZE = Option("standardize", FLAG, "Divides each number by its standard deviation.", True)

SVM = Algorithm(
    name="svm",
    module="sqlmine.learners.kernels.svm",
    help="Trains a support vector machine to predict a class or a number.",
    tasks=("classification", "regression"),
    options=(
        Option("kernel", one_of(*KERNELS), "How two rows are compared.", "rbf"),
        Option("margin", one_of("soft", "hard"), "A hard margin lets no training row in, or else fails.", "soft"),
        Option("c", MODERATE, "What a row inside a soft margin costs. By default 1."),
        Option("gamma", MODERATE, "poly and rbf: the kernel's scale. By default 1 / the features' total variance."),
        Option("degree", whole(1, MAX_DEGREE), "poly: the power. By default 3."),
        Option("coef0", NOT_NEGATIVE, "poly: the constant. By default 1."),
        Option("calibrate", FLAG, "Classes: fits probabilities; false predicts by the margins alone. By default true."),
        Option("epsilon", NOT_NEGATIVE, "Regression: the error that is free. By default 0.1 standard deviations."),
        Option("standardize", FLAG, "Divides each number, the target too, by its standard deviation.", True),
    ),
)
KNN = Algorithm(
    name="knn",
    module="sqlmine.learners.kernels.knn",
    help="Predicts a class or a number from the nearest training rows.",
    tasks=("classification", "regression"),
    options=(
        Option("k", whole(1, MAX_NEIGHBOURS), "How many neighbours. By default it is chosen by leaving rows out."),
        Option("weighting", one_of(*WEIGHTINGS), "With 'distance', a vote counts as 1 / distance.", "uniform"),
        STANDARDIZE,
    ),
)
PARZEN = Algorithm(
    name="parzen",
    module="sqlmine.learners.kernels.parzen",
    help="Predicts a class or a number from a Gaussian window on each training row.",
    tasks=("classification", "regression"),
    options=(
        Option("bandwidth", MODERATE, "The window's width in standard deviations. By default it is chosen."),
        STANDARDIZE,
    ),
)

ENTRIES = (SVM, KNN, PARZEN)
