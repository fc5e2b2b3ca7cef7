"""Hands an algorithm's options to the function of the chosen method."""

from collections.abc import Container
from dataclasses import replace
from importlib import import_module
from inspect import signature
from typing import Any

from sqlmine.data.dataset import Dataset
from sqlmine.learners.base import Fit
from sqlmine.options import Options


def fit_method(package: str, methods: dict[str, str], data: Dataset, options: Options) -> Fit:
    """`methods` name a `module.function` of the package. The options that apply to a method are its parameters."""
    notes: list[str] = []
    method = options["method"]
    module, _, name = methods[method].partition(".")
    function = getattr(import_module(f"{package}.{module}"), name)
    given = {option: value for option, value in options.items() if value is not None and option != "method"}
    found: Fit = function(data, **own_options(method, signature(function).parameters, given, notes))
    return replace(found, notes=notes + found.notes)


def own_options(method: str, takes: Container[str], given: Options, notes: list[str]) -> dict[str, Any]:
    """Any other gets a note and no error, so that one set of options can be tried with several methods."""
    notes += [f"{name} does not apply to method := '{method}', and is ignored." for name in given if name not in takes]
    return {name: value for name, value in given.items() if name in takes}
