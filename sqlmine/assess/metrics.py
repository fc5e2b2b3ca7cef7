"""Metrics for classes and numbers, defined as in scikit-learn. One that the rows leave undefined is NaN."""

import math

import numpy as np

_TINY = np.finfo(np.float64).eps


def regression_metrics(actual: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    misses = np.abs(predicted - actual)
    mse, variance, nonzero = float(np.mean(misses**2)), float(actual.var()), actual != 0
    return {
        "mae": float(misses.mean()),
        "mse": mse,
        "rmse": math.sqrt(mse),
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
        "recall": np.mean((right / np.maximum(are, 1))[judged]),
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
