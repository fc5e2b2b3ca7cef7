"""Matches the columns of the rows to score with a model's features."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sqlmine.data.arrow import plain
from sqlmine.data.columns import Column, Columns, folded
from sqlmine.data.encoding import Encoding, Feature
from sqlmine.data.inputs import Inputs
from sqlmine.data.reader import Reader, read_numbers
from sqlmine.errors import SqlmineError, listed, shown, suggestion
from sqlmine.functions.types import wire_type

_NUMBERS = ("boolean", "integer", "number", "text", "label")
_READS = {
    "number": _NUMBERS,
    "boolean": _NUMBERS,
    "timestamp": ("timestamp", "text"),
    "duration": ("duration", "text"),
    "list": ("list",),
    "category": (*_NUMBERS, "timestamp", "duration"),
}


class Match:
    """`wire` is the struct type in which rows must be sent to `read`."""

    def __init__(
        self,
        model: str,
        encoding: Encoding,
        columns: Columns,
        partial: bool | list[str] = False,
        strict: bool = False,
        forgiving: bool = False,
    ) -> None:
        self._strict, self._forgiving = strict, forgiving
        self.columns = [columns.find(feature.name) for feature in encoding.features]
        self._reader: Reader | None = None
        matched = list(zip(encoding.features, self.columns, strict=True))
        _require_present(model, encoding, [feature.name for feature, column in matched if column is None], partial)
        features = [_as_read_from(feature, column) for feature, column in matched]
        self._encoding = encoding if features == encoding.features else Encoding(features, encoding.tells_unseen)
        self.wire = {column.name: _wire_type(feature, column) for feature, column in matched if column}

    def read(self, rows: pa.StructArray) -> Inputs:
        if self._reader is None:
            children = [column and rows.type.get_field_index(column.name) for column in self.columns]
            types = [field.type for field in rows.type]
            self._reader = Reader(self._encoding, types, children, self._strict, self._forgiving)
        return self._reader.read(rows)


class Batch:
    """Rows to score."""

    def __init__(self, match: Match, rows: pa.StructArray) -> None:
        self.inputs, self._match, self._rows = match.read(rows), match, rows

    def texts(self, feature: int, rows: np.ndarray) -> pa.Array:
        """One feature's values in some rows, as the user gave them."""
        column = self._match.columns[feature]
        if column is None or column.kind == "list":
            return pa.nulls(len(rows), pa.string())
        values = plain(self._rows.field(column.name)).take(rows)
        if pa.types.is_interval(values.type):
            return pa.array(read_numbers(values, column.name), from_pandas=True).cast(pa.string())
        return values.cast(pa.string())


def _require_present(model: str, encoding: Encoding, absent: list[str], partial: bool | list[str]) -> None:
    if isinstance(partial, list):
        features = {folded(feature.name): feature.name for feature in encoding.features}
        for name in partial:
            if folded(name) not in features:
                advice = suggestion(name, features.values())
                raise SqlmineError(f"partial names {shown(name)}, which is no feature of {shown(model)}. {advice}")
        absent = [name for name in absent if folded(name) not in map(folded, partial)]
    if absent and partial is not True:
        raise SqlmineError(
            f"the model {shown(model)} needs {listed(absent, 30)}, which the rows lack. "
            "Add what is missing, or let predict take it as unknown with partial := true."
        )


def _as_read_from(feature: Feature, column: Column | None) -> Feature:
    """A file that happens to hold only 'Yes' and 'No' of a column's values is read as BOOLEAN, and must still match."""
    if feature.vocabulary is None or column is None:
        return feature
    if column.type == "DATE" and feature.type.startswith("TIMESTAMP"):  # as a data frame holds its dates
        days = pc.replace_substring_regex(feature.vocabulary.values, " 00:00:00$", "")
        return replace(feature, vocabulary=replace(feature.vocabulary, values=days))
    if column.kind not in ("boolean", "integer", "number"):
        return feature
    vocabulary = feature.vocabulary.for_numbers
    return feature if vocabulary is feature.vocabulary else replace(feature, vocabulary=vocabulary)


def _wire_type(feature: Feature, column: Column) -> str:
    if column.kind not in _READS[feature.kind] and column.type != '"NULL"':
        raise SqlmineError(
            f"{shown(column.name)} is a {column.type}, but the model was trained on a {feature.type}. Cast it first."
        )
    if feature.kind == "category" and feature.type == "DATE" and column.kind == "timestamp":
        return "DATE"
    if feature.vocabulary is not None and feature.vocabulary.bands and column.kind in ("integer", "number"):
        return "DOUBLE"
    return wire_type(column, as_text=feature.kind == "category")
