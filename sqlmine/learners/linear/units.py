"""Between a design's centred terms and the same terms in the user's units."""

from collections import defaultdict

import numpy as np
from scipy import sparse

from sqlmine.forms.linear.design import Design
from sqlmine.forms.linear.estimates import Estimates


def to_user(design: Design) -> sparse.csc_array:
    """The matrix that turns weights into coefficients of the user's own numbers."""
    return _substituted(design, 1 / design.scales, -design.centers / design.scales)


def from_user(design: Design) -> sparse.csc_array:
    """Its inverse."""
    return _substituted(design, design.scales, design.centers)


def plain_estimates(design: Design, weights: np.ndarray, means: np.ndarray) -> Estimates:
    """Of the terms that training met, without standard errors."""
    found = Estimates.none(*weights.shape)
    found.estimates[:] = to_user(design) @ against_first(weights)
    found.estimates[design.dense :][means[design.dense :] == 0] = np.nan
    return found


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
