"""What the tests of kernel machines, neighbours and shallow networks share."""

import numpy as np
from segments_support import create
from support import column, train


def fit(con, algorithm, source="t", **options):
    return train(con, source, algorithm=algorithm, **{"target": "y", "holdout": 0} | options)


def mixed(con, count, classes, seed=0):
    """Tables `t` and `new` of numbers and a category, with unknown values.

    Returns both as a library should see them, standardized, filled with means and one-hot, and the training target.
    """
    random = np.random.default_rng(seed)
    x, codes = random.standard_normal((count + 200, 5)), random.choice(4, count + 200, p=[0.4, 0.3, 0.2, 0.1])
    y = x[:, 0] + np.sin(2 * x[:, 1]) + x[:, 2] * x[:, 3] / 2 + (codes == 1) + 0.3 * random.standard_normal(len(x))
    if classes:
        y = np.searchsorted(np.quantile(y, np.arange(1, classes) / classes), y)
    x = np.where(random.random(x.shape) < 0.03, np.nan, x * [1, 10, 100, 0.1, 1] + [0, 5, 1e6, 0, 0])
    words = np.where(random.random(len(x)) < 0.03, None, np.array(list("abcd"))[codes])
    create(con, x[:count], word=words[:count], y=y[:count])
    create(con, x[count:], "new", word=words[count:], y=y[count:])
    x = (x - np.nanmean(x[:count], axis=0)) / np.nanstd(x[:count], axis=0, ddof=1)
    hot = np.where(np.equal(words, None)[:, None], np.nan, codes[:, None] == np.arange(4))
    places = np.hstack([np.nan_to_num(x), np.where(np.isnan(hot), np.nanmean(hot[:count], axis=0), hot)])
    return places[:count], places[count:], y[:count]


def probabilities(con, table="new"):
    """[rows, classes], in the order of the classes' values."""
    histograms = column(con, f"SELECT list_sort(predict_histogram('m', r)) FROM {table} r")
    return np.array([[entry["probability"] for entry in histogram] for histogram in histograms])
