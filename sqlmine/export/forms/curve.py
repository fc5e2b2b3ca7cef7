"""Curves. Exponents are limited before `exp`, since a result that overflows or underflows is an error in PostgreSQL."""

import math

from sqlmine.export.graph import Rows, Values
from sqlmine.forms.curve.family import LARGEST, LARGEST_EXPONENT, LOGGED
from sqlmine.forms.curve.form import Curve

_NEGLIGIBLE = -600.0


def outputs(form: Curve, rows: Rows) -> Values:
    family, numbers = form.family, rows.numbers
    if family.method in LOGGED:
        numbers = rows.exact.apply("above", 0).apply("where", rows.exact, family.lowest).apply("ln")
    size, slope, *shift = form.parameters.tolist()
    line = (numbers - family.center) / family.scale * slope
    if family.method == "logarithmic":
        values = line + size
    elif family.method == "logistic":
        values = size / (((line + shift[0]) * -1).clip(_NEGLIGIBLE, -_NEGLIGIBLE).apply("exp") + 1)
    else:
        highest = min(LARGEST_EXPONENT, math.log(LARGEST / max(abs(size), 1e-8)))
        values = line.clip(_NEGLIGIBLE, highest).apply("exp") * size
    return rows.exact.if_known(values, form.mean)
