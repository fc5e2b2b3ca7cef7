"""Hands an algorithm's options to the function of the chosen method."""

from dataclasses import replace
from importlib import import_module
from inspect import signature

from sqlmine.data.dataset import Dataset
from sqlmine.errors import SqlmineError
from sqlmine.learners.base import Fit
from sqlmine.options import Options


def fit_method(package: str, methods: dict[str, str], data: Dataset, options: Options, strict: bool = True) -> Fit:
    """`methods` name a `module.function` of the package. The options that apply to a method are its parameters.

    Any other is an error, or without `strict` gets a note.
    """
    method = options["method"]
    module, _, name = methods[method].partition(".")
    function = getattr(import_module(f"{package}.{module}"), name)
    given = {option: value for option, value in options.items() if value is not None and option != "method"}
    own = {option: value for option, value in given.items() if option in signature(function).parameters}
    strays = [f"{option} does not apply to method := '{method}'" for option in given if option not in own]
    if strays and strict:
        raise SqlmineError(f"{strays[0]}. Leave it out.")
    found: Fit = function(data, **own)
    return replace(found, notes=[*(f"{stray}, and is ignored." for stray in strays), *found.notes])
