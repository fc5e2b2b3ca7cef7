"""The values of a categorical column, and the code of each."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, reduce
from string import ascii_lowercase

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sqlmine.data import arrow, text
from sqlmine.data.arrow import UNKNOWN, UNSEEN
from sqlmine.data.bands import Bands
from sqlmine.data.blocks import Values
from sqlmine.errors import shown
from sqlmine.sql import literal, quoted

_MOST_SPELLINGS, _PART_COST = 1_200_000, 1000
_COMPARED = 1000
_SLIP = 30  # a spelling is one if it has under one in so many of its rows
_GENOTYPE = "|".join(["[a-z][A-Z]", "[A-Z][a-z]", *(2 * letter for letter in ascii_lowercase)])

_Counts = tuple[pa.Array, np.ndarray]


@dataclass(frozen=True, eq=False)
class Vocabulary:
    values: pa.Array  # a value's position is its code
    counts: np.ndarray  # training rows with each value
    matching: text.Matching

    def __len__(self) -> int:
        return len(self.values)

    def take(self, codes: np.ndarray) -> Vocabulary:
        return Vocabulary(self.values.take(codes), self.counts[codes], self.matching)

    def in_value_order(self) -> Vocabulary:
        """Numbers by size, then text in any letter case."""
        keys = text.category_keys(self.values, self.matching)
        numbers = self.bands.lows if self.bands else text.parse(keys, "number")[0]
        table = pa.table({"number": pa.array(numbers, from_pandas=True), "text": keys})
        return self.take(pc.sort_indices(table, [("number", "ascending"), ("text", "ascending")]).to_numpy())

    @cached_property
    def bands(self) -> Bands | None:
        return Bands.labelled(self.values) if self.matching == "bands" else None

    @cached_property
    def for_numbers(self) -> Vocabulary:
        """For values that arrive as numbers or BOOLEAN: 1.0 finds '1' and false finds 'F', whatever else there is."""
        if self.matching in ("number", "bands") or len(pc.unique(text.category_keys(self.values, "number"))) < len(
            self
        ):
            return self
        return Vocabulary(self.values, self.counts, "number")

    @cached_property
    def table(self) -> np.ndarray:
        """A hash table from each value, as stored and as its key, to its code. Equal hashes count as equal text."""
        spellings = pa.concat_arrays([self.values, text.category_keys(self.values, self.matching), pa.array([""])])
        codes = np.arange(len(self))
        table = np.full((1 << (2 * len(spellings) + 64).bit_length(), 2), UNSEEN)
        arrow.fill_table(arrow.fingerprints(spellings), np.concatenate([codes, codes, [UNKNOWN]]), table)
        return table

    def encode(self, array: pa.Array) -> np.ndarray:
        """The code of each value, however it is typed or spelled: UNKNOWN for NULL and blanks, else UNSEEN."""
        if array.type == pa.string():
            codes, some_unseen = arrow.find_codes(array, self.table)
            if not some_unseen:
                return codes
        if self.bands and pa.types.is_floating(array.type):
            numbers = array.to_numpy(zero_copy_only=False)
            return np.where(np.isfinite(numbers), self.bands.find(numbers, UNSEEN), np.int32(UNKNOWN))
        texts, positions = arrow.spelled(array)
        codes = arrow.find_codes(texts, self.table)[0]
        if (unseen := codes == UNSEEN).any():
            codes[unseen] = arrow.find_codes(text.category_keys(texts.filter(unseen), self.matching), self.table)[0]
        if self.bands and (unseen := codes == UNSEEN).any():
            numbers, stray = text.parse(texts.filter(unseen), "number")
            codes[unseen] = np.where(stray, UNSEEN, self.encode(pa.array(numbers)))
        return codes[positions]

    def spelling_notes(self, name: str, spellings: pa.Array) -> list[str]:
        """What the user should know about how a column's spellings became this vocabulary."""
        if self.matching == "exact":
            return [f"{shown(name)} holds short codes, so letter case tells its values apart."]
        spellings = spellings.cast(pa.string())
        merged = spellings.filter((self.encode(spellings) >= 0) & ~pc.is_in(spellings, self.values).to_numpy(False))
        notes = []
        if len(merged):
            first = shown(pc.min(merged))  # not by place, which threads may have decided
            notes.append(f"{shown(name)} has {len(merged):,} spellings such as {first} that are merged with others.")
        if twins := self._twins():
            merging = f"if({quoted(name)} = {literal(twins[1])}, {literal(twins[0])}, {quoted(name)})"
            notes.append(
                f"{shown(name)} holds {twins[0]!a} and {twins[1]!a}, which look alike and are kept apart. "
                f"If they are one, replace the column in the source by {merging}."
            )
        return notes

    def _twins(self) -> list[str]:
        """Two common values that differ only in how Unicode writes them, or in a full stop."""
        values = self.values[:_COMPARED]
        looks = (
            pc.utf8_rtrim(text.lowered(pc.utf8_normalize(values, "NFKC")), ".").dictionary_encode().indices.to_numpy()
        )
        shared = np.flatnonzero(np.bincount(looks) > 1)
        return values.filter(looks == shared[0]).to_pylist() if len(shared) else []


def count_spellings(arrays: Values | Iterable[pa.Array]) -> tuple[pa.Array, np.ndarray]:
    """Each distinct text of a column, as it is spelled, and its number of rows. NULL is left out.

    Of millions, the rarest are forgotten, and plain numbers and dates before other text.
    """
    parts = arrays.reduce(_counted, _added) if isinstance(arrays, Values) else reduce(_added, map(_counted, arrays))
    return _merged(parts)


def _counted(array: pa.Array) -> list[_Counts]:
    distinct, positions = arrow.spelled(array)
    rows = np.bincount(positions, minlength=len(distinct))
    rows[-1] = 0
    return [(distinct.filter(rows > 0).cast(pa.large_string()), rows[rows > 0])]


def _added(parts: list[_Counts], more: list[_Counts]) -> list[_Counts]:
    """Merging waits until the later parts outweigh the first, so that all merges together take linear time."""
    parts = parts + more
    waiting = sum(len(texts) + _PART_COST for texts, _ in parts[1:])
    return [_merged(parts)] if waiting > max(len(parts[0][0]), _MOST_SPELLINGS // 16) else parts


def _merged(parts: list[_Counts]) -> _Counts:
    texts, counts = zip(*parts, strict=True)
    merged = pa.concat_arrays(texts).dictionary_encode()
    spellings, totals = merged.dictionary, _totals(merged, np.concatenate(counts))
    if len(spellings) <= _MOST_SPELLINGS:
        return spellings, totals
    plain = text.matches(text.lowered(spellings), f"{text.NUMBER}|{text.TIMESTAMP}")
    kept = np.sort(np.argsort(plain - 2 * totals, kind="stable")[:_MOST_SPELLINGS])
    return spellings.take(kept), totals[kept]


def learn_vocabulary(spellings: pa.Array, counts: np.ndarray) -> Vocabulary:
    """Merge the spellings that name one category, under the commonest of them. The commonest category comes first."""
    written = pc.not_equal(text.trimmed(spellings), "").to_numpy(zero_copy_only=False)
    spellings, counts = _by_falling_count(spellings.filter(written), counts[written])
    matching = "bands" if Bands.labelled(spellings) else _matching(text.trimmed(spellings), counts)
    keys = text.category_keys(spellings, matching).dictionary_encode()
    commonest = np.unique(keys.indices.to_numpy(), return_index=True)[1]
    values, counts = _by_falling_count(spellings.take(commonest), _totals(keys, counts))
    return Vocabulary(values.cast(pa.string()), counts, matching)


def _matching(spellings: pa.Array, counts: np.ndarray) -> text.Matching:
    """The loosest matching that does not merge values which may well differ: 1.1 and 1.10, or genotypes Aa and AA."""
    lowered = pc.unique(text.lowered(spellings))
    truth = text.is_truth_word(lowered)
    if (truth | text.matches(lowered, text.NUMBER)).all():
        numbers = lowered.filter(~truth)
        if len(pc.unique(text.category_keys(numbers, "number"))) == len(numbers):
            return "number"
    short_codes = len(spellings) and pc.max(pc.utf8_length(spellings)).as_py() <= 2
    return "exact" if short_codes and _case_matters(spellings, counts) else "text"


def _case_matters(codes: pa.Array, counts: np.ndarray) -> bool:
    """A rare 'm' among 'M' and 'F' is a slip. Genes are not: 'Aa', 'aa', or 'a' beside only 'A'.

    The commonest codes come first.
    """
    keys = text.lowered(codes).dictionary_encode()
    groups = keys.indices.to_numpy()
    twins = pc.not_equal(codes, codes.take(np.unique(groups, return_index=True)[1][groups])).to_numpy(False)
    rare = (_SLIP * counts < _totals(keys, counts)[groups])[twins].all()
    genes = text.matches(codes, _GENOTYPE).any() or len(keys.dictionary) == 1
    return bool(twins.any() and (genes or not rare))


def _totals(groups: pa.DictionaryArray, counts: np.ndarray) -> np.ndarray:
    return np.bincount(groups.indices.to_numpy(), counts, len(groups.dictionary)).astype(np.int64)


def _by_falling_count(values: pa.Array, counts: np.ndarray) -> tuple[pa.Array, np.ndarray]:
    table = pa.table({"count": counts, "key": text.lowered(values), "value": values})
    order = pc.sort_indices(table, [("count", "descending"), ("key", "ascending"), ("value", "ascending")]).to_numpy()
    return values.take(order), counts[order]
