"""Numbers and dates as countries and spreadsheets write them.

No reading of 1,234 or 01/02/2024 is safe. So these are recognized and never read, and a message says what settles them.
"""

import re
import unicodedata
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sqlmine.data import text
from sqlmine.errors import SqlmineError, shown
from sqlmine.sql import literal, quoted

_GAPS = " '\u2019"  # between thousands
_AMOUNT = (
    r"(\d+[.,]?\d*|[.,]\d+|(\d{1,3}|\d\d?(,\d\d)+)(,\d{3})+(\.\d*)?|\d{1,3}(\.\d{3})+(,\d*)?"
    rf"|\d{{1,3}}([{_GAPS}]\d{{3}})+([.,]\d*)?)(e[+-]?\d+)?"
)
_ARABIC = {zero + digit: str(digit) for zero in (0x660, 0x6F0) for digit in range(10)} | {0x66B: ".", 0x66C: ","}
_ARABIC_DIGITS = "\u0660-\u0669\u06f0-\u06f9"
_MINUS = "\u2212\u2013-"
_MONEY = r"([a-z]{0,2}\p{Sc}|usd|eur|gbp|chf|cny|rmb|jpy|inr)"
# A minus that trails needs more than one digit, since '2-' is a grade.
NUMBER = rf"^(\(?[+{_MINUS}]?({_MONEY} ?)?[({_MINUS}]?{_AMOUNT}\)?( ?({_MONEY}|[%元]))?\)?|\d[\d.,]*\d-)$"
UNIT = r"(?P<unit>(?:[a-z/]|[^\x00-\x7f]){1,8})$"  # Arrow compiles a pattern at each call, and \p{L} takes 3 ms
WITH_UNIT = rf"^[+{_MINUS}]?{_AMOUNT} ?{UNIT}"
# Any letters before a number make a code, as in 'E11.9' or 'iOS 14.2', unless they name a currency.
CURRENCY = r"^((rs|kr|fr)\.?|rp|aud|brl|cad|czk|dkk|hkd|krw|mxn|nok|nzd|pln|rub|sek|sgd|zar) "
AMONG_TEXT = rf"({CURRENCY}|^[<>≤≥~≈±='\" ]*)[+{_MINUS}]?{_AMOUNT}\D{{0,9}}$"

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_CLOCK = r"(?:[ t,]+\d\d?:\d\d.*)?$"
DATE = (
    r"^(\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d{4}[-/.]\d\d?[-/.]\d\d?|\d{4}年\d\d?月\d\d?日"
    rf"|\d\d?\.?[-/ ]{_MONTH}[-/ ]\d\d(\d\d)?|{_MONTH} \d\d?,? \d{{4}}){_CLOCK}"
)
MONTH = rf"^({_MONTH}[- ]\d\d(\d\d)?|\d{{4}}[-/]\d\d?|\d\d?/\d{{4}}|\d{{4}}年\d\d?月)$"  # a label, unless it is a time
_MARK = r"[-/., 年月]+"
_FIELDS = (
    rf"^(?P<a>\d+|{_MONTH})(?P<mark>{_MARK})(?P<b>\d+|{_MONTH})(?:(?P<other>{_MARK})(?P<c>\d+))?"
    rf"(?P<end>[日月]?)(?P<clock>{_CLOCK})"
)
_PATTERNS = {"number": (text.NUMBER, NUMBER), "timestamp": (text.TIMESTAMP, DATE)}
_MOST_NULL_WORDS = 10


def is_local(texts: pa.Array, kind: str) -> np.ndarray:
    """Which lowered texts are numbers or dates that `text.parse` cannot read."""
    if kind not in _PATTERNS:
        return np.zeros(len(texts), bool)
    standard, local = _PATTERNS[kind]
    return text.matches(_plain(texts), local) & ~text.matches(texts, standard)


def have_digits(texts: pa.Array) -> bool:
    """A quick test, which spares most text the long patterns."""
    return bool(text.matches(texts, f"[0-9\uff10-\uff19{_ARABIC_DIGITS}]").any())


def is_quantity(texts: pa.Array) -> np.ndarray:
    """Which lowered texts are numbers or dates in any notation."""
    return text.matches(_plain(texts), f"{NUMBER}|{text.TIMESTAMP}|{DATE}")


def likely_mark(texts: pa.Array) -> str:
    commas = pc.any(pc.match_substring(texts, ",")).as_py()
    return "," if commas and shows_decimal_mark(texts, ",") and not shows_decimal_mark(texts, ".") else "."


def amounts(texts: pa.Array, mark: str) -> np.ndarray:
    """What numbers in any notation seem to be, else NaN. That is enough to see whether some add up to another."""
    with suppress(pa.ArrowInvalid):
        if mark == ".":
            return np.nan_to_num(texts.cast(pa.float64()).to_numpy(zero_copy_only=False), True, np.nan, np.nan, np.nan)
    texts = _plain(text.lowered(texts))
    digits = pc.replace_substring(pc.replace_substring_regex(texts, rf"[^\d{mark}]", ""), mark, ".")
    values = text.parse(digits, "number")[0] * np.where(text.matches(texts, f"[({_MINUS}]"), -1, 1)
    plain = text.parse(texts, "number")[0]
    local = np.isnan(plain) | ((mark == ",") & ~text.matches(texts, "e"))
    return np.where(local & text.matches(texts, NUMBER), values, plain)


def refuse_local(name: str, spellings: pa.Array, kind: str, otherwise: str = "") -> None:
    """`spellings` are a column's distinct texts, and `otherwise` ends the message where they are all that it has."""
    if (local := is_local(text.lowered(spellings), kind)).any():
        raise unreadable(name, spellings, local, kind, otherwise)


def unreadable(name: str, spellings: pa.Array, local: np.ndarray, kind: str, otherwise: str = "") -> SqlmineError:
    lowered = text.lowered(spellings)
    if kind == "number":
        meant = local | text.matches(lowered, text.NUMBER)
        advice = _number_advice(name, spellings.filter(meant), null_option(spellings.filter(~meant)), bool(otherwise))
    else:
        advice = _date_advice(name, lowered.filter(local), null_option(spellings.filter(~local)))
    what, example = "numbers" if kind == "number" else "dates", spellings[int(local.argmax())]
    if "ive read_csv" not in advice and "in the source" in advice:  # a query gets none of a file's checks
        advice += " If the source is a file with totals, leave those out too."
    return SqlmineError(f"{shown(name)} holds {what} written like {shown(example)}. {advice}{otherwise}")


def null_option(others: pa.Array) -> dict[str, str]:
    """read_csv applies a notation only to a column in which nothing else stands."""
    words = [word for word in others.drop_null()[:_MOST_NULL_WORDS].to_pylist() if word]
    return {"nullstr": f"[{', '.join(map(literal, ['', *words]))}]"} if words else {}


def written(options: dict[str, str]) -> str:
    return ", ".join(f"{name} := {value}" for name, value in options.items())


def date_formats(texts: pa.Array) -> dict[str, str]:
    """The formats that give different readings of some lowered dates, each with the order of its fields in words."""
    fields = pc.extract_regex(texts, _FIELDS).drop_null()
    if not len(fields):
        return {}
    first = fields[0].as_py()
    slots = [slot for slot in "abc" if first[slot]]
    # A month's name is taken for 1: only its place matters.
    values = {s: pc.replace_substring_regex(fields.field(s), r"^(\D.*|\d{5,}|)$", "1").cast(pa.int64()) for s in slots}
    formats, readings = dict[str, str](), list[list[pa.Array]]()
    for order in ("dmy", "mdy", "ymd") if len(slots) == 3 else ("my", "ym"):
        at = dict(zip(order, slots, strict=True))
        codes = [_field_code(part, fields.field(slot), values[slot]) for part, slot in at.items()]
        if all(codes) and (reading := [values[at[part]] for part in sorted(order)]) not in readings:
            date = "".join(code + first[mark] for code, mark in zip(codes, ("mark", "other", "end"), strict=False))
            words = {"d": "day", "m": "month", "y": "year"}
            formats[date + first["end"] * (len(slots) == 2) + _clock_format(first["clock"])] = words[order[0]]
            readings.append(reading)
    return formats


def format_option(date_format: str) -> dict[str, str]:
    return {"timestampformat" if "%M" in date_format else "dateformat": literal(date_format)}


def _plain(texts: pa.Array) -> pa.Array:
    """With ordinary digits and spaces in place of Arabic, full-width and no-break ones."""
    if pc.all(pc.string_is_ascii(texts)).as_py():
        return texts
    if text.matches(texts, f"[{_ARABIC_DIGITS}]").any():
        texts = pa.array([each and each.translate(_ARABIC) for each in texts.to_pylist()], texts.type)
    return pc.utf8_normalize(texts, "NFKC")


def _field_code(part: str, texts: pa.Array, values: pa.Array) -> str:
    """As in strptime; empty if the field cannot be that part of a date."""
    longest, (lowest, highest) = pc.max(pc.utf8_length(texts)).as_py(), pc.min_max(values).as_py().values()
    if texts[0].as_py().isalpha():
        return ("%b" if longest == 3 else "%B") * (part == "m")
    if part == "y":
        return {2: "%y", 4: "%Y"}.get(pc.min(pc.utf8_length(texts)).as_py(), "")
    return f"%{part}" * (lowest >= 1 and highest <= (12 if part == "m" else 31))


def _clock_format(clock: str) -> str:
    hours = "%I" if re.search("[ap]m", clock) else "%H"
    for pattern, code in [
        ("t", "T"),
        ("[ap]m", "%p"),
        (r"\.\d+", ".%f"),
        (r"\d+:\d+", f"{hours}:%M"),
        (r":\d+", ":%S"),
    ]:
        clock = re.sub(pattern, code, clock, count=1)
    return clock


def _date_advice(name: str, dates: pa.Array, nulls: dict[str, str]) -> str:
    formats = date_formats(dates)
    if not formats:
        return "No one format fits them all. Correct them, or give try_strptime() a list of formats."
    ways = [
        _either(
            f"If the {first} comes first, " * (len(formats) > 1),
            format_option(each) | nulls,
            f"{'try_' * bool(nulls)}strptime({quoted(name)}, {literal(each)})" + "::DATE" * ("%M" not in each),
        )
        for each, first in formats.items()
    ]
    return " ".join(ways)


def _number_advice(name: str, numbers: pa.Array, nulls: dict[str, str], complete: bool) -> str:
    """Unless the numbers are `complete`, a cast to an integer might round some others."""
    plain = _plain(text.lowered(numbers))
    marks = [mark for mark in ".," if shows_decimal_mark(plain, mark)]
    if len(marks) == 2:
        return "Some have a decimal point and others a decimal comma. Correct them."
    characters = sorted(set(re.sub("[0-9]", "", "".join(numbers.to_pylist()))))
    marks = marks or ([".", ","] if text.matches(plain, "[.,]").any() else ["."])
    kept = "+-" + "eE" * bool(text.matches(plain, r"\de[+-]?\d").any())
    trailing_minus = text.matches(plain, "-$").any()
    ways = []
    for mark in marks:
        changes = {c: _in_plain_number(c, mark) for c in characters if c not in kept and not c == mark == "."}
        swapped, dropped = [c for c in changes if changes[c]], [c for c in changes if not changes[c]]
        value = quoted(name)
        if changes:
            value = f"translate({value}, {_visible(''.join(swapped + dropped))}, '{''.join(changes.values())}')"
        if trailing_minus:
            value = rf"regexp_replace({value}, '(.+)-$', '-\1')"
        if not text.matches(plain, r"^[+-]?\d+ \d").any():
            dropped = [c for c in dropped if c != " "]  # padding
        options = {"decimal_separator": "','"} if mark == "," else {}
        options |= {"thousands": literal(dropped[0])} if dropped else {}
        # read_csv knows no signs or currencies, and takes only one byte between thousands.
        enough = {*swapped} <= {","} and len(dropped) <= 1 and {*dropped} <= {*".,' "} and not trailing_minus
        kind = "BIGINT" if complete and not text.matches(plain, rf"[{mark}]|\de|\d{{16}}").any() else "DOUBLE"
        condition = f"If the decimal mark is a {'point' if mark == '.' else 'comma'}, " * (len(marks) > 1)
        ways.append(
            _either(condition, options | nulls if enough else {}, f"{'TRY_' * bool(nulls)}CAST({value} AS {kind})")
        )
    return " ".join(ways)


def shows_decimal_mark(numbers: pa.Array, mark: str) -> bool:
    """Whether one of some numbers can be read only with this decimal mark."""
    own, other = (r"\.", ",") if mark == "." else (",", r"\.")
    signs = [
        rf"{own}(\d{{0,2}}|\d{{4,}}|\d+e[+-]?\d+)[^\d.,]*$",
        rf"(^[^\d.,]*0?|\d{{4}}|({other}|[{_GAPS}])\d{{3}}){own}\d",
        rf"{other}\d+{other}",
    ]
    return bool(text.matches(numbers, "|".join(signs)).any())


def _in_plain_number(character: str, mark: str) -> str:
    if character.isdecimal():
        return str(int(character))
    character = unicodedata.normalize("NFKC", character).translate(_ARABIC)
    return "." if character == mark else "-" if character in {*_MINUS, "("} else ""


def _visible(characters: str) -> str:
    """SQL for them, in which a no-break space cannot be taken for a plain one."""
    return literal(characters) if characters.isprintable() else " || ".join(f"chr({ord(c)})" for c in characters)


def _either(condition: str, options: dict[str, str], expression: str) -> str:
    way = f"give read_csv {written(options)}, or " if options else ""
    advice = f"{condition}{way}replace the column in the source by {expression}."
    return advice[0].upper() + advice[1:]
