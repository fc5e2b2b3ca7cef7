"""Which terms can have a coefficient of their own, where no penalty decides between them."""

import numpy as np
from scipy import linalg

from sqlmine.data.encoding import Encoding
from sqlmine.data.executor import Executor
from sqlmine.errors import listed, shown
from sqlmine.forms.linear.design import Design
from sqlmine.forms.linear.names import term_names
from sqlmine.forms.linear.vectors import TILE_ROWS
from sqlmine.learners.linear.householder import absorbed

_COLLINEAR = 1e-7  # the share of a column's length that earlier ones leave, below which they determine it
_NUDGE = 1e-11  # gives a determined column a direction of its own, or its rounding would take one from a later column
_NAMED = 10


def triangle_of(rows: np.ndarray, executor: Executor, diagonal: np.ndarray | float = 0.0) -> np.ndarray:
    """The R of these rows and of a diagonal matrix below them."""
    triangle = np.diag(np.zeros(rows.shape[1]) + diagonal)
    for first in range(0, len(rows), TILE_ROWS):
        executor.check()
        absorbed(triangle, rows[first : first + TILE_ROWS])
    return triangle


def candidate_terms(design: Design, means: np.ndarray, intercept: bool = True) -> np.ndarray:
    """All but the levels without rows, and each category's commonest value, which the intercept stands for."""
    wanted = np.arange(design.size) < design.dense
    wanted[0] = intercept
    for category, span in enumerate(design.spans):
        wanted[span] = means[span] > 0
        if intercept or category:  # without an intercept, the first category's levels take its place
            wanted[span.start + (1 if wanted[span.start + 1] else np.argmax(wanted[span]))] = False
    return np.flatnonzero(wanted)


def collinear(columns: np.ndarray, executor: Executor) -> dict[int, np.ndarray]:
    """Each column that earlier ones determine. The first few come with those that do."""
    lengths = np.linalg.norm(columns, axis=0)
    triangle = triangle_of(columns / np.where(lengths > 0, lengths, 1.0), executor, _NUDGE)
    own = np.abs(np.diag(triangle)) > _COLLINEAR
    found = dict.fromkeys(np.flatnonzero(~own).tolist(), np.empty(0, np.int64))
    for column in list(found)[:_NAMED]:
        earlier = np.flatnonzero(own[:column])
        shares = linalg.solve_triangular(triangle[np.ix_(earlier, earlier)], triangle[earlier, column])
        found[column] = earlier[np.abs(shares) > 1e-5]
    return found


def collinear_notes(design: Design, encoding: Encoding, terms: np.ndarray, found: dict[int, np.ndarray]) -> list[str]:
    """`found` counts among `terms`."""
    names = np.array(term_names(design, encoding), object)[terms]
    notes = [
        f"{shown(names[column])} is {f'collinear with {listed(names[others])}' if len(others) else 'constant'}, "
        "so it is left out, with a coefficient of 0."
        for column, others in list(found.items())[:_NAMED]
    ]
    if rest := list(found)[_NAMED:]:
        notes.append(f"Also left out as collinear: {listed(names[rest], 50)}.")
    return notes
