"""Finds the columns of numbers that only identify rows."""

import re
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sqlmine.data import arrow
from sqlmine.data.blocks import Blocks
from sqlmine.data.columns import Column, folded
from sqlmine.data.executor import Executor
from sqlmine.data.reader import read_numbers
from sqlmine.data.sampling import mixed
from sqlmine.training.roles import Roles

_FIRST_ROWS, _WITNESSES = 100, 250_000
_FILLED = 0.8  # of the rows

_ID_NAME = re.compile(r"(id|key|编号|序号)$|^(id|key)[\W_]")
_QUANTITY = re.compile(
    r"(second|minute|hour|day|week|month|quarter|year|period)s?|time|age"
)  # these may count from 1 too
_ORDINARY_WORD = re.compile(
    r"(paid|valid|grid|hybrid|liquid|fluid|solid|acid|lipid|humid|void|turkey|hockey|(\b|_)(bid|mid|aid))$"
)


class _Seen(NamedTuple):
    """Of whole numbers. An empty row in a table makes no identifier a feature."""

    known: int
    lowest: float
    highest: float
    witnesses: list[np.ndarray]  # the values that a lot picks. Equal values draw the same lot.


def find_identifiers(blocks: Blocks, roles: Roles, executor: Executor) -> dict[Column, str]:
    """Why each identifier is one. They are judged on all rows, since a holdout leaves gaps in a count."""
    kinds = () if roles.chosen else ("integer", "number", "text")
    if not (suspects := [c for c in roles.candidates if c.kind in kinds and c not in roles.categorical]):
        return {}
    first = blocks.take(np.arange(min(blocks.rows, _FIRST_ROWS)), executor, [column.name for column in suspects])
    # The first few rows rule out nearly every column. They need not have their block's whole dictionary parsed.
    [glimpse, *_] = first.each(lambda rows, _: rows)
    suspects = [c for c in suspects if _could_be(c, _seen(c, 1.0, arrow.decoded(glimpse.field(c.name))), blocks.rows)]
    reasons = {column: _reason(column, blocks) for column in suspects}
    return {column: reason for column, reason in reasons.items() if reason}


def _reason(column: Column, blocks: Blocks) -> str | None:
    seen = blocks.column(column.name).reduce(partial(_seen, column, _WITNESSES / blocks.rows), _together)
    if seen is None or seen.known < _FILLED * blocks.rows or not _could_be(column, seen, blocks.rows):
        return None
    counts = seen.highest - seen.lowest == seen.known - 1 and seen.lowest in (0, 1)
    if counts and not _QUANTITY.fullmatch(folded(column.name)):
        return "row numbers"
    return "identifiers" if _named_so(column) else None


def _could_be(column: Column, seen: _Seen | None, rows: int) -> bool:
    if seen is None or not seen.known or not (_named_so(column) or 0 <= seen.lowest <= seen.highest <= rows):
        return False
    values = np.sort(np.concatenate(seen.witnesses))
    beyond_float = np.abs(values[1:]) >= 2**53  # where distinct integers may look alike
    return bool(((values[1:] > values[:-1]) | beyond_float).all())


def _named_so(column: Column) -> bool:
    return bool(_ID_NAME.search(name := folded(column.name)) and not _ORDINARY_WORD.search(name))


def _seen(column: Column, share: float, array: pa.Array) -> _Seen | None:
    values = read_numbers(array, column.name, forgiving=True)
    values = values[~np.isnan(values)]
    if not (values == np.floor(values)).all():
        return None
    witnesses = values if share >= 1 else values[mixed((values + 0.0).view(np.uint64)) < np.uint64(share * 2**64)]
    return _Seen(len(values), values.min(initial=np.inf), values.max(initial=-np.inf), [witnesses])


def _together(one: _Seen | None, other: _Seen | None) -> _Seen | None:
    if one is None or other is None:
        return None
    lowest, highest = min(one.lowest, other.lowest), max(one.highest, other.highest)
    return _Seen(one.known + other.known, lowest, highest, one.witnesses + other.witnesses)
