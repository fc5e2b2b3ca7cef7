"""Platt's scaling, for any number of classes: the slope and the intercepts that turn outputs into log-odds."""

import numpy as np

_ROUNDS, _SETTLED = 100, 1e-9
_LEAST_SLOPE = 1e-3  # outputs that tell nothing still keep their order


def calibrated(
    outputs: np.ndarray, target: np.ndarray, weights: np.ndarray, shifted: bool = True
) -> tuple[float, np.ndarray]:
    """`outputs` are [classes, rows], or one row that favours the second of two. Unless `shifted`, intercepts are 0."""
    if not len(target):
        return 1.0, np.zeros(len(outputs))
    size = np.median(np.abs(outputs)) or 1.0
    evidence = np.vstack([np.zeros((int(len(outputs) == 1), len(target))), outputs / size])
    doubt = 1 / (np.bincount(target)[target] + 2)  # keeps the slope finite where the classes separate
    wanted = np.where(target == np.arange(len(evidence))[:, None], 1 - doubt, doubt / (len(evidence) - 1))
    free, line = np.array([True, False, *[shifted] * (len(evidence) - 1)]), np.zeros(1 + len(evidence))
    line = _descend(evidence, wanted, weights / weights.sum(), line, free)
    if line[0] < _LEAST_SLOPE:
        line[0], line[1:], free[0] = _LEAST_SLOPE, 0.0, False
        line = _descend(evidence, wanted, weights / weights.sum(), line, free)
    return line[0] / size, line[-len(outputs) :]


def _descend(
    evidence: np.ndarray, wanted: np.ndarray, weights: np.ndarray, line: np.ndarray, free: np.ndarray
) -> np.ndarray:
    """Newton's method on the log loss. `line` is the slope, then an intercept for each class."""
    step, least = np.zeros(len(line)), np.inf
    for _ in range(_ROUNDS):
        logits = (line + step)[0] * evidence + (line + step)[1:, None]
        logits -= logits.max(axis=0)
        shares = np.exp(logits)
        totals = shares.sum(axis=0)
        if (loss := (np.log(totals) - (wanted * logits).sum(axis=0)) @ weights) > least:
            step /= 2
            continue
        line, least, shares = line + step, loss, shares / totals
        centred, weighted = evidence - (shares * evidence).sum(axis=0), shares * weights
        misses, mixed = weighted - wanted * weights, weighted * centred
        gradient = np.append((misses * evidence).sum(), misses.sum(axis=1))[free]
        curvature = np.diag(np.append((mixed * centred).sum(), weighted.sum(axis=1)) + _SETTLED)
        curvature[1:, 1:] -= weighted @ shares.T
        curvature[0, 1:] = curvature[1:, 0] = mixed.sum(axis=1)
        step[free] = -np.linalg.solve(curvature[free][:, free], gradient)
        if -gradient @ step[free] < _SETTLED:
            break
    return line
