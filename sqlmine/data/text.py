"""Reading text as people keep it: padded, in any letter case, and holding numbers or dates."""

from collections.abc import Callable
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sqlmine.data.columns import BLANKS
from sqlmine.sql import literal

# Which spellings name the same category. All ignore padding.
#   exact: letter case matters.  text: it does not.  number: also 1 = 1.0 = 01 = true = yes.
#   bands: a number names the category whose label holds it.
Matching = Literal["exact", "text", "number", "bands"]

BLANKS_SQL = "e" + literal(BLANKS).replace("\t", r"\t").replace("\r", r"\r").replace("\n", r"\n")
TRUE_WORDS, FALSE_WORDS = ("true", "t", "yes", "y"), ("false", "f", "no", "n")
_TRUE, _FALSE = pa.array(TRUE_WORDS), pa.array(FALSE_WORDS)
_SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!")
UNKNOWN_WORDS = ("", "na", "n/a", "nan", "-nan", "null", "none", "?", "-", "\\n", *_SPREADSHEET_ERRORS)
_UNKNOWN = pa.array(UNKNOWN_WORDS)
INFINITE = r"^[+-]?inf(inity)?$"

NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$"
PADDED_NUMBER = r"^\+?(-?)0*(\d+)(?:(\.\d*[1-9])0*|\.0*)?$"  # its groups leave out the zeros that mean nothing
TIMESTAMP = r"^\d{4}-\d\d-\d\d([ t]\d\d:\d\d(:\d\d(\.\d{1,6})?)?(z|[+-]\d\d(:?\d\d)?)?)?$"
CLOCK = r"^(?P<hours>\d+):(?P<minutes>\d\d)(?::(?P<seconds>\d\d(?:\.\d+)?))?$"


def trimmed(texts: pa.Array) -> pa.Array:
    return pc.utf8_trim(texts, BLANKS)


def lowered(texts: pa.Array) -> pa.Array:
    return pc.utf8_lower(trimmed(texts))


def matches(texts: pa.Array, pattern: str) -> np.ndarray:
    return _mask(pc.match_substring_regex(texts, pattern))


def is_among(texts: pa.Array, words: list[str | None]) -> np.ndarray:
    return _mask(pc.is_in(texts, pa.array(words, pa.string())))


def is_truth_word(texts: pa.Array) -> np.ndarray:
    return _mask(pc.is_in(texts, pa.concat_arrays([_TRUE, _FALSE])))


def is_true_or_one(texts: pa.Array) -> np.ndarray:
    """Which would be the class of interest, by default."""
    return matches(lowered(texts), r"^(true|1(\.0*)?)$")


def means_unknown(texts: pa.Array) -> np.ndarray:
    """Which lowered texts stand for a missing value among numbers or dates."""
    return _mask(pc.is_null(texts)) | _mask(pc.is_in(texts, _UNKNOWN)) | matches(texts, INFINITE)


def category_keys(texts: pa.Array, matching: Matching) -> pa.Array:
    """One spelling for all that name the same category."""
    if matching == "exact":
        return trimmed(texts)
    keys = lowered(texts)
    if matching == "number":
        keys = pc.replace_substring_regex(_truth_as_digit(keys), PADDED_NUMBER, r"\1\2\3")
    return keys


def key_sql(column: str, matching: Matching) -> str:
    """`category_keys` in SQL."""
    key = f"trim({column}, {BLANKS_SQL})" if matching == "exact" else f"lower(trim({column}, {BLANKS_SQL}))"
    return number_key_sql(key) if matching == "number" else key


def number_key_sql(key: str, quote: Callable[[str], str] = literal) -> str:
    """From the key of the matching 'text' to that of 'number'."""
    words = [(f"^({'|'.join(TRUE_WORDS)})$", "1"), (f"^({'|'.join(FALSE_WORDS)})$", "0")]
    for pattern, plain in [*words, (PADDED_NUMBER, r"\1\2\3")]:
        key = f"regexp_replace({key}, {quote(pattern)}, {quote(plain)})"
    return key


def parse(texts: pa.Array, kind: str) -> tuple[np.ndarray, np.ndarray]:
    """The texts as a feature's numbers (NaN where unknown), and which of them could not be read."""
    texts = lowered(texts)
    if kind == "boolean":
        texts = _truth_as_digit(texts)
    pattern, read = _READERS.get(kind, (NUMBER, _numbers))
    readable = matches(texts, pattern)
    values = np.full(len(texts), np.nan)
    values[readable] = read(texts.filter(readable))
    stray = np.isnan(values)
    stray[stray] = ~means_unknown(texts.filter(stray))
    values[np.isinf(values)] = np.nan
    return values, stray


def _mask(flags: pa.Array) -> np.ndarray:
    return (flags.fill_null(False) if flags.null_count else flags).to_numpy(zero_copy_only=False)


def _truth_as_digit(texts: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_in(texts, _TRUE), "1", pc.if_else(pc.is_in(texts, _FALSE), "0", texts))


def _numbers(texts: pa.Array) -> np.ndarray:
    return texts.cast(pa.float64()).to_numpy()


def _epoch_seconds(texts: pa.Array) -> np.ndarray:
    texts = pc.utf8_upper(texts)
    zoned = matches(texts, r":.*[Z+-]")
    seconds = np.empty(len(texts))
    try:
        for rows, zone in ((zoned, "UTC"), (~zoned, None)):
            seconds[rows] = texts.filter(rows).cast(pa.timestamp("us", zone)).cast(pa.int64()).to_numpy() / 1e6
    except pa.ArrowInvalid:  # a day such as 02-30 is among them: halve until it stands alone
        half = len(texts) // 2
        return (
            np.concatenate([_epoch_seconds(texts[:half]), _epoch_seconds(texts[half:])]) if half else np.full(1, np.nan)
        )
    return seconds


def _clock_seconds(texts: pa.Array) -> np.ndarray:
    hours, minutes, seconds = (
        _numbers(pc.utf8_lpad(part, 1, "0")) for part in pc.extract_regex(texts, CLOCK).flatten()
    )
    return 3600 * hours + 60 * minutes + seconds


_READERS: dict[str, tuple[str, Callable[[pa.Array], np.ndarray]]] = {
    "timestamp": (TIMESTAMP, _epoch_seconds),
    "duration": (CLOCK, _clock_seconds),
}
