"""Outlier detectors."""

from sqlmine.learners.base import Algorithm
from sqlmine.learners.clusters import COVARIANCE
from sqlmine.learners.kernels import MODERATE
from sqlmine.options import FLAG, Option, number, one_of, whole

# Each method's function in this package.
METHODS = {
    "iforest": "isolation.fit",
    "lof": "neighbours.fit_lof",
    "zscore": "zscores.fit",
    "gmm": "clusters.fit_mixture",
    "cluster": "clusters.fit_centroids",
    "parzen": "neighbours.fit_parzen",
}

OUTLIER = Algorithm(
    name="outlier",
    module="sqlmine.learners.outliers.methods",
    help="Learns what usual rows look like, to score how strange a row is.",
    tasks=("outliers",),
    options=(
        Option("method", one_of(*METHODS), "How strangeness is measured.", "iforest"),
        Option(
            "contamination",
            number("a number from 0 to 0.5", lambda x: 0 <= x <= 0.5),
            "The share of training rows for which predict is true.",
            0.01,
        ),
        Option("k", whole(1, 10**9), "lof: neighbours, by default 20. cluster and gmm: clusters, by default chosen."),
        Option("standardize", FLAG, "lof and cluster: divides each number by its standard deviation. By default true."),
        COVARIANCE,
        Option("trees", whole(1, 10_000), "iforest: how many trees. By default 100."),
        Option("sample_size", whole(2, 65_536), "iforest: the rows that each tree is grown on. By default 256."),
        Option("robust", FLAG, "zscore: uses the median and its absolute deviation. By default false."),
        Option("bandwidth", MODERATE, "parzen: the kernel's width in standard deviations. By default by Scott's rule."),
    ),
)

ENTRIES = (OUTLIER,)
