"""Baskets of items, in pieces that threads can work on apart."""

import threading
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sqlmine.data import arrow
from sqlmine.data.kernels import kernel
from sqlmine.data.pages import kept
from sqlmine.data.reader import list_lengths
from sqlmine.data.spill import Kept, Spill
from sqlmine.errors import SqlmineError

MAX_ENTRIES = 2**31 - 1  # baskets and their items together: positions among them are 32-bit
DROPPED = -1
_PIECE_ENTRIES = 1 << 16  # enough to outweigh Python's part, and few enough for the processor's cache
_NUMBERED_TOGETHER = 64  # pieces


class Piece(NamedTuple):
    """Some baskets. A piece numbers its items by itself, so that several threads can make pieces at once."""

    starts: np.ndarray  # int32 [baskets + 1], into `entries`
    entries: np.ndarray  # uint32: local numbers, distinct within a basket
    counts: np.ndarray  # int32: the baskets with each local number
    items: np.ndarray  # int32: the item of each local number, or DROPPED

    @property
    def baskets(self) -> int:
        return len(self.starts) - 1


class Skipped(NamedTuple):
    null_items: int = 0
    repeats: int = 0
    empty_baskets: int = 0  # these still count as baskets


class Baskets(NamedTuple):
    values: pa.Array  # an item is a position among these
    counts: np.ndarray  # the baskets with each item
    total: int
    pieces: list[Kept[Piece]]  # in no fixed order

    def each_piece(self) -> Iterator[Piece]:
        return (piece.open() for piece in self.pieces)

    def keeping(self, wanted: np.ndarray) -> Baskets:
        """Only the items under a mask, numbered from the rarest, and by value where counts are equal."""
        left = np.flatnonzero(wanted)
        left = left[pc.sort_indices(self.values.take(left)).to_numpy()]
        left = left[np.argsort(self.counts[left], kind="stable")]
        numbers = np.full(len(wanted), DROPPED, np.int32)
        numbers[left] = np.arange(len(left))
        pieces = [Kept(partial(_renumbered, piece, numbers), piece.spilled) for piece in self.pieces]
        return Baskets(self.values.take(left), self.counts[left], self.total, pieces)

    def merged(self, values: pa.Array, items: np.ndarray, before: Skipped, spill: Spill) -> tuple[Baskets, Skipped]:
        """Each item becomes one of `values`, or goes if its number in `items` is negative. It uses up the pieces."""
        pieces, repeats, empty = [], before.repeats, 0
        while self.pieces:
            piece = self.pieces.pop().open()
            own = items[piece.items]
            distinct = np.unique(own[own >= 0]).astype(np.int32)
            numbers = np.where(own >= 0, np.searchsorted(distinct, own), DROPPED).astype(np.int32)[piece.entries]
            piece, skipped = _without_repeats(numbers, piece.starts, distinct)
            pieces.append(kept(piece, spill))
            repeats, empty = repeats + skipped.repeats, empty + skipped.empty_baskets
        return _counted(values, pieces), Skipped(before.null_items, repeats, empty)


class BasketBuilder:
    """Several threads may add at once."""

    def __init__(self, spill: Spill) -> None:
        self._spill, self._added = spill, list[tuple[Kept[pa.StructArray], Kept[Piece], Skipped]]()
        self._open: list[pa.Array] = []
        self._open_entries = 0
        self._lock = threading.Lock()

    def __bool__(self) -> bool:
        return bool(self._added or self._open)

    def add(self, lists: pa.Array) -> None:
        with self._lock:
            self._open.append(lists)
            self._open_entries += len(lists) + len(lists.values)
            if self._open_entries < _PIECE_ENTRIES:
                return
            full, self._open, self._open_entries = self._open, [], 0
        self._added.append(_piece_of(full, self._spill))

    def finish(self) -> tuple[Baskets, Skipped]:
        if self._open:
            self._added.append(_piece_of(self._open, self._spill))
        dictionaries, pieces, skipped = zip(*self._added, strict=True)
        self._added, self._open = [], []
        values = dictionaries[0].open().field(0)[:0]
        for at in range(0, len(pieces), _NUMBERED_TOGETHER):  # values keep their numbers, which go by first sight
            own, start = [each.open().field(0) for each in dictionaries[at : at + _NUMBERED_TOGETHER]], len(values)
            values, items = _numbered(pa.concat_arrays([values, *own]))
            for piece, distinct in zip(pieces[at:], own, strict=False):
                piece.open().items[:] = items[start : (start := start + len(distinct))]
        return _counted(values, list(pieces)), Skipped(*map(sum, zip(*skipped, strict=True)))


def flattened(lists: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """All the values in an array of lists, or of lists of lists, and where each row's start."""
    starts = np.zeros(len(lists) + 1, np.int32)
    np.cumsum(list_lengths(lists), out=starts[1:])
    values = lists.flatten()
    if values.type.num_fields:
        values, inner_starts = flattened(values)
        starts = inner_starts[starts]
    return values, starts


def _piece_of(batches: list[pa.Array], spill: Spill) -> tuple[Kept[pa.StructArray], Kept[Piece], Skipped]:
    """With the value of each of its local numbers."""
    values, starts = flattened(batches[0] if len(batches) == 1 else pa.concat_arrays(batches))
    distinct, numbers = _numbered(arrow.plain(values))
    piece, skipped = _without_repeats(numbers, starts, np.empty(len(distinct), np.int32))
    wide = distinct.cast(pa.large_string()) if distinct.type == pa.string() else distinct
    return spill.keep(pa.StructArray.from_arrays([wide], ["value"])), kept(piece, spill), skipped


def _renumbered(piece: Kept[Piece], numbers: np.ndarray) -> Piece:
    opened = piece.open()
    return opened._replace(items=numbers[opened.items])


def _without_repeats(numbers: np.ndarray, starts: np.ndarray, items: np.ndarray) -> tuple[Piece, Skipped]:
    """Overwrites `numbers` and `starts`."""
    counts, last_seen = np.zeros((2, len(items)), np.int32)
    dropped = int(np.count_nonzero(numbers == DROPPED))
    left, empty = _drop_repeats(numbers, starts, counts, last_seen)
    piece = Piece(starts, numbers[:left].view(np.uint32), counts, items)
    return piece, Skipped(dropped, len(numbers) - dropped - left, empty)


def _counted(values: pa.Array, pieces: list[Kept[Piece]]) -> Baskets:
    counts, total = np.zeros(len(values), np.int64), 0
    for piece in (each.open() for each in pieces):
        counts[piece.items] += piece.counts
        total += piece.baskets
    if total + counts.sum() > MAX_ENTRIES:
        raise SqlmineError(f"the source has more than {MAX_ENTRIES:,} baskets and items together. Use a sample.")
    return Baskets(values, counts, total, pieces)


def _numbered(values: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """The distinct values, and each value's position among them. NULL is DROPPED."""
    if pa.types.is_integer(values.type) and len(values) and not values.null_count:
        integers = values.to_numpy()
        lowest = integers.min()
        if (span := int(integers.max()) - int(lowest) + 1) <= 8 * _PIECE_ENTRIES:  # a plain table beats hashing
            numbers, distinct = np.empty(len(values), np.int32), np.empty(min(span, len(values)), integers.dtype)
            found = _number_integers(integers, lowest, np.zeros(span, np.int32), numbers, distinct)
            return arrow.from_numpy(distinct[:found].copy()), numbers
    encoded = values.dictionary_encode()
    return encoded.dictionary, encoded.indices.fill_null(DROPPED).to_numpy(zero_copy_only=False, writable=True)


@kernel
def _number_integers(values: np.ndarray, lowest: int, table: np.ndarray, out: np.ndarray, distinct: np.ndarray) -> int:
    found = 0
    for i in range(len(values)):
        slot = np.uint64(values[i] - lowest)
        if not table[slot]:
            distinct[found] = values[i]
            table[slot] = found = found + 1
        out[i] = table[slot] - 1
    return found


@kernel
def _drop_repeats(
    numbers: np.ndarray, starts: np.ndarray, counts: np.ndarray, last_seen: np.ndarray
) -> tuple[int, int]:
    """Close up each basket's distinct numbers, count them, and move `starts` with them.

    Returns how many are left, and how many baskets have none.
    """
    kept, empty, start = 0, 0, 0
    for basket in range(1, len(starts)):
        for signed in numbers[start : starts[basket]]:
            number = np.uint32(signed)  # an unsigned index needs no test for a negative
            if signed != DROPPED and last_seen[number] != basket:
                last_seen[number] = basket
                counts[number] += 1
                numbers[np.uint64(kept)] = number
                kept += 1
        start, starts[basket] = starts[basket], kept
        empty += kept == starts[basket - 1]
    return kept, empty
