"""Finds the columns of numbers that only identify rows."""

import re

import numpy as np
import pyarrow as pa

from sqlmine.data.blocks import Blocks
from sqlmine.data.columns import Column, folded
from sqlmine.data.reader import read_numbers
from sqlmine.training.roles import Roles

_ID_NAME = re.compile(r"(id|key|编号|序号)$|^(id|key)[\W_]")
_QUANTITY = re.compile(
    r"(second|minute|hour|day|week|month|quarter|year|period)s?|time|age"
)  # these may count from 1 too
_ORDINARY_WORD = re.compile(
    r"(paid|valid|grid|hybrid|liquid|fluid|solid|acid|lipid|humid|void|turkey|hockey|(\b|_)(bid|mid|aid))$"
)


def find_identifiers(blocks: Blocks, roles: Roles) -> dict[Column, str]:
    suspects = [] if roles.chosen else [c for c in roles.candidates if c.kind != "other" and c not in roles.categorical]
    reasons = [_reason(column, blocks.column(column.name)) for column in suspects]
    return {column: reason for column, reason in zip(suspects, reasons, strict=True) if reason}


def _reason(column: Column, arrays: list[pa.Array]) -> str | None:
    """Why a column is an identifier, if it is one. It is judged on all rows, since a holdout leaves gaps in a count."""
    if column.kind not in ("integer", "number", "text"):
        return None
    name, rows = folded(column.name), sum(map(len, arrays))
    named = _ID_NAME.search(name) and not _ORDINARY_WORD.search(name)
    for part in ([arrays[0][:100].cast(pa.string()) if column.kind == "text" else arrays[0][:100]], arrays):
        # The first few rows rule out nearly every column.
        values = np.sort(np.concatenate([read_numbers(array, column.name, forgiving=True) for array in part]))
        beyond_float = np.abs(values[1:]) >= 2**53  # where distinct integers may look alike
        if not (values == np.floor(values)).all() or not ((values[1:] > values[:-1]) | beyond_float).all():
            return None
        if not named and not 0 <= values[0] <= values[-1] <= rows:
            return None
    if values[-1] - values[0] == rows - 1 and values[0] in (0, 1) and not _QUANTITY.fullmatch(name):
        return "row numbers"
    return "identifiers" if named else None
