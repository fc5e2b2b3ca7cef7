"""train_linear."""

import numpy as np
from scipy import linalg, sparse

from sqlmine.data.dataset import Dataset
from sqlmine.forms.linear.estimates import Estimates
from sqlmine.forms.linear.form import Linear
from sqlmine.learners.base import Fit
from sqlmine.learners.linear.moments import target_moments
from sqlmine.learners.linear.rank import candidate_terms, collinear, collinear_notes, triangle_of
from sqlmine.learners.linear.terms import learn_design
from sqlmine.learners.linear.units import from_user, to_user
from sqlmine.options import Options


def fit(data: Dataset, options: Options) -> Fit:
    notes: list[str] = []
    design, intercept = learn_design(data, notes, options["degree"]), options["intercept"]
    found = target_moments(data, design, 0.0, 1.0)
    same = sparse.eye_array(design.size, format="csc")
    to_weights, to_shown = (same, to_user(design)) if intercept else (from_user(design), same)
    columns, terms = found.factor[:, :-1] @ to_weights, candidate_terms(design, found.means, intercept)
    left_out = collinear(columns[:, terms], data.executor)
    notes += collinear_notes(design, data.encoding, terms, left_out)
    kept = np.delete(terms, list(left_out))
    triangle = triangle_of(np.column_stack([columns[:, kept], found.factor[:, -1]]), data.executor)
    solution = linalg.solve_triangular(triangle[:-1, :-1], triangle[:-1, -1:])
    estimates = Estimates.none(design.size, 1)
    estimates.estimates[terms] = (to_shown[:, kept] @ solution)[terms]
    return Fit(Linear.of(design, to_weights[:, kept] @ solution, found.means[:-1], estimates), "identity", notes)
