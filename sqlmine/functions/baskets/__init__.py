"""The functions of models that read baskets."""

from sqlmine.functions.declare import Function

FUNCTIONS: tuple[Function, ...] = ()
