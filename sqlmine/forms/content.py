"""The one shape in which every model shows its nodes."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pyarrow as pa

if TYPE_CHECKING:
    from sqlmine.data.encoding import Encoding
    from sqlmine.forms.base import Link

CONTENT = pa.schema(
    {
        "node": pa.int64(),  # 0 is the root
        "parent": pa.int64(),
        "node_type": pa.string(),
        "caption": pa.string(),
        "rule": pa.string(),  # a SQL predicate over the source's columns
        "support": pa.int64(),  # training rows
        "distribution": pa.map_(pa.string(), pa.float64()),
        "score": pa.float64(),
    }
)


@dataclass(frozen=True)
class Terms:
    """The user's words for a form's indices."""

    encoding: Encoding
    target: str
    classes: list[str]
    positive: int  # negative unless there are two classes
    link: Link


def content_of(nodes: list[dict[str, Any]]) -> pa.Table:
    return pa.Table.from_pylist(nodes, CONTENT)


def numbered(nodes: list[dict[str, Any]]) -> pa.Table:
    """The content of nodes that are numbered in their order."""
    return content_of([{"node": number, **node} for number, node in enumerate(nodes)])
