"""Naive Bayes and tree-augmented networks."""

import numpy as np

from sqlmine.export.graph import Rows, Values
from sqlmine.forms.bayes.form import Bayes
from sqlmine.forms.bayes.likelihood import FARTHEST, Nodes


def outputs(form: Bayes, rows: Rows) -> Values:
    nodes, numbers, logs = form.nodes, rows.numbers, rows.graph.constant(form.log_priors)
    for number, means, deviations in zip(*form.gaussians, strict=True):
        z = ((numbers[number] - means) * (1 / deviations)).apply("abs").apply("smaller", FARTHEST)
        logs += numbers[number].if_known((z * z).apply("smaller", FARTHEST) * -0.5 + np.log(1 / deviations), 0)
    found = [_state(nodes, node, rows) for node in range(len(nodes.inputs))]
    for node, parent in enumerate(nodes.parents):
        cell = found[node] + found[parent] * (1 + nodes.states[node]) if parent >= 0 else found[node]
        logs += cell.pick(form.logs[:, form.starts[node] : form.starts[node + 1]].T)
    return logs[1] - logs[0] if logs.width == 2 else logs


def _state(nodes: Nodes, node: int, rows: Rows) -> Values:
    """`find_states`."""
    if (source := nodes.inputs[node]) >= rows.exact.width:
        category = rows.categories[source - rows.exact.width]
        return category.position.pick(category.level(nodes.states[node] - 1)[:, None])
    reached = rows.exact[source].apply("at_least", np.append(-np.inf, nodes.cuts_of(node)))
    return reached.apply("where", 1, 0).fold("add")
