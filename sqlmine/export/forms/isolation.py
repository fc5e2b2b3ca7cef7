"""Isolation forests. The excesses are added in the kernel's order, since the threshold is often some row's score."""

from sqlmine.export.forms import trees
from sqlmine.export.graph import Rows, Values
from sqlmine.forms.isolation.form import MOST_EXCESS, Isolation


def outputs(form: Isolation, rows: Rows) -> Values:
    numbers, (low, high, span) = rows.numbers, form.fences
    gaps = (numbers - numbers.clip(low, high)).apply("abs")
    excesses, total = numbers.if_known((gaps / span).apply("smaller", MOST_EXCESS), 0), rows.graph.constant(0)
    for number in range(numbers.width):
        total += excesses[number]
    return trees.outputs(form, rows) / (total + 1)
