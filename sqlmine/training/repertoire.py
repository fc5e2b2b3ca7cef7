"""What is worth trying on a table that nobody has looked at."""

import math
from typing import Any

from sqlmine.learners import ALGORITHMS
from sqlmine.learners.base import Algorithm, Task

# In the order of trying, with the most rows for each: past these it is too slow, or learns from a sample only.
# The first must be quick, since it is the answer if time runs out.
_USUAL = {
    "logistic": math.inf,
    "linear": math.inf,
    "boost": math.inf,
    "forest": math.inf,
    "nn": math.inf,
    "svm": 10_000,
    "knn": 10_000,
    "naive_bayes": math.inf,
    "tree": math.inf,
}
_WIDE = 200  # numbers in a row, such as pixels. Then a network is both quicker and better than trees.

# The values to try for an algorithm's main options. None is the default.
GRIDS: dict[str, dict[str, list[Any]]] = {
    "boost": {"max_depth": [2, 4, 6, 8], "learning_rate": [0.03, 0.1], "min_leaf": [None, 5], "trees": [None, 200]},
    "forest": {"min_leaf": [None, 3, 10], "feature_share": [None, 0.5]},
    "adaboost": {"max_depth": [1, 2, 3], "learning_rate": [0.3, 1.0]},
    "tree": {"max_depth": [3, 5, 8, None], "min_leaf": [None, 20]},
    "nn": {"hidden": [None, [16], [256, 128]], "dropout": [None, 0.3]},
    "svm": {"c": [0.3, None, 3.0, 10.0]},
    "knn": {"weighting": ["uniform", "distance"]},
    "kmeans": {"k": [2, 3, 4, 5, 6, 8]},
}

# On few rows, restrained models do better than the defaults. The search starts from each option's first value.
_RESTRAINED: dict[str, dict[str, list[Any]]] = {
    "logistic": {"l2": [3.0, 0.3, 20.0]},
    "linear": {"method": ["ridge", "lasso"]},
    "boost": {"max_depth": [3, 2, 5], "trees": [100, 50, 300], "min_leaf": [5, 1], "l2": [10.0]},
    "forest": {"min_leaf": [5, 1, 12], "feature_share": [None, 0.5]},
}


def first_options(name: str, few_rows: bool) -> dict[str, Any]:
    grid = _RESTRAINED.get(name, {}) if few_rows else {}
    return {option: values[0] for option, values in grid.items() if values[0] is not None}


def other_values(name: str, few_rows: bool) -> dict[str, list[Any]]:
    """For each main option, what to try after `first_options`."""
    if few_rows and name in _RESTRAINED:
        return {option: values[1:] for option, values in _RESTRAINED[name].items()}
    defaults = {option.name: option.default for option in ALGORITHMS[name].options}
    return {option: [v for v in values if v != defaults[option]] for option, values in GRIDS.get(name, {}).items()}


def suitable(task: Task, rows: int, numbers: int) -> list[Algorithm]:
    names = [name for name, most in _USUAL.items() if name in ALGORITHMS and rows <= most]
    if numbers >= _WIDE:
        names.sort(key=lambda name: (name != "nn", name in ("boost", "forest", "tree")))
    return [ALGORITHMS[name] for name in names if task in ALGORITHMS[name].tasks]
