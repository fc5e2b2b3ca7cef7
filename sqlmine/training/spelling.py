"""Tells what a text column really holds."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sqlmine.data import notation, text
from sqlmine.data.encoding import FeatureKind
from sqlmine.errors import SqlmineError, listed, shown
from sqlmine.sql import quoted

_SAMPLE = 2000
_NEARLY_ALL = 0.85  # of the distinct values: '0', '1', '2', '3+' are categories, and prices with a 'TBD' are numbers
_FEW_AMOUNTS = 20  # '36 months' and '60 months' do well as categories
_FEW_GRADES = 30  # numbers in labels such as '10 am', '10 pm' or '9.5 wide'
_FEW_ENDINGS = 5  # more are names, as in addresses
_START = "^([a-z]{0,3}[^a-z]|jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)"  # of any number or date
_LIST = r"^\d\d?(,\d\d?){2,}$"  # beside '1,2,3', '1,2' is two answers
_MEASURED = rf'\d[.,]\d|\d \D|^[<>≤≥~≈]|^="|{notation.CURRENCY}'
_LABEL = r"^(19|20)\d\d [a-z]|^\d+ ([a-f]$|[a-z]{3,} )|\d-[a-z]"  # '1990 Fall', '12 A', '12 Oak St', '1.2-beta'
_FRACTION = r"^\d+ [1-9]\d?/\d\d?$"


def kind_of_text(name: str, spellings: pa.Array, otherwise: str, dates: bool = True) -> FeatureKind:
    """Number, timestamp or category, from a column's distinct texts. `otherwise` says how to get categories instead."""
    texts = text.lowered(spellings.take(np.arange(0, len(spellings), 1 + len(spellings) // _SAMPLE)))
    texts, otherwise = texts.filter(~text.means_unknown(texts)), f" If they are labels, use {otherwise}."
    if not notation.have_digits(texts) or np.mean(text.matches(texts, _START)) < _NEARLY_ALL:
        return "category"
    readings: list[tuple[FeatureKind, str]] = [("number", text.NUMBER), ("timestamp", text.TIMESTAMP)]
    for kind, standard in readings[: 1 + dates]:
        local = notation.is_local(texts, kind) & ~text.matches(texts, _LIST).any()
        if np.mean(text.matches(texts, standard) | local) >= _NEARLY_ALL:
            notation.refuse_local(name, spellings, kind, otherwise)
            return kind
    if _have_one_unit(texts):
        amounts = text.matches(text.lowered(spellings), notation.WITH_UNIT)
        raise notation.unreadable(name, spellings, amounts, "number", otherwise)
    if _are_amounts(texts):
        examples = listed(spellings.filter(text.parse(spellings, "number")[1])[:2], 2)
        raise SqlmineError(
            f"{shown(name)} holds numbers among other text, as in {examples}. "
            "If they have one unit, replace the column in the source by "
            f"regexp_extract({quoted(name)}, '-?\\d([\\d.,]*\\d)?').{otherwise}"
        )
    fractions = text.matches(texts, _FRACTION)  # a few are sizes, as 7 1/2 is
    if fractions.sum() > _FEW_GRADES and np.mean(fractions | text.matches(texts, r"^\d+(/\d\d?)?$")) >= _NEARLY_ALL:
        example = shown(texts.filter(fractions)[0])
        raise SqlmineError(f"{shown(name)} holds numbers such as {example}. Write them as decimals.{otherwise}")
    return "category"


def near_numbers_notes(name: str, spellings: pa.Array, counts: np.ndarray) -> list[str]:
    """For text that is not read as numbers, though nearly all its rows hold one."""
    if len(spellings) > _SAMPLE:
        return []
    values, stray = text.parse(spellings, "number")
    if not stray.any() or counts[~np.isnan(values)].sum() < 9 * counts[stray].sum():
        return []
    return [f"{shown(name)} is not read as numbers, since it holds {listed(spellings.filter(stray)[:3])}."]


def _have_one_unit(texts: pa.Array) -> bool:
    if np.mean(amounts := text.matches(texts, notation.WITH_UNIT)) < _NEARLY_ALL:
        return False
    units = pc.unique(pc.extract_regex(texts.filter(amounts), notation.UNIT).field(0))
    return len(units) == 1 and (len(texts) > _FEW_AMOUNTS or bool(text.matches(texts, "[.,]").any()))


def _are_amounts(texts: pa.Array) -> bool:
    """As '<0.5', '1.5k' and '12 kg' beside '300 g' are. Seats such as '12a' have no fractions and no spaces."""
    if len(texts) <= _FEW_GRADES or np.mean(text.matches(texts, notation.AMONG_TEXT)) < _NEARLY_ALL:
        return False
    if len(pc.unique(pc.replace_substring_regex(texts, r"^\D+|\D+$", ""))) <= _FEW_GRADES:
        return False
    endings = pc.unique(pc.replace_substring_regex(texts, r"^.*\d", ""))
    measured = text.matches(texts, _MEASURED) & ~text.matches(texts, _LABEL)
    padded = text.matches(texts, r'^="0\d').any()  # as a spreadsheet keeps postal codes
    return len(endings) <= _FEW_ENDINGS and not padded and bool(np.mean(measured) > 0.25)
