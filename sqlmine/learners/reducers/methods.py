"""train_reducer."""

from sqlmine.data.dataset import Dataset
from sqlmine.learners.base import Fit
from sqlmine.learners.dispatch import fit_method
from sqlmine.learners.reducers import METHODS
from sqlmine.options import Options


def fit(data: Dataset, options: Options) -> Fit:
    return fit_method(__package__, METHODS, data, options)
