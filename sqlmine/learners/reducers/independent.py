"""Independent component analysis: the turn of the whitened principal components that is least like a bell curve."""

import numpy as np
from sklearn.decomposition import FastICA

from sqlmine.data.dataset import Dataset
from sqlmine.errors import SqlmineError
from sqlmine.learners.base import Fit
from sqlmine.learners.clusters.sampled import refuse_weights
from sqlmine.learners.library import quiet, seed_of
from sqlmine.learners.linear.moments import moments
from sqlmine.learners.reducers.counting import checked_count, enough_count, reduced
from sqlmine.learners.reducers.variables import Variables, design_of

MAX_ROWS, MAX_COMPONENTS, _FULL_WIDTH = 200_000, 500, 16

_NEARLY_ALL, _MOST_CHOSEN = 0.999, 20  # a faint source is as much a source as a loud one
_ROUNDS = 10  # between two looks at whether the job is still wanted


def fit_ica(data: Dataset, components: int | None = None, standardize: bool = True, max_iterations: int = 200) -> Fit:
    refuse_weights(data, "ica")
    if components and components > MAX_COMPONENTS:
        raise SqlmineError(f"components is {components:,}, and the limit of ica is {MAX_COMPONENTS}. Use fewer.")
    notes: list[str] = []
    variables = Variables.of(data, moments(data, design_of(data, notes)), standardize)
    shares = variables.shares
    count = components or enough_count(shares[:_MOST_CHOSEN], notes, _NEARLY_ALL)
    whitener = variables.whitener[:, : checked_count(count, len(shares), f"the rows span {len(shares)} dimensions")]
    whitener *= np.copysign(np.sqrt(len(data) / (len(data) - 1)), whitener[0])  # as FastICA would whiten

    limit = MAX_ROWS * _FULL_WIDTH // max(_FULL_WIDTH, len(variables.names) // 4, count)
    if len(data) > limit:
        notes.append(f"The row limit is {limit:,}, so it unmixes a random sample of the {len(data):,} rows.")
    turn, rounds = _unmixed(data, variables.linear(whitener).score(data.sample(limit).inputs).T, max_iterations)
    if rounds >= max_iterations:
        notes.append(
            f"The fit did not converge in {max_iterations} rounds. Sources that are all bell-shaped cannot be told "
            "apart; otherwise use fewer components, or raise max_iterations."
        )
    explained = turn**2 @ shares[:count]
    order = np.argsort(-explained, kind="stable")
    form = variables.projection(whitener @ turn[order].T, "explained_variance", explained[order])
    return reduced(form, notes, iterations=rounds)


def _unmixed(data: Dataset, whitened: np.ndarray, most: int) -> tuple[np.ndarray, int]:
    """The turn as [sources, whitened coordinates], and the rounds that it took."""
    model, rounds = FastICA(whiten=False, random_state=seed_of(data)), 0
    while rounds < most:
        data.executor.report(rounds / most, "unmixing")
        with quiet():
            model.set_params(max_iter=min(_ROUNDS, most - rounds)).fit(whitened)
        rounds, model.w_init = rounds + model.n_iter_, model.components_
        if model.n_iter_ < _ROUNDS:
            break
    return model.components_, rounds
