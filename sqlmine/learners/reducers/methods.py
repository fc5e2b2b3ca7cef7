"""train_reducer."""

from sqlmine.data.dataset import Dataset
from sqlmine.errors import SqlmineError
from sqlmine.learners.base import Fit
from sqlmine.learners.dispatch import fit_method
from sqlmine.learners.reducers import METHODS
from sqlmine.options import Options


def fit(data: Dataset, options: Options) -> Fit:
    for option, method in (("target", "lda"), ("against", "cca")):  # they have chosen columns, so cannot be ignored
        if options[option] and options["method"] != method:
            raise SqlmineError(f"{option} needs method := '{method}'. Add that, or leave {option} out.")
    return fit_method(__package__, METHODS, data, options)
