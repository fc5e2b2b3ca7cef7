"""From a form's outputs to probabilities and classes. Arrays are [classes, rows]."""

import numpy as np

from sqlmine.data.kernels import brief_kernel, kernel
from sqlmine.forms.exponential import exp_minus


@brief_kernel
def logistic(outputs: np.ndarray, scores: np.ndarray) -> None:
    log_odds, first, second = outputs[0], scores[0], scores[1]
    for r in range(len(log_odds)):
        odds = exp_minus(abs(log_odds[r]))
        likelier = 1 / (1 + odds)
        first[r], second[r] = (odds * likelier, likelier) if log_odds[r] > 0 else (likelier, odds * likelier)


@brief_kernel
def exponentiate(outputs: np.ndarray) -> None:
    """In place. An output counts as at most 0, so that its score is at most 1."""
    logs = outputs[0]
    for r in range(len(logs)):
        logs[r] = exp_minus(-logs[r] if logs[r] < 0 else 0.0)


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
            scores[k, r] = exp_minus(largest[r] - outputs[k, r])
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


@kernel
def rank(scores: np.ndarray, codes: np.ndarray, ranked: np.ndarray) -> None:
    """Each row's classes and scores, end to end and likeliest first, by Shell's sort. Ties keep their order."""
    classes = len(scores)
    for r in range(scores.shape[1]):
        first, gap = r * classes, classes
        for k in range(classes):
            codes[first + k], ranked[first + k] = k, scores[k, r]
        while gap > 1:
            gap = gap // 3 | 1
            for at in range(first + gap, first + classes):
                code, score, to = codes[at], ranked[at], at
                while to - gap >= first and (score, codes[to - gap]) > (ranked[to - gap], code):
                    codes[to], ranked[to] = codes[to - gap], ranked[to - gap]
                    to -= gap
                codes[to], ranked[to] = code, score
