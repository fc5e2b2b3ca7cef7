"""train_outlier."""

from sqlmine.data.dataset import Dataset
from sqlmine.learners.base import Fit
from sqlmine.learners.dispatch import fit_method
from sqlmine.learners.outliers import METHODS
from sqlmine.options import Options


def fit(data: Dataset, options: Options) -> Fit:
    """`contamination` sets the threshold later. Stored models may hold another method's options, and must retrain."""
    return fit_method(__package__, METHODS, data, {**options, "contamination": None}, strict=False)
