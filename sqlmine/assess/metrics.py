"""Metrics over arrays, defined as in scikit-learn. One that the rows leave undefined is NaN."""

import math

import numpy as np

_TINY = np.finfo(np.float64).eps


def unit_of(values: np.ndarray) -> float:
    """A power of two near the largest size. Dividing by it loses no digit, and keeps squares within a DOUBLE."""
    return math.ldexp(0.5, math.frexp(np.abs(values).max())[1])


@np.errstate(over="ignore")  # a prediction may still be wild beside the actual values
def regression_metrics(actual: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    unit = unit_of(actual)
    actual, misses = actual / unit, np.abs(predicted / unit - actual / unit)
    mse, variance, nonzero = float(np.mean(misses**2)), float(actual.var()), actual != 0
    return {
        "mae": float(misses.mean()) * unit,
        "mse": mse * unit * unit,
        "rmse": math.sqrt(mse) * unit,
        "mape": float(np.mean(misses[nonzero] / np.abs(actual[nonzero]))) if nonzero.any() else math.nan,
        "r2": 1 - mse / variance if variance else math.nan,
    }


def confusion(actual: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Rows of each actual (first index) and predicted class."""
    return np.bincount(actual * classes + predicted, minlength=classes**2).reshape(classes, classes)


def class_metrics(
    actual: np.ndarray, predicted: np.ndarray, probabilities: np.ndarray, positive: int | None
) -> dict[str, float]:
    """Those of the positive class, or without one the mean over the classes that occur."""
    counts = confusion(actual, predicted, len(probabilities))
    right, are, called = counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0)
    judged = np.flatnonzero(are + called) if positive is None else np.array([positive])
    accuracy, by_chance = right.sum() / len(actual), (are / len(actual)) @ (called / len(actual))
    rankings = [_ranking_metrics(actual == k, probabilities[k]) for k in judged if 0 < are[k] < len(actual)]
    auc, average_precision = np.mean(rankings, axis=0) if rankings else (math.nan, math.nan)
    given = np.clip(probabilities[actual, np.arange(len(actual))], _TINY, 1 - _TINY)
    metrics = {
        "accuracy": accuracy,
        "precision": np.mean((right / np.maximum(called, 1))[judged]),
        "recall": np.mean((right / np.maximum(are, 1))[judged]) if are[judged].any() else math.nan,
        "f1": np.mean((2 * right / np.maximum(are + called, 1))[judged]),
        "kappa": (accuracy - by_chance) / (1 - by_chance) if by_chance < 1 else math.nan,
        "auc": auc,
        "average_precision": average_precision,
        "log_loss": -np.log(given).mean(),
    }
    return {name: float(value) for name, value in metrics.items()}


def _ranking_metrics(is_positive: np.ndarray, scores: np.ndarray) -> tuple[np.floating, np.floating]:
    """The area under the ROC curve, where a tie counts half, and the average precision."""
    positives, negatives = np.sort(scores[is_positive]), np.sort(scores[~is_positive])
    below, not_above = np.searchsorted(negatives, positives), np.searchsorted(negatives, positives, "right")
    hits = len(positives) - np.searchsorted(positives, positives)
    return (below + not_above).mean() / (2 * len(negatives)), np.mean(hits / (hits + len(negatives) - below))


def detection_metrics(is_outlier: np.ndarray, scores: np.ndarray, threshold: float) -> dict[str, tuple[float, float]]:
    """Each metric, and what flagging as many rows at random would give."""
    share, flagged = float(is_outlier.mean()), scores > threshold
    auc, average_precision = _ranking_metrics(is_outlier, scores) if 0 < share < 1 else (math.nan, math.nan)
    return {
        "auc": (float(auc), 0.5),
        "average_precision": (float(average_precision), share),
        "precision": (float(is_outlier[flagged].mean()) if flagged.any() else math.nan, share),
        "recall": (float(flagged[is_outlier].mean()) if share else math.nan, float(flagged.mean())),
    }


def agreement_metrics(labels: np.ndarray, clusters: np.ndarray) -> dict[str, tuple[float, float]]:
    """Each metric, and its baseline: one cluster for purity, else random clusters of the same sizes."""
    width = int(labels.max()) + 1
    cells, counts = np.unique(clusters.astype(np.int64) * width + labels, return_counts=True)
    commonest = np.zeros(clusters.max() + 1, np.int64)
    np.maximum.at(commonest, cells // width, counts)
    label_sizes = np.bincount(labels)

    # Shares of all pairs of rows: those in one cluster, those with one label, and those that are both.
    pairs = len(labels) * (len(labels) - 1.0) or math.nan
    together, alike, both = (float(n @ (n - 1.0)) / pairs for n in (np.bincount(clusters), label_sizes, counts))
    by_chance, mean = together * alike, (together + alike) / 2
    return {
        "purity": (commonest.sum() / len(labels), label_sizes.max() / len(labels)),
        "rand_index": (1 - 2 * (mean - both), 1 - 2 * (mean - by_chance)),
        "adjusted_rand_index": ((both - by_chance) / (mean - by_chance) if mean != by_chance else 1.0, 0.0),
        "f_measure": (both / mean, by_chance / mean) if mean else (math.nan, math.nan),
    }
