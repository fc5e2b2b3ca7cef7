"""How many components a reducer keeps, and what it reports of them."""

import numpy as np

from sqlmine.errors import SqlmineError
from sqlmine.forms.reducer import Reducer
from sqlmine.learners.base import Fit

ENOUGH = 0.95  # of the variance
FEWEST = 2  # to plot

_LOGGED = 100


def checked_count(components: int, most: int, reason: str) -> int:
    """`reason` says what there is only so much of."""
    if not most:
        raise SqlmineError(f"there is no component to find, since {reason}. Use other features, or more rows.")
    if components > most:
        raise SqlmineError(f"components is {components:,}, but {reason}. Use components := {most} or less.")
    return components


def enough_count(shares: np.ndarray, notes: list[str], enough: float = ENOUGH) -> int:
    """The fewest of the leading components that explain enough, or else all of them."""
    count = min(len(shares), max(FEWEST, 1 + int(np.searchsorted(shares.cumsum(), enough))))
    notes.append(f"It chose components := {count}, which keeps {shares[:count].sum():.1%} of the variance.")
    return count


def upright(columns: np.ndarray) -> np.ndarray:
    """A component's sign is arbitrary, so its largest entry is made positive."""
    return columns * np.sign(columns[np.abs(columns).argmax(axis=0), np.arange(columns.shape[1])]) + 0.0


def reduced(form: Reducer, notes: list[str], scores: np.ndarray | None = None, **metrics: float) -> Fit:
    """`scores` may go on past the components that are kept, for a scree plot."""
    found = form.components
    logged = (found.scores if scores is None else scores)[: max(_LOGGED, form.dimensions)]
    log = [(number, found.measure, score) for number, score in enumerate(logged, 1)]
    return Fit(form, "identity", notes, log, {"components": form.dimensions, found.measure: found.overall} | metrics)
