"""train_outlier."""

from dataclasses import replace
from importlib import import_module

from sqlmine.data.dataset import Dataset
from sqlmine.learners.base import Fit
from sqlmine.learners.outliers import METHODS
from sqlmine.options import Options


def fit(data: Dataset, options: Options) -> Fit:
    method = options["method"]
    path, own = METHODS[method]
    module, _, function = path.partition(".")
    given = {name: options[name] for _, names in METHODS.values() for name in names if options[name] is not None}
    found: Fit = getattr(import_module(f"{__package__}.{module}"), function)(
        data, **{name: given[name] for name in own if name in given}
    )
    unused = [f"{name} does not apply to method := '{method}', and is ignored." for name in given if name not in own]
    return replace(found, notes=unused + found.notes)
