"""A Bayes classifier's nodes: under the root each feature, and under that its edge and the rows of its table."""

import re
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from sqlmine.data.bands import Bands
from sqlmine.data.encoding import Encoding
from sqlmine.forms.bayes.likelihood import Nodes
from sqlmine.forms.content import Terms, numbered
from sqlmine.forms.linear.names import input_kinds, input_names

if TYPE_CHECKING:
    from sqlmine.forms.bayes.form import Bayes

_SECONDS = re.compile(r"-?\d[\d.e+-]*")


def content(form: Bayes, terms: Terms) -> pa.Table:
    names, nodes, labels = input_names(terms.encoding), form.nodes, _state_labels(form.nodes, terms.encoding)
    classes = [f"{terms.target} = {value}" for value in terms.classes]
    root: dict[str, object] = {
        "node_type": "model",
        "caption": f"Bayes classifier for {terms.target}",
        "distribution": dict(zip(terms.classes, form.priors, strict=True)),
        "score": form.priors[terms.positive] if terms.positive >= 0 else None,
    }
    rows = [root, *({"parent": 0, "node_type": "feature", "caption": name} for name in names)]

    def add(source: int, kind: str, caption: str, **fields: object) -> None:
        rows.append({"parent": 1 + source, "node_type": kind, "caption": caption, **fields})

    for number, means, deviations in zip(*form.gaussians, strict=True):
        for given, mean, deviation in zip(classes, means, deviations, strict=True):
            add(number, "gaussian", f"{names[number]} | {given}", distribution={"mean": mean, "std": deviation})
    for node, (source, parent) in enumerate(zip(nodes.inputs, nodes.parents, strict=True)):
        conditions = [""]
        if parent >= 0:
            other = names[nodes.inputs[parent]]
            conditions += [f", {other}: {label}" for label in labels[parent]]
            add(source, "edge", f"{other} -> {names[source]}", score=form.information[node])
        for condition, table in zip(conditions, form.probabilities[node], strict=True):
            for given, shares in zip(classes, table.tolist(), strict=True):
                caption = f"{names[source]} | {given}{condition}"
                add(source, "table", caption, distribution=dict(zip(labels[node], shares, strict=True)))
    return numbered(rows)


def _state_labels(nodes: Nodes, encoding: Encoding) -> list[list[str]]:
    labels, kinds = [], input_kinds(encoding)
    for node, (source, states) in enumerate(zip(nodes.inputs, nodes.states, strict=True)):
        if kinds[source] == "category":
            values = encoding.vocabularies[source - encoding.numbers].values
            own = values[: states - (states != len(values))].to_pylist()
            labels.append(own + ["(other values)"] * (states - len(own)))
        elif kinds[source] == "boolean" and np.array_equal(nodes.cuts_of(node), [0.5]):
            labels.append(["false", "true"])
        else:
            bands = Bands.between(nodes.cuts_of(node)).labels if states > 1 else ["(any value)"]
            labels.append([_SECONDS.sub(_date, band) for band in bands] if kinds[source] == "timestamp" else bands)
    return labels


def _date(seconds: re.Match[str]) -> str:
    moment = np.datetime64(round(np.clip(float(seconds[0]) * 1e6, -9e18, 9e18)), "us")
    return str(np.datetime_as_string(moment, "auto")).replace("T", " ")
