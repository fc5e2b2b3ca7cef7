"""train_lda: each class is a bell curve, and all have one covariance."""

import numpy as np
from scipy import linalg

from sqlmine.data.dataset import Dataset
from sqlmine.forms.linear.names import term_names
from sqlmine.learners.base import Fit
from sqlmine.learners.library import one_blas_thread
from sqlmine.learners.linear.matrices import triangle_of, with_diagonal
from sqlmine.learners.linear.moments import class_moments
from sqlmine.learners.linear.rank import COLLINEAR, candidate_terms, collinear, collinear_notes
from sqlmine.learners.linear.terms import learn_design
from sqlmine.learners.linear.units import against_first, classifier, estimates_of, to_user
from sqlmine.options import Options

_FALLBACK = 0.1  # shrinkage
_MANY_TERMS, _ROWS_EACH = 20, 10
_RAREST = 1e-300  # the share of a class without rows


@one_blas_thread()
def fit(data: Dataset, options: Options) -> Fit:
    notes: list[str] = []
    design = learn_design(data, notes)
    overall, shares, means, within = class_moments(data, design)
    terms = candidate_terms(design, overall.means)
    tied = collinear(triangle_of(overall.factor[:, terms]), data.executor)

    def factored(shrinkage: float) -> tuple[np.ndarray, np.ndarray]:
        """The terms to use, and the root of their covariance."""
        used = terms if shrinkage else np.delete(terms, list(tied))
        used = used[overall.deviations[used] > 0]
        root, diagonal = triangle_of(within[:, used]), np.sqrt(shrinkage) * overall.deviations[used]
        return used, with_diagonal(np.sqrt(1 - shrinkage) * root, diagonal, data.executor) if shrinkage else root

    shrinkage = options["shrinkage"]
    if shrinkage is None:
        shrinkage = _chosen_shrinkage(len(terms) - len(tied) - 1, len(data), notes)
    used, root = factored(shrinkage)
    names = np.array(term_names(design, data.encoding), object)
    if (np.abs(np.diag(root)) <= COLLINEAR * overall.deviations[used]).any():
        used, root = factored(shrinkage := _FALLBACK)
        notes.append(f"Some mix of the features does not vary within classes. The fit uses shrinkage := {shrinkage}.")
    notes += collinear_notes(names[terms], tied, left_out=not shrinkage)

    offsets, weights = ((means - overall.means) * (shares > 0)[:, None])[:, used].T, np.zeros(means.T.shape)
    weights[used] = linalg.cho_solve((root, False), offsets)
    weights[0] = np.log(np.maximum(shares, _RAREST)) - np.sum(weights[used] * offsets, axis=0) / 2
    weights[0] -= overall.means[used] @ weights[used]
    weights = against_first(weights) if data.classes == 2 else weights
    return Fit(*classifier(design, weights, overall.means, estimates_of(terms, to_user(design), weights)), notes)


def _chosen_shrinkage(terms: int, rows: int, notes: list[str]) -> float:
    """From few rows the covariance is nearly singular by chance, and its inverse would be wildly sure of new rows."""
    if terms <= max(_MANY_TERMS, rows / _ROWS_EACH):
        return 0.0
    shrinkage = round(terms / (terms + rows), 2)
    notes.append(f"Chose shrinkage := {shrinkage:g}, since {rows:,} rows are few for {terms:,} terms.")
    return shrinkage
