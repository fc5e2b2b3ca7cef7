"""Choosing the width of a Gaussian kernel."""

import numpy as np

from sqlmine.learners.examples import Examples

Log = list[tuple[int, str, float]]


def bandwidths(rows: Examples, shares: np.ndarray) -> list[float]:
    """Shares of the rows' spread, rounded so that a user can type them."""
    return [float(f"{choice:.2g}") for choice in shares * np.sqrt(rows.variance)]


def best_bandwidth(choices: list[float], errors: list[float], notes: list[str], log: Log, slack: float = 0) -> float:
    """The widest whose error is within a share `slack` of the least."""
    best = max(choice for choice, error in zip(choices, errors, strict=True) if error <= (1 + slack) * min(errors))
    notes.append(f"It chose bandwidth := {best:g}, by leaving rows out in turn. training_log has the others.")
    for step, (choice, error) in enumerate(zip(choices, errors, strict=True), 1):
        log += [(step, "bandwidth", choice), (step, "left_out_error", error)]
    return best
