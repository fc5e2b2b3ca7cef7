"""Linear models."""

import numpy as np

from sqlmine.export.graph import Rows, Values
from sqlmine.forms.linear.design import Design
from sqlmine.forms.linear.form import Linear


def outputs(form: Linear, rows: Rows) -> Values:
    design, weights = form.design, form.weights
    sums = _dense_terms(design, rows.numbers) @ weights[1 : design.dense] + weights[0]
    for category, start, levels in zip(rows.categories, design.starts, design.levels, strict=False):
        sums += category.position.pick(weights[start + category.level(levels)])
    return sums


def _dense_terms(design: Design, numbers: Values) -> Values:
    """`fill_tile`, without the constant. Products come a degree at a time: each needs one of the degree before."""
    graph, waiting = numbers.graph, design.products - 1
    terms = numbers.if_known((numbers - design.centers) * (1 / design.scales), 0)
    while len(waiting):
        ready, waiting = np.split(waiting, [np.argmax(np.append(waiting[:, 0] >= terms.width, True))])
        terms = graph.join([terms, terms[ready[:, 0]] * terms[ready[:, 1]]])
    return graph.join([terms, numbers[design.flags].if_known(0, 1)])
