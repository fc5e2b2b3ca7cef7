"""The registry of algorithms. An entry gives an algorithm its SQL functions, option checks, help and contract tests."""

from sqlmine.learners import apriori, clusters, nn, outliers, series, trees

ALGORITHMS = {
    algorithm.name: algorithm
    for group in (nn, trees, clusters, outliers, apriori, series)
    for algorithm in group.ENTRIES
}
