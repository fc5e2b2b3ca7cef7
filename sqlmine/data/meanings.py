"""Finds a column's values among a vocabulary that was learned from a column of another type."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sqlmine.data import arrow, notation, text
from sqlmine.data.arrow import UNSEEN
from sqlmine.data.vocabulary import Vocabulary


def codes_across_types(name: str, sql_type: str, vocabulary: Vocabulary, column: pa.Array) -> np.ndarray:
    """As `vocabulary.encode`, whose own column was a `sql_type`."""
    codes = vocabulary.encode(column)
    if (unseen := codes == UNSEEN).any():
        texts, positions = arrow.spelled(column.filter(unseen))
        codes[unseen] = _by_meaning(name, sql_type, vocabulary, texts)[positions]
    return codes


def _by_meaning(name: str, sql_type: str, vocabulary: Vocabulary, texts: pa.Array) -> np.ndarray:
    """The codes of values that came in another type, and so are spelled otherwise: 1e-05 for 0.00001."""
    if sql_type.startswith(("DATE", "TIMESTAMP")):
        notation.refuse_local(name, texts, "timestamp")
    elif sql_type.endswith(("INT", "INTEGER", "FLOAT", "DOUBLE")) or sql_type.startswith("DECIMAL"):
        notation.refuse_local(name, texts, "number")
    codes = np.full(len(texts), UNSEEN)
    given = _meanings(sql_type, texts)
    if "ZONE" in sql_type:  # 10:00 in two zones is two instants
        given[2, ~np.isnan(given[1])] = np.nan
    if np.isnan(given).all():
        return codes
    for wanted, own in zip(given, _meanings(sql_type, vocabulary.values), strict=True):
        values, firsts, repeats = np.unique(own, return_index=True, return_counts=True)
        values, firsts = np.append(values[repeats == 1], np.nan), firsts[repeats == 1]  # '1.1' and '1.10' are two
        places = np.searchsorted(values, wanted)
        found = (values[places] == wanted) & (codes == UNSEEN)
        codes[found] = firsts[places[found]]
    return codes


def _meanings(sql_type: str, texts: pa.Array) -> np.ndarray:
    """[3, texts]: each as a number, as an instant, and as what a wall clock or for a DATE a calendar shows."""
    numbers = text.parse(texts, "boolean")[0]
    numbers[np.abs(numbers) >= 2**53] = np.nan  # where distinct integers may look alike
    if sql_type == "FLOAT":
        numbers = numbers.astype(np.float32)
    words = text.lowered(texts)
    walls = pc.replace_substring_regex(words, r"[ t].*()" if sql_type == "DATE" else r"(:[\d.]+)[z+-][\d:]*$", r"\1")
    instants = text.parse(words, "timestamp")[0]
    return np.array(
        [numbers, np.where(text.matches(words, r":.*[z+-]"), instants, np.nan), text.parse(walls, "timestamp")[0]]
    )
