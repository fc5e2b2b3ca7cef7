"""Each row's loss, and its derivative by the last layer's units."""

import numpy as np

from sqlmine.data.kernels import helper
from sqlmine.forms.network.activations import HALF, ONE, ZERO, exp, sigmoid, softplus

RECONSTRUCTION, SQUARED, LOGISTIC_ENTROPY, LOGISTIC_SQUARED, SOFTMAX_ENTROPY, SOFTMAX_SQUARED = range(6)

CODES = {
    ("identity", "squared"): SQUARED,
    ("logistic", "cross_entropy"): LOGISTIC_ENTROPY,
    ("logistic", "squared"): LOGISTIC_SQUARED,
    ("softmax", "cross_entropy"): SOFTMAX_ENTROPY,
    ("softmax", "squared"): SOFTMAX_SQUARED,
}


@helper
def find_errors(
    code: int, outputs: np.ndarray, count: int, width: int, target: np.ndarray, losses: np.ndarray, errors: np.ndarray
) -> None:
    """A row has `count` outputs and as many errors, `width` apart. Squared losses are halved."""
    if code >= SOFTMAX_ENTROPY:
        for r in range(len(target)):
            at = slice(r * width, r * width + count)
            losses[r] = _softmax_errors(code, outputs[at], int(target[r]), errors[at])
        return
    for r in range(len(target)):  # side by side, the single outputs can be worked on as vectors
        losses[r] = outputs[r * width]
    if code == SQUARED:
        for r in range(len(target)):
            target[r] = losses[r] - target[r]
            losses[r] = HALF * target[r] * target[r]
    elif code == LOGISTIC_ENTROPY:
        for r in range(len(target)):
            z, y = losses[r], target[r]
            losses[r], target[r] = softplus(z) - y * z, sigmoid(z) - y
    else:
        for r in range(len(target)):
            p = sigmoid(losses[r])
            miss = p - target[r]
            losses[r], target[r] = HALF * miss * miss, miss * p * (ONE - p)
    for r in range(len(target)):
        errors[r * width] = target[r]


@helper
def _softmax_errors(code: int, outputs: np.ndarray, actual: int, errors: np.ndarray) -> np.float32:
    largest, total = outputs[0], ZERO
    for k in range(len(outputs)):
        largest = outputs[k] if outputs[k] > largest else largest
    for k in range(len(outputs)):
        errors[k] = exp(outputs[k] - largest)
        total += errors[k]
    for k in range(len(outputs)):
        errors[k] /= total
    if code == SOFTMAX_ENTROPY:
        errors[actual] -= ONE
        return np.log(total) + largest - outputs[actual]
    right, squares = errors[actual], ZERO
    for k in range(len(outputs)):
        squares += errors[k] * errors[k]
    for k in range(len(outputs)):
        errors[k] *= errors[k] - (ONE if k == actual else ZERO) - (squares - right)
    return HALF * (squares + ONE) - right
