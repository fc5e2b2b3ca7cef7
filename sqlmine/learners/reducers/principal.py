"""Principal component analysis."""

import numpy as np

from sqlmine.data.dataset import Dataset
from sqlmine.learners.base import Fit
from sqlmine.learners.library import one_blas_thread
from sqlmine.learners.linear.moments import moments
from sqlmine.learners.reducers.counting import checked_count, enough_count, reduced
from sqlmine.learners.reducers.variables import Variables, design_of


@one_blas_thread()
def fit_pca(data: Dataset, components: int | None = None, standardize: bool | None = None) -> Fit:
    notes = ["Each number is divided by its standard deviation, unless standardize := false."] * (
        standardize is None and data.encoding.numbers > 0
    )
    variables = Variables.of(data, moments(data, design_of(data, notes)), standardize is not False)
    deviations, directions = variables.principal
    most = min(len(deviations), len(data)) * bool(deviations[0])
    count = checked_count(components or enough_count(variables.shares, notes), most, f"the rows span {most} dimensions")
    shares = deviations**2 / np.sum(deviations**2)
    return reduced(variables.projection(directions[:, :count], "explained_variance", shares[:count]), notes, shares)
