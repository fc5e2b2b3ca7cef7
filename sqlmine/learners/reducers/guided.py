"""Reducers that other columns guide: discriminant analysis by classes, and canonical correlation by a second set."""

from dataclasses import replace

import numpy as np

from sqlmine.data.columns import folded
from sqlmine.data.dataset import Dataset
from sqlmine.errors import SqlmineError, listed
from sqlmine.learners.base import Fit
from sqlmine.learners.library import one_blas_thread
from sqlmine.learners.linear.moments import class_moments, moments
from sqlmine.learners.reducers.counting import checked_count, reduced
from sqlmine.learners.reducers.variables import Variables, design_of

_LEAST_WITHIN = 1e-8  # of a direction's variance, so that classes that are single points stay finitely far apart


@one_blas_thread()
def fit_lda(data: Dataset, components: int | None = None, target: str | None = None) -> Fit:
    if target is None:
        raise SqlmineError("lda needs the column whose classes it should separate. Add target := 'its name'.")
    notes: list[str] = []
    found = class_moments(data, design_of(data, notes))
    variables, classes = Variables.of(data, found.overall), int(np.count_nonzero(found.shares))
    if classes < 2:
        raise SqlmineError(f"the target {listed([target])} has only one class. Give lda rows of at least two.")
    whitener = variables.whitener * np.sqrt(len(data) / (len(data) - 1))
    between = np.sqrt(found.shares)[:, None] * (found.means - variables.means) @ variables.recipe @ whitener
    _, ratios, directions = np.linalg.svd(between, full_matrices=False)
    most = min(classes - 1, whitener.shape[1])
    count = _count(components, most, f"{classes} classes in {whitener.shape[1]} dimensions give {most}", notes)
    within = np.maximum(1 - ratios[:most] ** 2, _LEAST_WITHIN)
    if within[0] == _LEAST_WITHIN:
        notes.append(
            "Some mix of the features does not vary within a class. One gives the target away, or rows are few."
        )
    shares = ratios[:most] ** 2 / within / max(np.sum(ratios[:most] ** 2 / within), 1e-300)
    loadings = whitener @ directions[:count].T / np.sqrt(within[:count])
    return reduced(variables.projection(loadings, "explained_separation", shares[:count]), notes, shares)


@one_blas_thread()
def fit_cca(data: Dataset, components: int | None = None, against: list[str] | None = None) -> Fit:
    if not against:
        raise SqlmineError("cca needs a second set of columns. Add against := ['their', 'names'].")
    second, features = set(map(folded, against)), data.encoding.features
    own = np.array([folded(feature.name) not in second for feature in features])
    if own.all() or not own.any():
        fault = f"none of {listed(against)} varies" if own.all() else "every feature is in against"
        raise SqlmineError(f"cca needs two sets of columns, but {fault}. Name other columns.")
    notes: list[str] = []
    both = Variables.of(data, moments(data, design_of(data, notes)))
    inputs = np.concatenate(data.encoding.inputs_of(own))
    left, right = both.only(inputs), both.only(~inputs)
    turn, correlations, _ = np.linalg.svd((left.centered @ left.whitener).T @ (right.centered @ right.whitener))
    correlations = np.minimum(correlations, 1)
    count = _count(components, len(correlations), f"the narrower set spans {len(correlations)} dimensions", notes)
    form = left.projection(left.whitener @ turn[:, :count], "correlation", correlations[:count])

    found = form.components
    partners = (right.centered @ right.whitener).T @ left.centered @ found.loadings
    partners = right.whitener @ partners / np.maximum(np.linalg.norm(partners, axis=0), 1e-300)
    found = found._replace(
        names=found.names + right.names,
        inputs=np.append(found.inputs, np.full(len(right.names), -1)),
        loadings=np.vstack([found.loadings, partners]),
    )
    fit = reduced(replace(form, components=found), notes, correlations)
    return replace(fit, features=[feature.name for feature, kept in zip(features, own, strict=True) if kept])


def _count(components: int | None, most: int, reason: str, notes: list[str]) -> int:
    if components is None:
        notes.append(f"It chose components := {most}, all that there are, since {reason}.")
    return checked_count(components or most, most, reason)
