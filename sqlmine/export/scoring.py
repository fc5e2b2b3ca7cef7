"""A whole model on a graph: its encoding, its form, its head and its groups."""

import math
from collections import Counter
from dataclasses import replace
from functools import reduce
from importlib import import_module
from typing import NamedTuple

import numpy as np

from sqlmine.data.encoding import Encoding, Feature
from sqlmine.errors import listed, shown
from sqlmine.export.forms import FORMS
from sqlmine.export.graph import Category, Graph, Rows, UntranslatableError, Values
from sqlmine.model.base import StoredModel
from sqlmine.model.grouped import GroupedModel
from sqlmine.model.head import NO_CLASS, Head
from sqlmine.model.model import Model

_LEAST_EXPONENT = -700.0  # as in forms/exponential.py


class Scoring(NamedTuple):
    columns: dict[str, Values]  # those that the prediction join adds
    labels: list[str]  # if there are any, `prediction` is a place among them
    type: str  # of a prediction, in DuckDB
    probabilities: Values | None  # of each class, unless the model has groups


def scoring(graph: Graph, stored: StoredModel) -> Scoring:
    if not isinstance(stored, GroupedModel):
        return _single(graph, _translatable(stored))
    models = _forgiving(list(map(_translatable, stored.members)))
    members, groups = [_single(graph, model) for model in models], stored.groups
    keys = [  # a DATE is read as text: a timestamp finds its day among a feature's values, but not among groups
        Category.of(graph, Feature(name, kind.replace("DATE", "VARCHAR"), "category", 0, vocabulary), tells_unseen=True)
        for (name, kind), vocabulary in zip(groups.types.items(), groups.vocabularies, strict=True)
    ]
    columns = dict.fromkeys(members[0].columns, graph.constant(math.nan))  # for a row of no known group
    for member, codes in zip(members, groups.codes.T, strict=True):
        tests = (key.position.apply("equal", key.position_of(c)) for key, c in zip(keys, codes, strict=True))
        belongs = reduce(lambda first, second: first.apply("both", second), tests)
        columns = {name: belongs.apply("where", member.columns[name], others) for name, others in columns.items()}
    return Scoring(columns, max((member.labels for member in members), key=len), members[0].type, None)


def _translatable(model: StoredModel) -> Model:
    if not isinstance(model, Model) or model.form_name not in FORMS:
        raise UntranslatableError(
            f"its form is {shown(model.form_name)}, and only {listed(FORMS)} can be. "
            "Score it with predict, or train another algorithm."
        )
    if model.task == "reduction":
        raise UntranslatableError("it is a reducer, which predicts nothing. Use transform.")
    return model


def _forgiving(members: list[Model]) -> list[Model]:
    """Every member reads every row, so text among numbers may be an error only where it is one for all of them."""
    strict = Counter((f.name, f.kind) for member in members for f in member.encoding.features if not f.tolerant)

    def eased(encoding: Encoding) -> Encoding:
        features = [replace(f, tolerant=strict[f.name, f.kind] < len(members)) for f in encoding.features]
        return Encoding(features, encoding.tells_unseen)

    return [replace(member, encoding=eased(member.encoding)) for member in members]


def _single(graph: Graph, model: Model) -> Scoring:
    form, head = import_module(f"sqlmine.export.forms.{model.form_name}"), model.head
    outputs, labels = form.outputs(model.form, _rows(graph, model.encoding)), head.classes.values.to_pylist()
    if head.task == "clustering":
        return Scoring({"prediction": outputs.first_largest()}, labels, head.type, None)
    scores = _scores(head, outputs)
    if head.task == "regression":
        return Scoring({"prediction": scores}, [], head.type, None)
    if head.task == "outliers":
        strange = outputs.apply("above", _highest_usual_output(head)).apply("where", 1, 0)
        return Scoring({"prediction": strange, "score": scores}, ["false", "true"], head.type, None)
    return Scoring(_verdict(head, scores), labels, head.type, scores)


def _rows(graph: Graph, encoding: Encoding) -> Rows:
    features = encoding.features
    graph.spend(encoding.numbers)
    numbers = graph.join([graph.numbers(feature) for feature in features if feature.kind != "category"])
    return Rows(
        graph, numbers, [Category.of(graph, f, encoding.tells_unseen) for f in features if f.kind == "category"]
    )


def _scores(head: Head, outputs: Values) -> Values:
    """`Head.scores`."""
    if head.link in ("identity", "probability"):
        return outputs
    if head.link == "exponential":
        return outputs.clip(_LEAST_EXPONENT, 0).apply("exp")
    if head.link == "logistic":
        return 1 / ((outputs.clip(_LEAST_EXPONENT, -_LEAST_EXPONENT) * np.array([1, -1])).apply("exp") + 1)
    odds = (outputs - outputs.fold("larger")).apply("larger", _LEAST_EXPONENT).apply("exp")
    return odds / odds.fold("add")


def _verdict(head: Head, scores: Values) -> dict[str, Values]:
    """`links.choose`, with the probabilities that the prediction join shows."""
    if head.positive == NO_CLASS:
        return {"prediction": scores.first_largest(), "confidence": scores.fold("larger")}
    probability, other = scores[head.positive], 1 - head.positive
    is_positive = probability.apply("at_least", head.threshold)
    return {
        "prediction": is_positive.apply("where", head.positive, other),
        "confidence": is_positive.apply("where", probability, scores[other]),
        "probability": probability,
    }


def _highest_usual_output(head: Head) -> float:
    """The threshold before the link. It is often some row's very score, and engines round `exp` differently."""
    if head.link != "exponential" or head.threshold >= 1:
        return head.threshold
    usual, strange = _LEAST_EXPONENT, 0.0
    while usual < (middle := (usual + strange) / 2) < strange:
        usual, strange = (
            (usual, middle) if head.predictions(head.scores(np.array([[middle]])))[0] else (middle, strange)
        )
    return usual
