"""Hands an algorithm's options to the function of the chosen method."""

from importlib import import_module
from inspect import signature

from sqlmine.data.dataset import Dataset
from sqlmine.errors import SqlmineError
from sqlmine.learners.base import Fit
from sqlmine.options import Options


def fit_method(package: str, methods: dict[str, str], data: Dataset, options: Options) -> Fit:
    """`methods` name a `module.function` of the package. The options that apply to a method are its parameters."""
    method = options["method"]
    module, _, name = methods[method].partition(".")
    function = getattr(import_module(f"{package}.{module}"), name)
    given = {option: value for option, value in options.items() if value is not None and option != "method"}
    for option in given:
        if option not in signature(function).parameters:
            raise SqlmineError(f"{option} does not apply to method := '{method}'. Leave it out.")
    return function(data, **given)
