"""K-Means and other ways to find segments."""

from dataclasses import replace

from sqlmine.learners.base import Algorithm
from sqlmine.options import FLAG, SHARE, Option, number, one_of, whole

K = Option("k", whole(1, 10**9), "How many clusters. By default it is chosen, and training_log holds the evidence.")
_STARTS = Option("starts", whole(1, 1000), "How many starts to try. On a large table they run on a sample.", 10)
_ROUNDS = Option("max_iterations", whole(1, 1_000_000), "The most rounds from each start.", 300)
COVARIANCES = ("full", "shared", "diagonal")
COVARIANCE = Option(
    "covariance", one_of(*COVARIANCES), "gmm: a matrix for each cluster, one for all, or variances. By default by BIC."
)

KMEANS = Algorithm(
    name="kmeans",
    module="sqlmine.learners.clusters.kmeans",
    help="Finds segments with K-Means.",
    tasks=("clustering",),
    options=(
        K,
        _STARTS,
        _ROUNDS,
        Option("standardize", FLAG, "Divides each number by its standard deviation.", True),
        Option(
            "tolerance",
            SHARE,
            "Stops when at most this share of rows changes cluster. By default 0, or 0.001 above 100,000 rows.",
        ),
    ),
    distributes=True,
)

# Each method's function in this package.
METHODS = {
    "gmm": "mixture.fit_mixture",
    "kmodes": "kmeans.fit_modes",
    "hierarchical": "hierarchy.fit_hierarchical",
    "dbscan": "density.fit_dbscan",
    "grid": "density.fit_grid",
    "birch": "hierarchy.fit_birch",
    "affinity": "affinity.fit_affinity",
    "spectral": "spectral.fit_spectral",
}
CLUSTER = Algorithm(
    name="cluster",
    module="sqlmine.learners.clusters.methods",
    help="Finds segments with a mixture, k-modes, a tree of merges, density, affinities or a graph.",
    tasks=("clustering",),
    options=(
        Option("method", one_of(*METHODS), "How clusters are found.", "gmm"),
        replace(K, help=f"{K.help} Not for dbscan or grid."),
        Option("starts", _STARTS.accepts, "gmm, kmodes and spectral: how many starts to try. By default 10."),
        Option("max_iterations", _ROUNDS.accepts, "gmm, kmodes and affinity: the most rounds. By default 300."),
        COVARIANCE,
        Option(
            "eps",
            number("a number from 1e-12 to 1e15", lambda x: 1e-12 <= x <= 1e15),
            "In standard deviations. dbscan: the radius. grid: a cell's width. birch: a subcluster's radius. By "
            "default it is chosen. hierarchical: the distance at which merging stops, in place of k.",
        ),
        Option(
            "min_samples",
            whole(1, 10**9),
            "dbscan: the rows within eps of a core row, itself included. grid: in a dense cell. By default chosen.",
        ),
        Option(
            "linkage",
            one_of("ward", "complete", "average", "single"),
            "hierarchical and birch: the distance between two clusters. By default 'ward'.",
        ),
        Option("neighbours", whole(2, 1000), "spectral: how many rows each is joined to. By default it is chosen."),
        Option(
            "preference",
            number("a number below 0", lambda x: -1e100 < x < 0),
            "affinity: minus the squared distance that one more cluster must save. By default it is chosen.",
        ),
        Option("standardize", FLAG, "All but gmm: divides each number by its standard deviation. By default true."),
    ),
    distributes=("gmm", "kmodes"),
)

ENTRIES = (KMEANS, CLUSTER)
