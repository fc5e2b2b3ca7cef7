"""Metrics over arrays, defined as in scikit-learn. One that the rows leave undefined is NaN."""

import math
from functools import partial
from typing import Literal, NamedTuple, Self

import numpy as np

Weights = np.ndarray | None  # all above 0. Without them, each row counts once.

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
    ranked = judged[are[judged] > 0] if np.count_nonzero(are) > 1 else []
    rankings = [_ranking_metrics(actual == k, probabilities[k], weights) for k in ranked]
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


class Scores(NamedTuple):
    """Some rows' scores in rising order, with their weights."""

    values: np.ndarray
    weights: Weights

    @classmethod
    def of(cls, scores: np.ndarray, weights: Weights, rows: np.ndarray | slice = slice(None)) -> Self:
        if weights is None:
            return cls(np.sort(scores[rows]), None)
        order = np.argsort(scores[rows])
        return cls(scores[rows][order], weights[rows][order])

    @property
    def total(self) -> float:
        return len(self.values) if self.weights is None else self.weights.sum()

    def reaching(self, bounds: np.ndarray, side: Literal["left", "right"] = "left") -> np.ndarray:
        """The rows, or the weight, that score at least each bound; with "right", more than it."""
        above = len(self.values) - np.searchsorted(self.values, bounds, side)
        return above if self.weights is None else np.append(0, np.cumsum(self.weights[::-1]))[above]


def _ranking_metrics(is_positive: np.ndarray, scores: np.ndarray, weights: Weights = None) -> tuple[float, float]:
    """The area under the ROC curve, where a tie counts half, and the average precision."""
    positives, negatives = Scores.of(scores, weights, is_positive), Scores.of(scores, weights, ~is_positive)
    hits, alarms = positives.reaching(positives.values), negatives.reaching(positives.values)
    mean = partial(np.average, weights=positives.weights)
    ahead = mean(alarms + negatives.reaching(positives.values, "right")) / (2 * negatives.total)
    return float(1 - ahead), float(mean(hits / (hits + alarms)))


def detection_metrics(is_outlier: np.ndarray, scores: np.ndarray, threshold: float) -> dict[str, tuple[float, float]]:
    """Each metric, and what flagging as many rows at random would give."""
    share, flagged = float(is_outlier.mean()), scores > threshold
    auc, average_precision = _ranking_metrics(is_outlier, scores) if 0 < share < 1 else (math.nan, math.nan)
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
