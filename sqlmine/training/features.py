"""Learns the encoding from the training rows: which columns are features, and how each is read."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import compress
from string import digits
from typing import NamedTuple, cast

import numpy as np
import pyarrow as pa

from sqlmine.data import text
from sqlmine.data.blocks import Blocks, Values
from sqlmine.data.columns import Column
from sqlmine.data.dataset import Rows, Summary
from sqlmine.data.encoding import Encoding, Feature, FeatureKind
from sqlmine.data.executor import Executor
from sqlmine.data.layout import Layout
from sqlmine.data.reader import list_lengths, require_sequence_length
from sqlmine.data.vocabulary import count_spellings, learn_vocabulary
from sqlmine.errors import SqlmineError, listed, shown
from sqlmine.training.roles import Roles
from sqlmine.training.spelling import kind_of_text, near_numbers_notes

MAX_CATEGORIES = 1_000_000
MAX_NUMBERS = 200_000  # in a row, counting each item of a list

_NEAR_UNIQUE = 0.9
_CONSTANT, _UNUSABLE = "constant or empty", "types that cannot be features"


class _Candidate(NamedTuple):
    column: Column
    feature: Feature | None = None
    objection: str | None = None  # why it is better left out
    notes: tuple[str, ...] = ()


def learn_encoding(
    blocks: Blocks,
    roles: Roles,
    identifiers: dict[Column, str],
    seed: int,
    executor: Executor,
    notes: list[str],
    layout: Layout | None = None,
) -> tuple[Encoding, Summary]:
    """The parts of an image or a sequence come last, and none of them is left out."""
    sequences = layout is not None and layout.whole == "sequence"

    def varying(features: list[Feature]) -> list[Feature]:
        rows = Rows(blocks, Encoding(features), executor)
        return list(compress(features, _varying(rows.encoding, rows.summarize(seed), blocks.rows)))

    def describe(column: Column, last_resort: bool) -> _Candidate:
        if column in identifiers and not last_resort:
            return _Candidate(column, objection=identifiers[column])
        if column.kind == "list":
            return _describe_list(column, blocks.column(column.name), roles.chosen, sequences)
        return _describe(column, blocks, column in roles.categorical, last_resort or roles.chosen)

    for last_resort in (False, True):  # identifiers are used if nothing else is left
        candidates = executor.map(partial(describe, last_resort=last_resort), roles.candidates)
        features = [candidate.feature for candidate in candidates if candidate.feature]
        others, parts = _laid_out(features, layout, varying) if layout else (features, [])
        encoding = Encoding(others + parts)
        require_few_numbers(encoding.numbers)
        summary = Rows(blocks, encoding, executor).summarize(seed)
        varies = _varying(encoding, summary, blocks.rows)
        if varies.any():
            break
    else:
        reasons = "; ".join(_left_out(candidates, set()))
        raise SqlmineError(
            f"no feature varies among the {blocks.rows:,} training rows, so nothing can be learned. {reasons}"
        )

    kept = np.ones_like(varies) if roles.chosen else varies | (np.arange(len(varies)) >= len(others))
    features = [feature for feature, keep in zip(encoding.features, kept, strict=True) if keep]
    names = {feature.name for feature in features}
    notes += _left_out(candidates, names)
    notes += [note for candidate in candidates if candidate.column.name in names for note in candidate.notes]
    return Encoding(features), summary.narrowed(*encoding.inputs_of(kept))


def require_few_numbers(count: int) -> None:
    if count > MAX_NUMBERS:
        raise SqlmineError(f"each row has {count:,} numbers, and the limit is {MAX_NUMBERS:,}.")


def without_cells(identifiers: dict[Column, str], roles: Roles, layout: Layout | None) -> dict[Column, str]:
    """Columns that only look like identifiers are none, if the shape cannot be filled without them."""
    numeric = [c for c in roles.candidates if c.kind in ("boolean", "integer", "number") and c not in roles.categorical]
    if layout is None or any(column.kind == "list" for column in roles.candidates) or len(numeric) < layout.size:
        return identifiers
    suspects = sorted((c for c in numeric if c in identifiers), key=lambda c: identifiers[c] != "identifiers")
    cells = suspects[len(numeric) - layout.size :]
    return {column: reason for column, reason in identifiers.items() if column not in cells}


def _laid_out(
    features: list[Feature], layout: Layout, varying: Callable[[list[Feature]], list[Feature]]
) -> tuple[list[Feature], list[Feature]]:
    """The other features, and the parts of the image or sequence."""
    parts = layout.parts(features)
    taken, longest = set(parts), max((part.width for part in parts), default=0)
    if len(parts) > layout.size and parts[0].kind != "list" and len(fewer := varying(parts)) == layout.size:
        # A constant p0 beside p1 and p2 is a blank cell: without it, another column would slip into the shape.
        stems = {part.name.rstrip(digits) for part in fewer}
        parts = [part for part in parts if part.name.rstrip(digits) in stems]
    parts = [replace(part, width=longest) if part.is_sequence else part for part in parts]
    layout.sides(parts)
    if layout.whole == "sequence" and parts[0].kind == "list":  # lists of one length must fit, but later ones need not
        require_sequence_length(parts[0].name, longest)
        parts = [replace(part, tolerant=True) for part in parts]
    return [feature for feature in features if feature not in taken], parts


def _describe(column: Column, blocks: Blocks, categorical: bool, keep_unique: bool) -> _Candidate:
    if column.kind == "other":
        return _Candidate(column, objection=_UNUSABLE)
    if categorical or column.kind in ("text", "label"):
        return _describe_text(column, blocks.column(column.name), categorical, keep_unique or categorical)
    kind = cast(FeatureKind, "number" if column.kind == "integer" else column.kind)
    return _Candidate(column, Feature(column.name, column.type, kind))


def _describe_text(column: Column, values: Values, categorical: bool, keep_unique: bool) -> _Candidate:
    name = column.name
    spellings, counts = count_spellings(values)
    kind: FeatureKind = "category"
    if column.kind == "text" and not categorical:
        kind = kind_of_text(name, spellings, f"categorical := [{shown(name)}]")
    if kind != "category":
        stray = text.parse(spellings, kind)[1]
        note = f"{shown(name)} is text, and is read as {kind}s."
        if stray.any():
            note += (
                f" It is unknown in the {counts[stray].sum():,} rows that hold {listed(spellings.filter(stray)[:3])}."
            )
        return _Candidate(column, Feature(name, column.type, kind, tolerant=bool(stray.any())), notes=(note,))

    known, rows = counts.sum(), values.blocks.rows
    if not keep_unique and len(spellings) > max(1, _NEAR_UNIQUE * known) and known >= min(rows, 20):
        return _Candidate(column, objection="near-unique text")
    vocabulary = learn_vocabulary(spellings, counts)
    notes = vocabulary.spelling_notes(name, spellings)
    if column.kind == "text" and not categorical:
        notes += near_numbers_notes(name, spellings, counts)
    if len(vocabulary) > MAX_CATEGORIES:
        notes.append(f"{shown(name)} has {len(vocabulary):,} values. Only the commonest {MAX_CATEGORIES:,} are kept.")
        vocabulary = vocabulary.take(np.arange(MAX_CATEGORIES))
    return _Candidate(column, Feature(name, column.type, "category", 0, vocabulary), notes=tuple(notes))


def _describe_list(column: Column, values: Values, chosen: bool, any_length: bool) -> _Candidate:
    lengths = np.setdiff1d(values.reduce(_lengths_among, np.union1d), [0])
    if len(lengths) == 1 or (len(lengths) and any_length):
        feature = Feature(column.name, column.type, "list", int(lengths[-1]), tolerant=len(lengths) > 1)
        return _Candidate(column, feature)
    if len(lengths) or chosen:
        has = f"lists of {lengths[0]} to {lengths[-1]} numbers" if len(lengths) else "no list with a number in it"
        raise SqlmineError(
            f"{shown(column.name)} holds {has}, and a feature's lists must all have one length. "
            f"Use list_resize() in the source, or exclude := [{shown(column.name)}]."
        )
    return _Candidate(column, objection=_CONSTANT)


def _lengths_among(lists: pa.Array) -> np.ndarray:
    return np.unique(list_lengths(lists))


def _varying(encoding: Encoding, summary: Summary, rows: int) -> np.ndarray:
    """Which features tell some rows from others, if only by being unknown in some."""
    numbers = (summary.lowest < summary.highest) | (summary.has_unknown & ~np.isnan(summary.lowest))
    return np.array(
        [
            numbers[slot : slot + f.width].any() if f.vocabulary is None else 0 < f.vocabulary.counts[:1].sum() < rows
            for f, slot in zip(encoding.features, encoding.slots, strict=True)
        ],
        bool,
    )


def _left_out(candidates: list[_Candidate], kept: set[str]) -> list[str]:
    names = defaultdict(list)
    for candidate in candidates:
        if candidate.column.name not in kept:
            names[candidate.objection or _CONSTANT].append(candidate.column.name)
    return [f"Left out as {objection}: {listed(columns, 50)}." for objection, columns in names.items()]
