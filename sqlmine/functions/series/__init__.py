"""The functions of models that read series."""

from sqlmine.functions.declare import Function

FUNCTIONS: tuple[Function, ...] = ()
