"""Affinity propagation: rows elect some among them as the centres."""

from collections.abc import Callable

import numpy as np
from scipy.spatial.distance import pdist, squareform
from sklearn.cluster import AffinityPropagation

from sqlmine.data.dataset import Dataset
from sqlmine.errors import SqlmineError
from sqlmine.forms.centroids.form import Centroids
from sqlmine.forms.segments import Centres
from sqlmine.learners.base import Fit
from sqlmine.learners.clusters.census import NO_CENSUS, with_census
from sqlmine.learners.clusters.sampled import Sampled
from sqlmine.learners.library import quiet, seed_of

MAX_ROWS = 2000
DAMPING, SETTLED_ROUNDS = 0.9, 25  # with less damping, a costly cluster makes the election swing to and fro

_CLUSTER_COST = 0.02  # of the sum of squares. The usual median distance gives more clusters the more rows there are
_TRIES, _STRIDE = 10, 4.0


def fit_affinity(
    data: Dataset,
    k: int | None = None,
    preference: float | None = None,
    max_iterations: int = 300,
    standardize: bool = True,
) -> Fit:
    if k and preference:
        raise SqlmineError("k and preference both decide the number of clusters. Leave out one of them.")
    sampled = Sampled.of(data, "affinity", lambda _: MAX_ROWS, standardize)
    k, places = k and sampled.checked(k), sampled.rows.places
    squares = pdist(places, "sqeuclidean")
    total, similarities = squares.sum() / len(places) or 1.0, squareform(-squares)

    def elect(preference: float) -> AffinityPropagation:
        data.executor.report(0.0, "electing exemplars")
        settings = {"damping": DAMPING, "convergence_iter": SETTLED_ROUNDS, "max_iter": max_iterations}
        model = AffinityPropagation(
            affinity="precomputed", preference=preference, random_state=seed_of(data), **settings
        )
        with quiet():
            return model.fit(similarities)

    if k:
        model = _with_k(elect, k, -total / k**2)
        sampled.notes.append(f"It chose preference := {model.preference:g}, the one tried that comes nearest to k.")
    else:
        model = elect(preference or -float(f"{max(_CLUSTER_COST * total, np.median(squares)):.3g}"))
        if preference is None:
            sampled.notes.append(f"It chose preference := {model.preference:g}. One nearer to 0 gives more clusters.")
    if not (found := len(model.cluster_centers_indices_)):
        raise SqlmineError(f"no exemplar was elected in {max_iterations} rounds. Raise max_iterations or preference.")
    if model.n_iter_ >= max_iterations:
        sampled.notes.append(f"The fit did not converge in {max_iterations} rounds. Raise max_iterations.")
    if k and found != k:
        sampled.notes.append(f"No preference that it tried gives {k} clusters, so there are {found}.")
    sampled.notes.append("A new row joins the cluster of its nearest exemplar.")
    centres = Centres.at(sampled.rows.space, places[model.cluster_centers_indices_])
    form = with_census(Centroids(sampled.rows.space, centres, NO_CENSUS, False), np.bincount(model.labels_), data)
    return sampled.fit_of(form, found, preference=model.preference, iterations=model.n_iter_)


def _with_k(elect: Callable[[float], AffinityPropagation], k: int, preference: float) -> AffinityPropagation:
    """Strides towards k clusters, and halves the stride once it has gone past."""
    models, stride, sides = [], _STRIDE, set()
    for _ in range(_TRIES):
        models.append(elect(float(f"{preference:.3g}")))
        if not (excess := len(models[-1].cluster_centers_indices_) - k):
            break
        sides.add(excess > 0)
        stride **= 1 / len(sides)
        preference *= stride if excess > 0 else 1 / stride
    return min(models, key=lambda model: abs((len(model.cluster_centers_indices_) or np.inf) - k))
