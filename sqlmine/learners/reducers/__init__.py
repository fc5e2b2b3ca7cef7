"""Dimension reduction: a few coordinates that stand for a row's features."""

from sqlmine.forms.kernel.tables import KERNELS, MAX_DEGREE
from sqlmine.forms.manifold.tables import MAX_NEIGHBOURS
from sqlmine.learners.base import Algorithm
from sqlmine.learners.kernels import MODERATE
from sqlmine.options import COLUMN, COLUMNS, FLAG, NOT_NEGATIVE, Option, one_of, whole

# Each method's function in this package.
METHODS = {
    "pca": "principal.fit_pca",
    "lda": "guided.fit_lda",
    "cca": "guided.fit_cca",
    "ica": "independent.fit_ica",
    "kernel_pca": "curved.fit_kernel_pca",
    "isomap": "manifolds.fit_isomap",
    "lle": "manifolds.fit_lle",
}

REDUCER = Algorithm(
    name="reducer",
    module="sqlmine.learners.reducers.methods",
    help="Learns a few coordinates that stand for a row's features, for transform.",
    tasks=("reduction",),
    options=(
        Option("method", one_of(*METHODS), "How the coordinates are found.", "pca"),
        Option("components", whole(1, 10**9), "How many coordinates. By default it is chosen."),
        Option("target", COLUMN, "lda: the column whose classes the coordinates should separate."),
        Option("against", COLUMNS, "cca: the second set of columns. transform does not need them."),
        Option("standardize", FLAG, "All but lda and cca: divides each number by its deviation. By default true."),
        Option("max_iterations", whole(1, 1_000_000), "ica: the most rounds. By default 200."),
        Option("kernel", one_of(*KERNELS), "kernel_pca: how two rows are compared. By default 'rbf'."),
        Option("gamma", MODERATE, "kernel_pca, poly and rbf: the scale. By default 1 / the features' total variance."),
        Option("degree", whole(1, MAX_DEGREE), "kernel_pca, poly: the power. By default 3."),
        Option("coef0", NOT_NEGATIVE, "kernel_pca, poly: the constant. By default 1."),
        Option("neighbours", whole(2, MAX_NEIGHBOURS), "isomap and lle: how many for each row. By default chosen."),
    ),
    distributes=("pca", "lda", "cca"),
)

ENTRIES = (REDUCER,)
