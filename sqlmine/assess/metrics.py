"""Metrics over arrays, defined as in scikit-learn. One that the rows leave undefined is NaN."""

import math
from functools import partial

import numpy as np

from sqlmine.assess.curves import Ranking, Weights

_TINY = np.finfo(np.float64).eps


def unit_of(values: np.ndarray) -> float:
    """A power of two near the largest size. Dividing by it loses no digit, and keeps squares within a DOUBLE."""
    return math.ldexp(0.5, math.frexp(np.abs(values).max())[1])


@np.errstate(over="ignore")  # a prediction may still be wild beside the actual values
def regression_metrics(actual: np.ndarray, predicted: np.ndarray, weights: Weights = None) -> dict[str, float]:
    unit, mean = unit_of(actual), partial(np.average, weights=weights)
    actual, misses = actual / unit, np.abs(predicted / unit - actual / unit)
    mse, nonzero = float(mean(misses**2)), actual != 0
    variance = float(mean((actual - mean(actual)) ** 2)) if np.ptp(actual) else 0.0
    shares, of_shares = misses[nonzero] / np.abs(actual[nonzero]), None if weights is None else weights[nonzero]
    return {
        "mae": float(mean(misses)) * unit,
        "mse": mse * unit * unit,
        "rmse": math.sqrt(mse) * unit,
        "mape": float(mean(shares, weights=of_shares)) if len(shares) else math.nan,
        "r2": 1 - mse / variance if variance else math.nan,
    }


def confusion(actual: np.ndarray, predicted: np.ndarray, classes: int, weights: Weights = None) -> np.ndarray:
    """The rows, or the weight, of each actual (first index) and predicted class."""
    return np.bincount(actual * classes + predicted, weights, classes**2).reshape(classes, classes)


def class_metrics(
    actual: np.ndarray, predicted: np.ndarray, probabilities: np.ndarray, positive: int | None, weights: Weights = None
) -> dict[str, float]:
    """Those of the positive class, or without one the mean over the classes that occur."""
    counts = confusion(actual, predicted, len(probabilities), weights)
    right, are, called, total = counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0), counts.sum()
    judged = np.flatnonzero(are + called) if positive is None else np.array([positive])
    accuracy, by_chance = right.sum() / total, (are / total) @ (called / total)
    ranked = judged[are[judged] > 0] if np.count_nonzero(are) > 1 else judged[:0]
    rankings = [Ranking.of(actual == k, probabilities[k], weights).areas() for k in ranked]
    auc, average_precision = np.mean(rankings, axis=0) if rankings else (math.nan, math.nan)
    given = np.clip(probabilities[actual, np.arange(len(actual))], _TINY, 1 - _TINY)

    def mean_share(wholes: np.ndarray) -> np.floating:
        return np.mean((right / np.where(wholes, wholes, 1))[judged])

    metrics = {
        "accuracy": accuracy,
        "precision": mean_share(called),
        "recall": mean_share(are) if are[judged].any() else math.nan,
        "f1": mean_share((are + called) / 2),
        "kappa": (accuracy - by_chance) / (1 - by_chance) if by_chance < 1 else math.nan,
        "auc": auc,
        "average_precision": average_precision,
        "log_loss": -np.average(np.log(given), weights=weights),
    }
    return {name: float(value) for name, value in metrics.items()}


def detection_metrics(is_outlier: np.ndarray, scores: np.ndarray, threshold: float) -> dict[str, tuple[float, float]]:
    """Each metric, and what flagging as many rows at random would give."""
    share, flagged = float(is_outlier.mean()), scores > threshold
    auc, average_precision = Ranking.of(is_outlier, scores).areas() if 0 < share < 1 else (math.nan, math.nan)
    return {
        "auc": (auc, 0.5),
        "average_precision": (average_precision, share),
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
