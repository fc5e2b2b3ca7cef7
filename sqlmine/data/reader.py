"""Turns Arrow rows into `Inputs`. Training and scoring both come through here, so they cannot disagree."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sqlmine.data import arrow, notation, text
from sqlmine.data.arrow import UNKNOWN, UNSEEN
from sqlmine.data.encoding import MAX_SEQUENCE, Encoding, Feature
from sqlmine.data.inputs import ABSENT, Inputs
from sqlmine.data.kernels import kernel
from sqlmine.errors import SqlmineError, shown

_INTERVAL = np.dtype([("months", np.int32), ("days", np.int32), ("nanoseconds", np.int64)])


class Reader:
    """Reads batches of one type. `children[i]` is the position of feature i's column, or None if it is absent.

    `strict` refuses unseen categories. `forgiving` takes any text among numbers as unknown.
    A batch whose sequences are longer than the encoding's has more numbers: see `Encoding.stretched`.
    """

    def __init__(
        self,
        encoding: Encoding,
        types: Sequence[pa.DataType],
        children: Sequence[int | None],
        strict: bool = False,
        forgiving: bool = False,
    ) -> None:
        self._encoding, self._strict, self._forgiving = encoding, strict, forgiving
        self._types, self._children = types, children
        self._tables, bounds = encoding.hash_tables
        self._texts: list[tuple[Feature, int, int]] = []
        self._others: list[tuple[Feature, int, int | None]] = []
        numeric, textual = [], []
        for feature, slot, child in zip(encoding.features, encoding.slots, children, strict=True):
            is_scalar = feature.kind not in ("category", "list")  # a bare NULL in a list's place arrives as a DOUBLE
            if child is not None and feature.kind == "category" and types[child] in arrow.TEXT_STORAGE:
                textual.append((child, slot, bounds[slot], bounds[slot + 1], arrow.TEXT_STORAGE[types[child]]))
                self._texts.append((feature, slot, child))
            elif child is not None and is_scalar and (storage := arrow.storage(types[child])):
                numeric.append((child, slot, *storage))
            else:
                self._others.append((feature, slot, child))
        self._numeric = np.array(numeric, np.int64).reshape(-1, 4)
        self._textual = np.array(textual, np.int64).reshape(-1, 5)
        self._sequences = [(f, child) for f, _, child in self._others if f.is_sequence and child is not None]

    def read(self, rows: pa.StructArray) -> Inputs:
        if rows.null_count:  # hand the NULL of a whole row down to its columns
            rows = pa.StructArray.from_arrays(rows.flatten(), fields=list(rows.type))
        if self._sequences and (longest := self._longest(rows)) > self._sequences[0][0].width:
            stretched = self._encoding.stretched(longest)
            return Reader(stretched, self._types, self._children, self._strict, self._forgiving).read(rows)
        numbers = np.empty((self._encoding.numbers, len(rows)))
        codes = np.empty((len(self._encoding.vocabularies), len(rows)), np.int32)
        if arrow.read_columns(rows, self._numeric, self._textual, self._tables, numbers, codes):
            for feature, slot, position in self._texts:  # another spelling may still match
                if (unseen := codes[slot] == UNSEEN).any():
                    codes[slot, unseen] = self._codes(feature, rows.field(position).filter(unseen))
        for feature, slot, child in self._others:
            if feature.kind == "category":
                codes[slot] = UNKNOWN if child is None else self._codes(feature, rows.field(child))
            elif child is None or rows.field(child).null_count == len(rows):
                numbers[slot : slot + feature.width] = np.nan
            elif feature.is_sequence:
                lists = rows.field(child)
                starts = np.concatenate([[0], np.cumsum(list_lengths(lists), dtype=np.int64)])
                _spread(read_numbers(lists.flatten(), feature.name), starts, numbers[slot : slot + feature.width])
            elif feature.kind == "list":
                _read_lists(feature, rows.field(child), numbers[slot : slot + feature.width])
            else:
                tolerant = feature.tolerant and not self._strict
                numbers[slot] = read_numbers(rows.field(child), feature.name, feature.kind, self._forgiving, tolerant)
        return Inputs(numbers, codes)

    def _longest(self, rows: pa.StructArray) -> int:
        """Refuses sequences that are too long, or that differ within a row."""
        given = [
            (f.name, rows.field(child)) for f, child in self._sequences if rows.field(child).null_count < len(rows)
        ]
        lengths = np.array([list_lengths(lists) for _, lists in given]).reshape(len(given), len(rows))
        longest = lengths.max(axis=0, initial=0)
        for (name, _), own in zip(given, lengths, strict=True):
            require_sequence_length(name, own.max())
            if len(given) > 1 and (unlike := np.flatnonzero((own < longest) & (own > 0))).size:
                other = given[lengths[:, unlike[0]].argmax()][0]
                raise SqlmineError(
                    f"{shown(name)} holds a list of {own[unlike[0]]:,} numbers where {shown(other)} holds "
                    f"{longest[unlike[0]]:,}. A row's lists are read side by side, so give them one length."
                )
        return int(longest.max(initial=0))

    def _codes(self, feature: Feature, array: pa.Array) -> np.ndarray:
        assert feature.vocabulary is not None
        codes = feature.vocabulary.encode(array)
        if self._strict and (codes == UNSEEN).any():
            raise SqlmineError(
                f"{shown(feature.name)} holds {shown(array[np.argmin(codes)].as_py())}, which training never saw. "
                "Correct the value, or leave out strict := true to take it as unknown."
            )
        return codes if self._encoding.tells_unseen else np.maximum(codes, UNKNOWN)


def read_numbers(
    array: pa.Array, name: str, kind: str = "number", forgiving: bool = False, tolerant: bool = False
) -> np.ndarray:
    """One column as float64, with NaN for what is unknown: any text if `forgiving`, and mere words if `tolerant`."""
    array = arrow.plain(array)
    if storage := arrow.storage(array.type):
        rows = pa.StructArray.from_arrays([array], ["number"])
        numbers, numeric = np.empty((1, len(array))), np.array([[0, 0, *storage]])
        arrow.read_columns(rows, numeric, numeric[:0], numeric[:0], numbers, np.empty((0, 0), np.int32))
        return numbers[0]
    if pa.types.is_interval(array.type):
        parts = np.frombuffer(array.buffers()[1], _INTERVAL, len(array), array.offset * _INTERVAL.itemsize)
        seconds = ((parts["months"] * 30.0 + parts["days"]) * 86400e6 + parts["nanoseconds"] // 1000) / 1e6
        return np.where(array.is_valid().to_numpy(zero_copy_only=False), seconds, np.nan)
    texts, positions = arrow.spelled(array)
    values, stray = text.parse(texts, kind)
    if not forgiving and stray.any() and (strays := positions[stray[positions]]).size:
        notation.refuse_local(name, texts.take(np.unique(positions)), kind)
        if tolerant:
            return values[positions]
        example = {"timestamp": "a date such as 2024-01-31", "duration": "a time such as 13:45"}.get(kind, f"a {kind}")
        raise SqlmineError(
            f"{shown(name)} holds {shown(texts[strays[0]].as_py())}, which is not {example}. "
            "Correct it, or make it NULL if it is unknown."
        )
    return values[positions]


def list_lengths(lists: pa.Array) -> np.ndarray:
    """Each list's length. 0 stands for NULL too: both are unknown."""
    return pc.list_value_length(lists).fill_null(0).to_numpy()


def require_sequence_length(name: str, length: int) -> None:
    if length > MAX_SEQUENCE:
        raise SqlmineError(
            f"{shown(name)} holds a list of {length:,} numbers, and the limit for a sequence is {MAX_SEQUENCE:,}. "
            f"Keep its end, as in the slice [-{MAX_SEQUENCE}:]."
        )


@kernel
def _spread(items: np.ndarray, starts: np.ndarray, out: np.ndarray) -> None:
    """Write each row's items down its column of `out`, a few rows at a time, which stay in the cache."""
    for first in range(0, out.shape[1], 64):
        for item in range(len(out)):
            for r in range(first, min(first + 64, out.shape[1])):
                out[item, r] = items[starts[r] + item] if starts[r] + item < starts[r + 1] else ABSENT


def _read_lists(feature: Feature, lists: pa.Array, out: np.ndarray) -> None:
    lengths = list_lengths(lists)
    if (wrong := lengths[(lengths != feature.width) & (lengths > 0)]).size:
        raise SqlmineError(
            f"{shown(feature.name)} holds a list of {wrong[0]} numbers, and the model takes lists of {feature.width}."
        )
    items = read_numbers(lists.flatten(), feature.name).reshape(-1, feature.width)
    if len(items) == len(lists):
        out[:] = items.T
    else:
        out[:] = np.nan
        out[:, lengths > 0] = items.T
