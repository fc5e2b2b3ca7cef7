"""Ridge regression that also knows, in closed form, how it would do on each row without that row."""

from typing import NamedTuple

import numpy as np

CAUTION = 0.03  # the share of the error by which a riskier fit must be better

_CHOICES = 10.0 ** np.arange(1, -9, -1)  # penalties, as shares of the columns' mean variance
# Huge weights go wild away from the rows, so each step below a share of 0.001 is a risk.
_HANDICAPS = (1 + CAUTION) ** np.maximum(0, np.log10(1e-3 / _CHOICES))
_LEAST = 1e-12  # likewise: below it, the cross products are only rounding


class Ridge(NamedTuple):
    slopes: np.ndarray  # [columns, outputs]
    constants: np.ndarray
    left_out: np.ndarray  # [rows, outputs]: each row's estimate from the others
    error: float  # their mean squared error, summed over the outputs
    l2: float


def ridge(design: np.ndarray, responses: np.ndarray, weights: np.ndarray, l2: float | None = None) -> Ridge:
    """Without `l2`, takes the penalty with about the least error. Constants are not penalized."""
    shares = weights / weights.sum()
    centre, means, roots = shares @ design, shares @ responses, np.sqrt(shares)[:, None]
    scaled, wanted = design - centre, roots * (responses - means)
    scaled *= roots
    variances, directions = np.linalg.eigh(scaled.T @ scaled)
    variances, size = np.maximum(variances, 0), max(variances.mean(), _LEAST)
    penalties = _CHOICES * size if l2 is None else np.array([max(l2, _LEAST * size)])
    shrinkage = 1 / (variances[:, None] + penalties)

    turned = scaled @ directions
    projections = turned.T @ wanted
    spared = np.maximum(1 - shares[:, None] - np.square(turned, out=scaled) @ shrinkage, _LEAST)  # 1 - leverage

    def misses(choice: int) -> np.ndarray:
        return (wanted - turned @ (shrinkage[:, [choice]] * projections)) / spared[:, [choice]]

    errors = [np.square(misses(choice)).sum() for choice in range(len(penalties))]
    best = int(np.argmin(errors * _HANDICAPS[: len(errors)]))
    slopes = directions @ (shrinkage[:, [best]] * projections)
    return Ridge(slopes, means - centre @ slopes, responses - misses(best) / roots, errors[best], penalties[best])
