"""The groups that `per` makes. Their values match as categories do, and NULL is a group like any other."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sqlmine.data import text
from sqlmine.data.arrow import UNSEEN
from sqlmine.data.blocks import Blocks
from sqlmine.data.executor import Executor
from sqlmine.data.meanings import codes_across_types
from sqlmine.data.vocabulary import Vocabulary, count_spellings, learn_vocabulary
from sqlmine.errors import SqlmineError, shown
from sqlmine.forms.stored import Tables
from sqlmine.model.group_tables import GROUP_COLUMNS, GROUPS

_Counted = tuple[np.ndarray, np.ndarray]  # the codes of groups, and their rows
_SPELLINGS = 10  # of a value, on average


@dataclass(frozen=True)
class Groups:
    """With no columns there is one group."""

    types: dict[str, str]  # each column's SQL type
    vocabularies: list[Vocabulary]
    codes: np.ndarray  # [columns, groups], the groups in order of their values

    def __len__(self) -> int:
        return self.codes.shape[1]

    @classmethod
    def among(
        cls, types: dict[str, str], blocks: Blocks, keys: list[str], most: int, advice: str, executor: Executor
    ) -> tuple[Groups, np.ndarray]:
        """The groups of some columns of blocks, and each one's rows. More than `most` are an error."""
        spellings = [count_spellings(blocks.column(key)) for key in keys]
        count = max((len(texts) for texts, _ in spellings), default=1)
        if count <= _SPELLINGS * most:  # merging more would only delay the refusal
            vocabularies = [_vocabulary(kind, *each) for kind, each in zip(types.values(), spellings, strict=True)]
            count = max(map(len, vocabularies), default=1)
        if count <= most:
            work = partial(_counted, types, dict(zip(keys, vocabularies, strict=True)))
            codes, sizes = blocks.reduce(work, partial(_together, most), executor, keys)
            count = len(sizes) + most * (codes == UNSEEN).any()  # a spelling was forgotten among millions
        if count > most:
            raise SqlmineError(f"per makes {count:,} groups or more, and the limit is {most:,}. {advice}")
        return cls(types, vocabularies, codes), sizes

    @property
    def typed_values(self) -> list[tuple[str, pa.Array]]:
        return list(zip(self.types.values(), (each.values for each in self.vocabularies), strict=True))

    def part(self, groups: slice | list[int]) -> Groups:
        return replace(self, codes=self.codes[:, groups])

    def find(self, columns: Sequence[pa.Array], rows: int) -> np.ndarray:
        """Each row's group, or -1."""
        numbers = _numbered(np.hstack([self.codes, _codes(self.types, self.vocabularies, columns, rows)]))
        groups = np.full(numbers.max() + 1, -1)
        groups[numbers[: len(self)]] = np.arange(len(self))
        return groups[numbers[len(self) :]]

    def values(self, groups: np.ndarray) -> list[pa.Array]:
        """Each column's text for some groups."""
        pairs = zip(self.vocabularies, self.codes[:, groups], strict=True)
        return [vocabulary.values.take(pa.array(codes, mask=codes < 0)) for vocabulary, codes in pairs]

    def label(self, group: int) -> str:
        return described(self.types, [values[0].as_py() for values in self.values(np.array([group]))])

    def lead(self, table: pa.Table, group_of_row: np.ndarray) -> pa.Table:
        """A function's rows, after their groups' values as text."""
        return pa.table([*self.values(group_of_row), *table.columns], [*self.types, *table.column_names])

    def to_tables(self) -> Tables:
        count, width = len(self) * bool(self.types), len(self.types)
        by_column = pa.concat_arrays([pa.array([], pa.string()), *self.values(np.arange(count))])
        by_group = by_column.take(np.arange(count * width).reshape(width, count).T.ravel())
        return GROUP_COLUMNS.of(
            position=np.arange(width),
            name=list(self.types),
            type=list(self.types.values()),
            matching=[vocabulary.matching for vocabulary in self.vocabularies],
        ) | GROUPS.of(group=np.arange(count), values=pa.ListArray.from_arrays(np.arange(count + 1) * width, by_group))

    @classmethod
    def from_tables(cls, tables: Tables) -> Groups:
        stored, groups = GROUP_COLUMNS.read(tables).counted("position"), GROUPS.read(tables).counted("group")
        types, lists = dict(zip(stored.names("name"), stored.values("type"), strict=True)), groups.array("values")
        stored.require(bool(types) == bool(len(groups)), "name")
        groups.require(lists.value_lengths().to_numpy() == len(types), "values")
        columns = [pc.list_element(lists, position) for position in range(len(types))]
        vocabularies = [
            Vocabulary(values := pc.unique(column).drop_null(), np.ones(len(values), np.int64), matching)
            for column, matching in zip(columns, stored.values("matching", get_args(text.Matching)), strict=True)
        ]
        codes = _codes(types, vocabularies, columns, max(1, len(groups)))
        groups.require(_numbered(codes).max() + 1 == codes.shape[1], "values")
        return cls(types, vocabularies, codes)


def described(names: Sequence[str] | dict[str, str], values: Sequence[object]) -> str:
    """A group, for a message."""
    return ", ".join(f"{name} = {'NULL' if v is None else shown(v)}" for name, v in zip(names, values, strict=True))


def _vocabulary(sql_type: str, spellings: pa.Array, counts: np.ndarray) -> Vocabulary:
    if sql_type in ("FLOAT", "DOUBLE"):
        spellings = pc.replace_substring_regex(spellings, r"^-0\.0$", "0.0")
        distinct = spellings.dictionary_encode()
        spellings, counts = distinct.dictionary, np.bincount(distinct.indices.to_numpy(), counts).astype(np.int64)
    return learn_vocabulary(spellings, counts).in_value_order()


def _codes(types: dict[str, str], vocabularies: list[Vocabulary], columns: Sequence[pa.Array], rows: int) -> np.ndarray:
    codes = np.empty((len(types), rows), np.int64)
    for own, (name, sql_type), vocabulary, column in zip(codes, types.items(), vocabularies, columns, strict=True):
        own[:] = codes_across_types(name, sql_type, vocabulary, column)
    return codes


def _distinct(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct columns of `codes`, and the number of each column among them."""
    numbers = _numbered(codes)
    distinct = np.empty((len(codes), numbers.max(initial=0) + 1), np.int64)
    distinct[:, numbers] = codes
    return distinct, numbers


def _counted(types: dict[str, str], vocabularies: dict[str, Vocabulary], rows: pa.StructArray, _: int) -> _Counted:
    distinct, numbers = _distinct(_codes(types, [*vocabularies.values()], [*map(rows.field, vocabularies)], len(rows)))
    return distinct, np.bincount(numbers)


def _together(most: int, one: _Counted, other: _Counted) -> _Counted:
    if len(one[1]) > most:
        return one
    distinct, numbers = _distinct(np.hstack([one[0], other[0]]))
    return distinct, np.bincount(numbers, np.append(one[1], other[1])).astype(np.int64)


def _numbered(codes: np.ndarray) -> np.ndarray:
    """Numbers the distinct columns of `codes` from 0, in order, with NULL last."""
    numbers = np.zeros(codes.shape[1], np.int64)
    for row in codes:
        size = row.max(initial=0) + 3
        numbers = _ranks(numbers * size + row % size)  # UNSEEN and UNKNOWN wrap round to the end
    return numbers


def _ranks(keys: np.ndarray) -> np.ndarray:
    if keys.max(initial=0) > 4 * len(keys):
        return np.unique(keys, return_inverse=True)[1]
    return (np.cumsum(np.bincount(keys) > 0) - 1)[keys]  # no sort, where the keys are dense
