"""train_linear. One factor stands for all the rows, and each method solves the small problem that it poses."""

import numpy as np
from scipy import linalg, sparse

from sqlmine.data.dataset import Dataset
from sqlmine.errors import SqlmineError
from sqlmine.forms.linear.form import Linear
from sqlmine.forms.linear.names import term_names
from sqlmine.learners.base import Fit
from sqlmine.learners.library import one_blas_thread
from sqlmine.learners.linear import METHODS, solvers
from sqlmine.learners.linear.matrices import triangle_of
from sqlmine.learners.linear.moments import target_moments, units_of
from sqlmine.learners.linear.rank import candidate_terms, collinear, collinear_notes
from sqlmine.learners.linear.terms import learn_design
from sqlmine.learners.linear.units import estimates_of, from_user, to_user
from sqlmine.options import Options

# A fit is overfitted if the unexplained share of the target grows so much, or so many times, on new rows.
_LARGE_FALL, _MANY_TIMES, _NEGLIGIBLE = 0.2, 4, 0.01


@one_blas_thread()
def fit(data: Dataset, options: Options) -> Fit:
    notes: list[str] = []
    method, given = _method(options)
    design, intercept = learn_design(data, notes, options["degree"]), options["intercept"]
    with np.errstate(all="ignore"):
        found, origin, scale = target_moments(data, design, intercept)
        same = sparse.eye_array(design.size, format="csc")
        to_weights, to_shown = (same, to_user(design)) if intercept else (from_user(design), same)
        columns, target = found.factor[:, :-1] @ to_weights, found.factor[:, -1]
        if not np.isfinite(np.sum(columns**2) + target @ target):
            raise SqlmineError("the squares of some values are too large for a DOUBLE. Rescale them in the source.")

    terms = candidate_terms(design, found.means, intercept)
    # The first row of the triangle is the intercept's, and the others are those of the centred columns.
    triangle, at = triangle_of(np.column_stack([columns[:, terms], target])), int(intercept)
    tied = collinear(triangle[:-1, :-1], data.executor)
    left_out = method == "ols" or given.get("l2", given.get("l1")) == 0
    notes += collinear_notes(np.array(term_names(design, data.encoding), object)[terms], tied, left_out)
    kept = terms
    if left_out and tied:
        kept, triangle = np.delete(terms, list(tied)), triangle_of(np.delete(triangle, list(tied), axis=1))

    deviations = np.zeros(design.size)
    deviations[kept] = np.linalg.norm(triangle[at:, :-1], axis=0) / np.sqrt(len(data))
    deviations *= (found.deviations[:-1] > 0) | (not intercept)
    standardize = bool(given.pop("standardize", True))
    units = (units_of(design, deviations, standardize) if intercept or standardize else np.ones(design.size))[kept[at:]]
    varying = triangle[at:, at:-1] * (deviations[kept[at:]] > 0) / units
    problem = solvers.Problem(varying, triangle[at:, -1], len(data), at, scale, data.executor, notes)
    solution = getattr(solvers, method if varying.any() else "nothing")(problem, **given)

    weights, spread = solution.weights / units, None if solution.spread is None else solution.spread / units[:, None]
    if intercept:
        means = triangle[0, 1:] / triangle[0, 0]
        weights = np.append(means[-1] - means[:-1] @ weights, weights)
        if spread is not None:
            spread = np.vstack([-means[:-1] @ spread, spread])
            spread = np.column_stack([spread, np.eye(len(spread), 1) / triangle[0, 0]])
    weights = scale * weights[:, None]
    weights[:at] += origin
    freedom = len(data) - at - solution.freedom
    missed = linalg.norm(problem.misses(solution.weights))
    noise = scale * missed / np.sqrt(freedom) if freedom > 0.5 else np.nan
    if method == "ols" or given or not freedom > 0.5:  # a penalty that was chosen has weighed this already
        own = (missed / (linalg.norm(problem.target) or 1.0)) ** 2
        advice = f"Leave out {next(iter(given))} to have it chosen" if given else "Try method := 'lasso' or 'ridge'"
        notes += _overfitting_notes(own, len(data), len(terms), freedom, advice)
    shown = estimates_of(terms, to_shown[:, kept], weights, None if spread is None else noise * spread[None], freedom)
    form = Linear.of(design, to_weights[:, kept] @ weights, found.means[:-1], shown)
    return Fit(form, "identity", notes, metrics={"residual_std": noise} if freedom > 0.5 else {})


def _overfitting_notes(own: float, rows: int, terms: int, freedom: float, advice: str) -> list[str]:
    """`own` is the unexplained share of the target on the training rows."""
    opening, advice = f"With {terms:,} terms for {rows:,} rows, the model", f"{advice}, or use fewer features."
    if not freedom > 0.5:
        return [f"{opening} fits any target, and says little about new rows. {advice}"]
    fresh = own * (rows / freedom) ** 2
    if fresh < own + _LARGE_FALL and fresh < max(_MANY_TIMES * own, _NEGLIGIBLE):
        return []
    figures = f"{1 - own:.3f} on the training rows, and {1 - fresh:.3f} by generalized cross-validation"
    return [f"{opening} is overfitted: its R2 is {figures}. {advice}"]


def _method(options: Options) -> tuple[str, dict[str, float]]:
    """The method, and the options for it that were given. Without one, it is the first that takes them all."""
    given = {name: options[name] for own in METHODS.values() for name in own if options[name] is not None}
    implied = (method for method, own in METHODS.items() if set(given) <= set(own))
    method = options["method"] or next(implied, "ols")
    if stray := [name for name in given if name not in METHODS[method]]:
        raise SqlmineError(f"{stray[0]} does not apply to method := '{method}'. Leave it out.")
    return method, given
