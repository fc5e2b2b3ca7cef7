"""What scoring can return for a row. Each output checks that the model has it, and gives the function for a batch."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from sqlmine.data.arrow import from_numpy
from sqlmine.errors import SqlmineError, shown
from sqlmine.forms.base import Embedding, Partition
from sqlmine.forms.stored import lists_of
from sqlmine.functions.matching import Batch
from sqlmine.functions.scalars import TOP
from sqlmine.model import links
from sqlmine.model.explain import contributions
from sqlmine.model.model import Model
from sqlmine.options import checked

Request = dict[str, Any]
Output = Callable[..., pa.Array]  # of a Batch, and any further columns


def require_classes(model: Model, name: str, function: str) -> None:
    if not len(model.head.classes):
        kind = "finds outliers. Use outlier_score" if model.task == "outliers" else f"is a {model.task}"
        raise SqlmineError(f"{function} needs classes, and the model {shown(name)} {kind}.")


def partition_of(model: Model, name: str) -> Partition:
    if not isinstance(model.form, Partition):
        raise SqlmineError(f"the model {shown(name)} is a {model.form.name}, which does not put rows in nodes.")
    return model.form


def _prediction(model: Model, name: str, _: Request) -> Output:
    if model.task == "reduction":
        raise SqlmineError(f"the model {shown(name)} is a reducer, which predicts nothing. Use transform.")
    return lambda batch: from_numpy(model.predictions(batch.inputs))


def _strangeness(model: Model, name: str, _: Request) -> Output:
    if form := model.segments:
        return lambda batch: from_numpy(form.strangeness(batch.inputs))
    if model.task != "outliers":
        raise SqlmineError(
            f"outlier_score does not apply to {shown(name)}, which is a {model.task}. Use train_outlier."
        )
    return lambda batch: from_numpy(model.scores(batch.inputs)[0])


def _coordinates(model: Model, name: str, _: Request) -> Output:
    if not isinstance(form := model.form, Embedding) or not form.dimensions:
        raise SqlmineError(
            f"the model {shown(name)} gives no coordinates. transform takes a model from train_reducer or train_som, "
            "or a network with a hidden layer."
        )
    return lambda batch: lists_of(form.transform(batch.inputs).T)


def _verdict(model: Model, _name: str, _: Request) -> Output:
    """All that the prediction join shows: the class, its probability and the positive class's, or the outlier score."""

    def output(batch: Batch) -> pa.Array:
        scores = model.scores(batch.inputs)
        codes = model.head.predictions(scores)
        if model.task == "outliers":
            return lists_of(np.column_stack([codes, scores[0]]))
        return lists_of(
            np.column_stack([codes, _of_classes(scores, codes.astype(np.int32)), scores[model.head.positive]])
        )

    return output


def _probability(model: Model, name: str, _: Request) -> Output:
    def output(batch: Batch, classes: pa.Array) -> pa.Array:
        codes = model.head.class_codes(classes)
        if codes[codes.argmin()] < 0:
            raise SqlmineError(f"a blank is not a class of the model {shown(name)}.")
        return from_numpy(_of_classes(model.scores(batch.inputs), codes))

    require_classes(model, name, "predict_probability")
    return output


def _histogram(model: Model, name: str, _: Request) -> Output:
    def output(batch: Batch) -> pa.Array:
        scores = model.scores(batch.inputs)
        codes, ranked = np.empty(scores.size, np.int32), np.empty(scores.size)
        links.rank(np.ascontiguousarray(scores), codes, ranked)
        items = model.segments.numbers[codes].astype(np.int32) - 1 if model.segments else codes
        return _structs(batch.inputs.rows, item=from_numpy(items), weight=from_numpy(ranked))

    require_classes(model, name, "predict_histogram")
    return output


def _node(model: Model, name: str, _: Request) -> Output:
    form = partition_of(model, name)
    return lambda batch: pa.array(form.nodes(batch.inputs))


def _member(model: Model, name: str, request: Request) -> Output:
    form = partition_of(model, name)
    if request["node"] >= form.node_count:  # another group's model has it
        return lambda batch: pa.array(np.zeros(batch.inputs.rows, np.int8))
    return lambda batch: pa.array(form.members(batch.inputs, request["node"]).astype(np.int8))


def _explained(model: Model, _name: str, request: Request) -> Output:
    top = checked([TOP], request).get("top", TOP.default)
    names = pa.array([feature.name for feature in model.encoding.features])

    def output(batch: Batch) -> pa.Array:
        effects = contributions(model, batch.inputs).T
        order = np.argsort(-np.abs(effects), axis=1, kind="stable")[:, :top]
        features = order.ravel()
        by_feature = np.argsort(features, kind="stable")
        groups = np.split(by_feature // order.shape[1], np.cumsum(np.bincount(features))[:-1])
        values = pa.concat_arrays([batch.texts(feature, rows) for feature, rows in enumerate(groups) if len(rows)])
        return _structs(
            len(order),
            feature=names.take(features),
            value=values.take(np.argsort(by_feature)),
            contribution=np.take_along_axis(effects, order, 1).ravel(),
        )

    return output


def _of_classes(scores: np.ndarray, codes: np.ndarray) -> np.ndarray:
    chosen = np.empty(len(codes))
    links.take(scores, codes, chosen)
    return chosen


def _structs(rows: int, **fields: Any) -> pa.Array:
    """`rows` lists of equal length."""
    items = pa.StructArray.from_arrays(list(fields.values()), list(fields))
    return pa.ListArray.from_arrays(np.arange(rows + 1) * (len(items) // rows), items)


OUTPUTS: dict[str, Callable[[Model, str, Request], Output]] = {
    "prediction": _prediction,
    "strangeness": _strangeness,
    "coordinates": _coordinates,
    "verdict": _verdict,
    "probability": _probability,
    "histogram": _histogram,
    "node": _node,
    "member": _member,
    "explained": _explained,
}
