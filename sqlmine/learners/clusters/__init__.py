"""K-Means and other ways to find segments."""

from sqlmine.learners.base import Algorithm
from sqlmine.options import FLAG, SHARE, Option, one_of, whole

K = Option("k", whole(1, 10**9), "How many clusters. By default it is chosen, and training_log holds the evidence.")
_STARTS = Option("starts", whole(1, 1000), "How many starts to try. On a large table they run on a sample.", 10)
_ROUNDS = Option("max_iterations", whole(1, 1_000_000), "The most rounds from each start.", 300)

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
)
CLUSTER = Algorithm(
    name="cluster",
    module="sqlmine.learners.clusters.methods",
    help="Finds segments with a Gaussian mixture or k-modes.",
    tasks=("clustering",),
    options=(Option("method", one_of("gmm", "kmodes"), "How clusters are found.", "gmm"), K, _STARTS, _ROUNDS),
)

ENTRIES = (KMEANS, CLUSTER)
