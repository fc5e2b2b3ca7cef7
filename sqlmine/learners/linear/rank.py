"""Which terms can have a coefficient of their own, where no penalty decides between them."""

import numpy as np
from scipy import linalg

from sqlmine.data.executor import Executor
from sqlmine.errors import listed, shown
from sqlmine.forms.linear.design import Design
from sqlmine.forms.linear.names import INTERCEPT
from sqlmine.learners.linear.matrices import inverse_of, with_diagonal
from sqlmine.learners.linear.sums import Mixing

COLLINEAR = 1e-7  # the share of a column's length that earlier ones leave, below which they determine it
_NUDGE = 1e-11  # gives a determined column a direction of its own, or its rounding would take one from a later column
# The shares below which a column's sums of products would lose three digits beside QR, and any at all.
STEADY, EXACT = 0.03, 0.5
_NAMED = 10


def candidate_terms(design: Design, means: np.ndarray, intercept: bool = True) -> np.ndarray:
    """All but the levels without rows, and each category's commonest value, which the intercept stands for."""
    wanted = np.arange(design.size) < design.dense
    wanted[0] = intercept
    for category, span in enumerate(design.spans):
        wanted[span] = means[span] > 0
        if intercept or category:  # without an intercept, the first category's levels take its place
            wanted[span.start + (1 if wanted[span.start + 1] else np.argmax(wanted[span]))] = False
    return np.flatnonzero(wanted)


def collinear(triangle: np.ndarray, executor: Executor) -> dict[int, np.ndarray]:
    """Each column of an R that earlier ones determine, with those that do."""
    weak, _, fits, _ = _weak_columns(triangle, COLLINEAR, executor)
    return {column: np.flatnonzero(np.abs(fit) > 1e-5) for column, fit in zip(weak.tolist(), fits.T, strict=True)}


def steadying_mix(triangle: np.ndarray, executor: Executor, least: float = STEADY) -> Mixing:
    """Replaces each column with under `least` of its length to itself by what the earlier ones leave of it."""
    weak, shares, fits, lengths = _weak_columns(triangle, least, executor)
    basis = np.eye(len(lengths))
    basis[:, weak] -= fits * lengths[weak] / lengths[:, None]
    basis[:, weak] /= np.where(shares > COLLINEAR, shares, 1.0)
    return Mixing(basis.T.copy(), weak[::-1].copy())


def _weak_columns(triangle: np.ndarray, least: float, executor: Executor) -> tuple[np.ndarray, ...]:
    """Those with under `least` of their length to themselves, that share, their fits at length 1, and all lengths."""
    lengths = np.linalg.norm(triangle, axis=0)
    lengths[lengths == 0] = 1.0
    triangle = with_diagonal(triangle / lengths, _NUDGE, executor)
    # The small difference of two long columns, such as a duration beside two times, gets much of their nudges.
    nudged = np.linalg.norm(_NUDGE * inverse_of(triangle), axis=0)
    shares = np.abs(np.diag(triangle)) * (nudged < 0.99)
    weak, own = np.flatnonzero(shares <= least), np.flatnonzero(shares > COLLINEAR)
    fits = np.zeros((len(lengths), len(weak)))
    if len(weak):
        above = triangle[np.ix_(own, weak)] * (own[:, None] < weak)
        fits[own] = linalg.solve_triangular(triangle[own].take(own, axis=1), above)
    return weak, shares[weak], fits, lengths


def collinear_notes(names: np.ndarray, found: dict[int, np.ndarray], left_out: bool) -> list[str]:
    notes = []
    for column, others in list(found.items())[:_NAMED]:
        others = others[names[others] != INTERCEPT]
        fault = f"collinear with {listed(names[others])}" if len(others) else "constant"
        outcome = "they share one effect" if len(others) and not left_out else "it is left out, with a coefficient of 0"
        notes.append(f"{shown(names[column])} is {fault}, so {outcome}.")
    if rest := list(found)[_NAMED:]:
        notes.append(f"Also collinear: {listed(names[rest], 50)}.")
    return notes
