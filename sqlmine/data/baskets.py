"""Baskets of items, kept in the pieces in which they arrived."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sqlmine.data import arrow
from sqlmine.data.kernels import kernel
from sqlmine.data.reader import list_lengths
from sqlmine.errors import SqlmineError

MAX_ENTRIES = 2**31 - 1  # baskets and their items together: positions among them are 32-bit
DROPPED = -1


class Piece(NamedTuple):
    """Some baskets. A piece numbers its items by itself, so that several threads can make pieces at once."""

    starts: np.ndarray  # int32 [baskets + 1], into `entries`
    entries: np.ndarray  # int32: local numbers, distinct within a basket
    counts: np.ndarray  # int32: the baskets with each local number
    items: np.ndarray  # int32: the item of each local number, or DROPPED

    @property
    def baskets(self) -> int:
        return len(self.starts) - 1


class Baskets(NamedTuple):
    values: pa.Array  # an item is a position among these
    counts: np.ndarray  # the baskets with each item
    pieces: list[Piece]  # in no fixed order

    @property
    def total(self) -> int:
        return sum(piece.baskets for piece in self.pieces)

    def keeping(self, wanted: np.ndarray) -> "Baskets":
        """Only the items under a mask, numbered from the rarest, and by value where counts are equal."""
        kept = np.flatnonzero(wanted)
        kept = kept[pc.sort_indices(self.values.take(kept)).to_numpy()]
        kept = kept[np.argsort(self.counts[kept], kind="stable")]
        renumbered = np.full(len(wanted), DROPPED, np.int32)
        renumbered[kept] = np.arange(len(kept))
        pieces = [piece._replace(items=renumbered[piece.items]) for piece in self.pieces]
        return Baskets(self.values.take(kept), self.counts[kept], pieces)


class Skipped(NamedTuple):
    null_items: int = 0
    repeats: int = 0
    empty_baskets: int = 0  # these still count as baskets


class BasketBuilder:
    """Several threads may add at once."""

    def __init__(self) -> None:
        self._added: list[tuple[pa.Array, Piece, Skipped]] = []

    def add(self, lists: pa.Array) -> None:
        values, starts = flattened(lists)
        encoded = arrow.plain(values).dictionary_encode()
        numbers = (encoded.indices.fill_null(DROPPED) if values.null_count else encoded.indices).to_numpy()
        distinct = len(encoded.dictionary)
        entries, (counts, items) = np.empty(len(values), np.int32), np.zeros((2, distinct), np.int32)
        kept, empty = _without_repeats(numbers, starts, entries, counts, np.zeros(distinct, np.int32))
        skipped = Skipped(values.null_count, len(values) - values.null_count - kept, empty)
        self._added.append((encoded.dictionary, Piece(starts, entries[:kept], counts, items), skipped))

    def __bool__(self) -> bool:
        return bool(self._added)

    def finish(self) -> tuple[Baskets, Skipped]:
        (dictionaries, pieces, skipped), self._added = zip(*self._added, strict=True), []
        if sum(len(piece.entries) + piece.baskets for piece in pieces) > MAX_ENTRIES:
            raise SqlmineError(f"the source has more than {MAX_ENTRIES:,} baskets and items together. Use a sample.")
        wide = pa.large_string() if dictionaries[0].type == pa.string() else dictionaries[0].type
        merged = pa.chunked_array(dictionaries).cast(wide).combine_chunks().dictionary_encode()
        items, start = merged.indices.to_numpy(), 0
        for piece in pieces:
            piece.items[:] = items[start : (start := start + len(piece.items))]
        counts = np.bincount(items, np.concatenate([piece.counts for piece in pieces]), len(merged.dictionary))
        totals = Skipped(*map(sum, zip(*skipped, strict=True)))
        return Baskets(merged.dictionary, counts.astype(np.int64), list(pieces)), totals


def flattened(lists: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """All the values in an array of lists, or of lists of lists, and where each row's start."""
    starts = np.zeros(len(lists) + 1, np.int32)
    np.cumsum(list_lengths(lists), out=starts[1:])
    values = lists.flatten()
    if values.type.num_fields:
        values, inner_starts = flattened(values)
        starts = inner_starts[starts]
    return values, starts


@kernel
def _without_repeats(
    numbers: np.ndarray, starts: np.ndarray, entries: np.ndarray, counts: np.ndarray, last_seen: np.ndarray
) -> tuple[int, int]:
    """Copy each basket's distinct numbers to `entries`, and move `starts` with them.

    Returns how many were copied, and how many baskets have none.
    """
    kept, empty, start = 0, 0, 0
    for basket in range(1, len(starts)):
        for i in range(start, starts[basket]):
            number = numbers[i]
            if number != DROPPED and last_seen[number] != basket:
                last_seen[number] = basket
                counts[number] += 1
                entries[kept] = number
                kept += 1
        start, starts[basket] = starts[basket], kept
        empty += kept == starts[basket - 1]
    return kept, empty
