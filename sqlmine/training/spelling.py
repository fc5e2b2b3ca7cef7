"""Tells what a text column really holds."""

import numpy as np
import pyarrow as pa

from sqlmine.data import text
from sqlmine.data.encoding import FeatureKind
from sqlmine.errors import SqlmineError, shown

_SAMPLE = 2000
_NEARLY_ALL = 0.85  # of the distinct values: '0', '1', '2', '3+' are categories, and prices with a 'TBD' are numbers


def kind_of_text(name: str, spellings: pa.Array, otherwise: str) -> FeatureKind:
    """Number, timestamp or category, from a column's distinct texts. `otherwise` says how to get categories instead."""
    texts = text.lowered(spellings.take(np.arange(0, len(spellings), 1 + len(spellings) // _SAMPLE)))
    texts = texts.filter(~text.means_unknown(texts))
    if not len(texts):
        return "category"
    readings: list[tuple[FeatureKind, str, str, str]] = [
        ("number", text.NUMBER, text.LOCAL_NUMBER, "decimal_separator := ',' or thousands := ',', or use replace()"),
        ("timestamp", text.TIMESTAMP, text.LOCAL_DATE, "dateformat := '%d/%m/%Y' or the like, or use strptime()"),
    ]
    for kind, standard, local, remedy in readings:
        if np.mean(text.matches(texts, standard) | text.matches(texts, local)) >= _NEARLY_ALL:
            every = text.lowered(spellings)
            others = every.filter(~text.matches(every, standard))
            if len(unclear := others.filter(text.matches(others, local))):
                raise SqlmineError(
                    f"{shown(name)} holds {kind}s written like {shown(unclear[0].as_py())}, which countries read in "
                    f"different ways. Give read_csv {remedy} in the source. If they are labels, use {otherwise}."
                )
            return kind
    return "category"
