"""The ONNX model around a graph: its outputs, and what it says of itself."""

import json
import re

import numpy as np
from onnx import TensorProto, helper

from sqlmine.export.graph import UntranslatableError, translating
from sqlmine.export.onnx.arithmetic import ML
from sqlmine.export.onnx.reading import OnnxGraph
from sqlmine.export.scoring import Scoring, scoring
from sqlmine.model.base import StoredModel
from sqlmine.model.grouped import GroupedModel

_OPSETS, _IR_VERSION = {"": 20, ML: 3}, 9  # the oldest with RegexFullMatch, and with thresholds in float64
_FITS_INT64 = re.compile(r"U?(TINYINT|SMALLINT|INTEGER)|BIGINT")


def serialized(model: StoredModel, name: str) -> bytes:
    with translating(name, "ONNX"):
        if isinstance(model, GroupedModel):
            raise UntranslatableError(
                "it was trained with per, and ONNX has no NULL for a row of no known group. "
                "Train a model for each group, or use model_sql."
            )
        scored = scoring(graph := OnnxGraph(), model)
    outputs = []

    def output(name: str, tensor: str, element: int = TensorProto.DOUBLE, *width: int) -> None:
        outputs.append(
            helper.make_tensor_value_info(graph.node("Identity", tensor, name=name), element, ["rows", *width])
        )

    for column, values in scored.columns.items():
        tensor = graph.flat(graph.full(values))
        if column == "prediction" and scored.labels:
            labels = _typed_labels(scored)
            tensor = graph.node("Gather", labels, graph.cast(tensor, TensorProto.INT64))
            output(column, tensor, helper.np_dtype_to_tensor_dtype(labels.dtype))
        else:
            output(column, tensor)
    properties = {}
    if scored.probabilities is not None:
        output("probabilities", graph.full(scored.probabilities), TensorProto.DOUBLE, len(scored.labels))
        properties["classes"] = json.dumps(_typed_labels(scored).tolist(), ensure_ascii=False)
    proto = helper.make_model(
        helper.make_graph(graph.nodes, name, list(graph.inputs.values()), outputs, graph.constants),
        opset_imports=[helper.make_opsetid(domain, version) for domain, version in _OPSETS.items()],
        ir_version=_IR_VERSION,
        producer_name="sqlmine",
    )
    helper.set_model_props(proto, properties)
    return proto.SerializeToString()


def _typed_labels(scored: Scoring) -> np.ndarray:
    labels = np.array(scored.labels, object)
    if scored.type == "BOOLEAN":
        return labels == "true"
    if scored.type in ("FLOAT", "DOUBLE"):
        return labels.astype(np.float64)
    return labels.astype(np.int64) if _FITS_INT64.fullmatch(scored.type) else labels
