"""What a path through a tree asks of one input, in words and in SQL.

The SQL must read a column of the type that training saw exactly as data/reader.py does.
"""

import math
import re
from bisect import bisect_right
from datetime import datetime, timedelta
from functools import cache
from typing import NamedTuple

from sqlmine.data import text
from sqlmine.data.encoding import Encoding, Feature
from sqlmine.sql import exact_literal, literal, number_literal, quoted

_INTEGER = re.compile(r"U?(TINYINT|SMALLINT|INTEGER|BIGINT)")
_SHORT_DECIMAL = re.compile(r"DECIMAL\((\d|1[0-5]),\d+\)")  # whose values all stay apart as doubles
_TRUTH_SPELLINGS = {
    digit: "|".join([*words, rf"\+?0*{digit}(\.0*)?"])
    for digit, words in (("1", text.TRUE_WORDS), ("0", text.FALSE_WORDS))
}
_NAMED_VALUES = 8  # in a caption
_EPOCH, _MICROSECONDS = datetime(1970, 1, 1), range(1 - 2**62, 2**62)


class Interval(NamedTuple):
    above: float = -math.inf
    at_most: float = math.inf
    unknown: bool = True

    def within(self, other: Interval) -> Interval:
        return Interval(max(self.above, other.above), min(self.at_most, other.at_most), self.unknown and other.unknown)


class Choice(NamedTuple):
    """Some codes, or else unknown and all codes but those."""

    codes: frozenset[int] = frozenset()
    unknown: bool = True

    def within(self, other: Choice) -> Choice:
        if self.unknown:
            return Choice(self.codes | other.codes) if other.unknown else Choice(other.codes - self.codes, False)
        return Choice(self.codes - other.codes if other.unknown else self.codes & other.codes, False)


class NumberWriter:
    whole = Interval()

    def __init__(self, feature: Feature, item: int) -> None:
        index = f"[{item + 1}]" if feature.kind == "list" else ""
        self._name, self._feature = feature.name + index, feature
        self._value, self._may_be_infinite = _number_sql(feature, quoted(feature.name) + index)
        self._bound = cache(self._written)

    def caption(self, interval: Interval) -> str:
        above, at_most, unknown = interval
        if above >= at_most or (above, at_most) == self.whole[:2]:
            return f"{self._name} is {'unknown' if above >= at_most else 'known'}"
        if self._feature.kind == "boolean":
            said = f"{self._name} = {'true' if at_most >= 1 else 'false'}"
        elif above == -math.inf:
            said = f"{self._name} <= {self._bound(at_most)[0]}"
        else:
            said = f"{self._name} > {self._bound(above)[0]}"
            said += f" and <= {self._bound(at_most)[0]}" if at_most < math.inf else ""
        return said + " or unknown" * unknown

    def rule(self, interval: Interval) -> str:
        (above, at_most, unknown), value = interval, self._value
        missing = f"isfinite({value}) IS NOT TRUE" if self._may_be_infinite else f"{value} IS NULL"
        if above >= at_most:
            return missing if unknown else "false"
        if self._feature.type == "BOOLEAN":
            tests = [f"{value} = {'true' if at_most >= 1 else 'false'}"] * (above >= 0 or at_most < 1)
        else:
            bounds = ((">", above), ("<=", at_most))
            tests = [f"{value} {sign} {self._bound(bound)[1]}" for sign, bound in bounds if math.isfinite(bound)]
        if unknown:
            return f"({' AND '.join(tests)} OR {missing})" if tests else "true"
        if self._may_be_infinite and len(tests) < 2:
            tests.append(f"isfinite({value})")
        return " AND ".join(tests) or f"{value} IS NOT NULL"

    def _written(self, bound: float) -> tuple[str, str]:
        """A threshold for people, and for SQL."""
        plain, sql_type = repr(bound).removesuffix(".0"), self._feature.type
        exact = number_literal(bound)
        if self._feature.kind == "duration":
            return f"{plain} seconds", exact
        if self._feature.kind != "timestamp":
            return plain, exact
        last = _MICROSECONDS[max(0, bisect_right(_MICROSECONDS, bound, key=lambda count: count / 1e6) - 1)]
        try:
            moment = _EPOCH + timedelta(microseconds=last)
        except OverflowError:  # outside the years 1 to 9999
            stamp = f"make_timestamp{'tz' * ('ZONE' in sql_type)}({last})"
            return f"{plain} seconds since 1970", stamp if self._dated else exact
        if sql_type == "DATE":
            return str(moment.date()), f"DATE '{moment.date()}'"
        stamp = f"TIMESTAMPTZ '{moment}+00'" if "ZONE" in sql_type else f"TIMESTAMP '{moment}'"
        return str(moment), stamp if self._dated else exact

    @property
    def _dated(self) -> bool:
        """Whether SQL compares the column itself with dates, and not its seconds with numbers."""
        return self._value == quoted(self._name)


def _number_sql(feature: Feature, column: str) -> tuple[str, bool]:
    """The expression that is compared with thresholds, and whether it can be infinite or NaN."""
    sql_type = feature.type.partition("[")[0] if feature.kind == "list" else feature.type
    if sql_type.startswith("VARCHAR"):
        value = f"trim({column}, {text.BLANKS_SQL})"
        if feature.tolerant:  # DuckDB reads more spellings than training did
            pattern = text.TIMESTAMP if feature.kind == "timestamp" else text.NUMBER
            value = f"regexp_extract(lower({value}), {literal(pattern)})"
        if feature.kind != "timestamp":
            return f"TRY_CAST({value} AS DOUBLE)", True
        return seconds_of_text(column, value), False
    if sql_type.endswith("_NS"):
        return f"epoch_ns({column}) / 1e9", False
    if feature.kind == "duration":
        return f"epoch_us({column}{'::TIME' * ('ZONE' in sql_type)}) / 1e6", False
    if feature.kind == "timestamp" or sql_type == "DOUBLE":
        return column, True
    if feature.type == "BOOLEAN" or _INTEGER.fullmatch(sql_type) or _SHORT_DECIMAL.fullmatch(sql_type):
        return column, False
    return f"{column}::DOUBLE", sql_type == "FLOAT"


def seconds_of_text(column: str, trimmed: str) -> str:
    """DuckDB needs the seconds before a zone, and takes a time without a zone as local."""
    value = rf"regexp_replace(upper({trimmed}), '([ T]\d\d:\d\d)([Z+-])', '\1:00\2')"
    zoned, local = (f"epoch_us(TRY_CAST({value} AS {kind}))" for kind in ("TIMESTAMPTZ", "TIMESTAMP"))
    return f"if(regexp_matches({column}, ':.*[Zz+-]'), {zoned}, {local}) / 1e6"


class CategoryWriter:
    whole = Choice()

    def __init__(self, feature: Feature) -> None:
        assert feature.vocabulary is not None
        values, matching = feature.vocabulary.values, feature.vocabulary.matching
        self._name, self._column, self._values = feature.name, quoted(feature.name), text.trimmed(values).to_pylist()
        keys, as_text = text.category_keys(values, matching).to_pylist(), "::VARCHAR" * (feature.type != "VARCHAR")
        self._by_pattern, self._bands = False, feature.vocabulary.bands
        if _INTEGER.fullmatch(feature.type) and text.matches(values, r"^-?\d+$").all():
            self._key, self._keys = self._column, self._values
        elif matching == "number" and set(keys) <= set(_TRUTH_SPELLINGS):  # common, and far shorter so
            self._by_pattern, self._key = True, text.key_sql(self._column + as_text, "text")
            self._keys = [_TRUTH_SPELLINGS[key] for key in keys]
        else:
            self._key = text.key_sql(self._column + as_text, matching)
            self._keys = list(map(exact_literal, keys))

    def caption(self, choice: Choice) -> str:
        codes, negated = choice
        if negated and len(self._values) <= len(codes) + min(len(codes), _NAMED_VALUES):
            codes, negated = frozenset(range(len(self._values))) - codes, False
        if not codes:
            return f"{self._name} is unknown"
        named = ", ".join(self._values[code] for code in sorted(codes)[:_NAMED_VALUES])
        named += f" and {len(codes) - _NAMED_VALUES:,} more" if len(codes) > _NAMED_VALUES else ""
        said = f"{'<>' if negated else '='} {named}" if len(codes) == 1 else f"{'not ' * negated}in ({named})"
        return f"{self._name} {said}" + " or unknown" * choice.unknown

    def rule(self, choice: Choice) -> str:
        codes, unknown = choice
        if not codes:
            return str(unknown).lower()
        if self._bands:
            return self._bands.holds_sql(self._column, codes) + " IS NOT TRUE" * unknown
        keys = [self._keys[code] for code in sorted(codes)]
        if self._by_pattern:
            test = f"{'NOT ' * unknown}SIMILAR TO {literal('|'.join(keys))}"
        elif len(keys) == 1:
            test = f"{'<>' if unknown else '='} {keys[0]}"
        else:
            test = f"{'NOT ' * unknown}IN ({', '.join(keys)})"
        return f"({self._key} {test} OR {self._column} IS NULL)" if unknown else f"{self._key} {test}"


def writer_of(encoding: Encoding, slot: int) -> NumberWriter | CategoryWriter:
    """For an input, counting numbers first and then categories."""
    for feature, first in zip(encoding.features, encoding.slots, strict=True):
        if feature.kind == "category" and slot == encoding.numbers + first:
            return CategoryWriter(feature)
        if first <= slot < first + feature.width:
            return NumberWriter(feature, slot - first)
    raise IndexError(slot)
