"""From a form's outputs to probabilities and classes. Arrays are [classes, rows]."""

import math

import numpy as np

from sqlmine.data.kernels import brief_kernel, helper, kernel


@helper
def _exp_minus(x: float) -> float:
    """e^-x for x >= 0, as 2^n * e^r by Taylor's series: unlike math.exp, the compiler can vectorise it."""
    x = -x if x < 700.0 else -700.0
    n = np.floor(x * (1 / math.log(2)) + 0.5)
    r = (x - n * 0.693147180369123816490) - n * 1.90821492927058770002e-10  # ln(2) in two parts
    series = 1.0
    for k in range(13, 0, -1):
        series = 1.0 + series * (r * (1.0 / k))
    return series * np.int64((np.int64(n) + 1023) << 52).view(np.float64)


@brief_kernel
def logistic(outputs: np.ndarray, scores: np.ndarray) -> None:
    log_odds, first, second = outputs[0], scores[0], scores[1]
    for r in range(len(log_odds)):
        odds = _exp_minus(abs(log_odds[r]))
        likelier = 1 / (1 + odds)
        first[r], second[r] = (odds * likelier, likelier) if log_odds[r] > 0 else (likelier, odds * likelier)


@brief_kernel
def exponentiate(outputs: np.ndarray) -> None:
    """In place. An output counts as at most 0, so that its score is at most 1."""
    logs = outputs[0]
    for r in range(len(logs)):
        logs[r] = _exp_minus(-logs[r] if logs[r] < 0 else 0.0)


def softmax(outputs: np.ndarray, scores: np.ndarray) -> None:
    _softmax(outputs, np.empty((2, outputs.shape[1])), scores)


@kernel
def _softmax(outputs: np.ndarray, scratch: np.ndarray, scores: np.ndarray) -> None:
    largest, total = scratch[0], scratch[1]
    for r in range(len(total)):
        largest[r], total[r] = -np.inf, 0.0
    for k in range(len(outputs)):
        for r in range(len(total)):
            largest[r] = outputs[k, r] if outputs[k, r] > largest[r] else largest[r]
    for k in range(len(outputs)):
        for r in range(len(total)):
            scores[k, r] = _exp_minus(largest[r] - outputs[k, r])
            total[r] += scores[k, r]
    for k in range(len(outputs)):
        for r in range(len(total)):
            scores[k, r] /= total[r]


@brief_kernel
def choose(scores: np.ndarray, positive: int, threshold: float, codes: np.ndarray) -> None:
    """The positive class from its threshold on; without one, the first of the likeliest."""
    if positive >= 0:
        for r in range(len(codes)):
            codes[r] = positive if scores[positive, r] >= threshold else 1 - positive
        return
    for r in range(len(codes)):
        best, highest = 0, scores[0, r]
        for k in range(1, len(scores)):
            best, highest = (k, scores[k, r]) if scores[k, r] > highest else (best, highest)
        codes[r] = best


@brief_kernel
def take(scores: np.ndarray, codes: np.ndarray, chosen: np.ndarray) -> None:
    for r in range(len(codes)):
        chosen[r] = scores[codes[r], r]
