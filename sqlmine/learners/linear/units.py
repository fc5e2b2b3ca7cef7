"""Between a design's centred terms and the same terms in the user's units."""

from collections import defaultdict

import numpy as np
from scipy import linalg, sparse, special

from sqlmine.forms.base import Link
from sqlmine.forms.linear.design import Design
from sqlmine.forms.linear.estimates import Estimates
from sqlmine.forms.linear.form import Linear


def to_user(design: Design) -> sparse.csc_array:
    """The matrix that turns weights into coefficients of the user's own numbers."""
    return _substituted(design, 1 / design.scales, -design.centers / design.scales)


def from_user(design: Design) -> sparse.csc_array:
    """Its inverse."""
    return _substituted(design, design.scales, design.centers)


def estimates_of(
    terms: np.ndarray,
    to_shown: sparse.csc_array,
    weights: np.ndarray,
    spreads: np.ndarray | None = None,
    freedom: float = np.inf,
) -> Estimates:
    """Of some terms, from [columns of `to_shown`, outputs] weights. Each equation's spread S has SS' as covariance."""
    found, to_shown = Estimates.none(to_shown.shape[0], weights.shape[1]), to_shown.tocsr()[terms]
    with np.errstate(all="ignore"):
        found.estimates[terms] = to_shown @ against_first(weights)
        if spreads is not None:
            # SciPy's norm of a vector cannot overflow.
            errors = np.array([[linalg.norm(row, check_finite=False) for row in to_shown @ each] for each in spreads]).T
            found.std_errors[terms] = np.where((errors == 0) & (found.estimates[terms] == 0), np.nan, errors)
            found.p_values[:] = 2 * special.stdtr(min(freedom, 1e15), -np.abs(found.estimates / found.std_errors))
    return found


def classifier(design: Design, weights: np.ndarray, means: np.ndarray, shown: Estimates) -> tuple[Linear, Link]:
    """The outputs of many classes count from their mean, so that contributions favour none."""
    if weights.shape[1] == 1:
        return Linear.of(design, weights, means, shown), "logistic"
    return Linear.of(design, weights - weights.mean(axis=1, keepdims=True), means, shown), "softmax"


def against_first(weights: np.ndarray) -> np.ndarray:
    """[terms, equations] from [terms, outputs]."""
    return weights if weights.shape[1] == 1 else weights[:, 1:] - weights[:, :1]


def _substituted(design: Design, slopes: np.ndarray, offsets: np.ndarray) -> sparse.csc_array:
    """Column t holds term t multiplied out, after each number x has become `slope * x + offset`."""
    places = {monomial: term for term, monomial in enumerate(design.monomials)}
    expanded: dict[tuple[int, ...], dict[tuple[int, ...], float]] = {(): {(): 1.0}}
    for monomial in list(places)[1:]:
        number, expanded[monomial] = monomial[-1], defaultdict(float)
        for part, factor in expanded[monomial[:-1]].items():
            expanded[monomial][part] += factor * float(offsets[number])
            expanded[monomial][(*part, number)] += factor * float(slopes[number])
    entries = [(factor, places[part], places[m]) for m, parts in expanded.items() for part, factor in parts.items()]
    values, rows, columns = zip(*entries, *((1.0, t, t) for t in range(len(places), design.size)), strict=True)
    return sparse.csc_array((values, (rows, columns)))
