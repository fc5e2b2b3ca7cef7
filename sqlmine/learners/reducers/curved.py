"""Kernel PCA, and what the reducers that are not linear share."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh
from scipy.sparse.linalg import eigsh
from sklearn.metrics import pairwise_kernels

from sqlmine.data.dataset import Dataset
from sqlmine.errors import SqlmineError
from sqlmine.forms.axes import Sparse
from sqlmine.forms.eigenmap.form import Eigenmap
from sqlmine.forms.kernel.form import Function, Kernel, lines_of
from sqlmine.forms.linear.names import input_names, level_names
from sqlmine.forms.reducer import Components
from sqlmine.forms.space import Space
from sqlmine.learners.base import Fit
from sqlmine.learners.clusters.sampled import unweighted_rows
from sqlmine.learners.library import quiet
from sqlmine.learners.reducers.counting import FEWEST, checked_count, enough_count, reduced, upright

MAX_ROWS, MAX_COMPONENTS, MOST_CHOSEN = 5000, 200, 9

_ROUNDING = 1e-11  # of the largest eigenvalue
_DENSE_ROWS_EACH = 20  # with fewer rows for each component, finding all of them is quicker than finding the first


class Spectrum(NamedTuple):
    """A row's coordinates are its kernels against the points, times the weights, plus the biases."""

    weights: np.ndarray  # [points, components]
    biases: np.ndarray
    coordinates: np.ndarray  # of the points
    shares: np.ndarray

    @classmethod
    def of(cls, data: Dataset, kernels: np.ndarray, count: int) -> Spectrum:
        """Up to `count` components. The kernels are overwritten."""
        data.executor.report(0.5, "finding components")
        means, size = kernels.mean(axis=0), len(kernels)
        if not (total := kernels.trace() - means.sum()) > _ROUNDING * abs(means.sum()) or total > 1e200:
            raise SqlmineError("the kernel's values overflow, or are all alike. Change gamma, or standardize.")
        kernels -= means
        kernels -= (means - means.mean())[:, None]
        if size > _DENSE_ROWS_EACH * count:
            start = np.random.default_rng(data.seed).uniform(-1, 1, size)
            values, vectors = eigsh(kernels, count, which="LA", v0=start)
        else:
            values, vectors = eigh(kernels, subset_by_index=(max(0, size - count), size - 1), overwrite_a=True)
        # Path lengths, unlike true distances, leave some eigenvalues below 0.
        order = np.argsort(-values)[: np.count_nonzero(values > _ROUNDING * values.max())]
        values, vectors = values[order], upright(vectors[:, order])
        weights = (vectors - vectors.mean(axis=0)) / np.sqrt(values)
        return cls(weights, -means @ weights, vectors * np.sqrt(values), values / max(total, values.sum()))

    def first(self, count: int) -> Spectrum:
        checked_count(count, len(self.shares), f"the rows span {len(self.shares)} dimensions")
        return Spectrum._make(np.ascontiguousarray(part[..., :count]) for part in self)


def fit_kernel_pca(
    data: Dataset,
    components: int | None = None,
    kernel: str = "rbf",
    gamma: float | None = None,
    degree: int | None = None,
    coef0: float | None = None,
    standardize: bool = True,
) -> Fit:
    unused = {"gamma": gamma if kernel == "linear" else None} | {"degree": degree, "coef0": coef0}
    for name, value in unused.items():
        if value is not None and kernel != "poly":
            raise SqlmineError(f"{name} does not apply to kernel := '{kernel}'. Leave it out.")
    notes: list[str] = []
    rows = unweighted_rows(data, "kernel_pca", lambda _: MAX_ROWS, notes, standardize)
    count = within_limits(components, len(rows)) or min(max(FEWEST, rows.space.axes), MOST_CHOSEN)
    if gamma is None and kernel != "linear":
        notes.append(f"It chose gamma := {(gamma := float(f'{1 / rows.variance:.3g}')):g}, 1 / the total variance.")
    function = Function(kernel, gamma or 1.0, degree or 3, 1.0 if coef0 is None else coef0)
    with quiet():
        kernels = pairwise_kernels(rows.places, metric=kernel, filter_params=True, **function._asdict())
    spectrum = Spectrum.of(data, kernels, count)
    kept = spectrum.first(components or enough_count(spectrum.shares, notes))
    machine = Kernel("components", rows.space, function, rows.places, Sparse.of(kept.weights), lines_of(kept.biases))
    form = Eigenmap(described(data, rows.space, rows.places, kept.coordinates, kept.shares), machine)
    return reduced(form, notes, spectrum.shares)


def within_limits(components: int | None, points: int) -> int | None:
    most = min(MAX_COMPONENTS, points - 1)
    return components and checked_count(components, most, f"with {points:,} distinct rows the limit is {most}")


def described(
    data: Dataset, space: Space, points: np.ndarray, coordinates: np.ndarray, shares: np.ndarray | None = None
) -> Components:
    """Loadings are correlations. Without `shares`, a component explains what a straight line through it would."""
    names, encoding = input_names(data.encoding), data.encoding
    counts, variables = np.diff(space.starts), names[: space.numbers]
    for name, vocabulary, count in zip(names[space.numbers :], encoding.vocabularies, counts, strict=True):
        variables += level_names(name, vocabulary.values[: count - 1].to_pylist())[1:]
    inputs = np.repeat(np.arange(len(names)), [*[1] * space.numbers, *counts])
    points, coordinates = points - points.mean(axis=0), coordinates - coordinates.mean(axis=0)
    lengths, spreads = (np.linalg.norm(each, axis=0) for each in (points, coordinates))
    loadings = points.T @ coordinates / np.maximum(np.outer(lengths, spreads), 1e-300)
    shares = lengths**2 @ loadings**2 / np.sum(lengths**2) if shares is None else shares
    met = np.append(np.ones(space.numbers, bool), space.shares > 0)
    variables = [name for name, kept in zip(variables, met, strict=True) if kept]
    variances = spreads**2 / (len(points) - 1)
    return Components("explained_variance", len(points), variances, shares, variables, inputs[met], loadings[met])
