"""data/reader.py in SQL: from a row's columns to numbers and categories."""

import re
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace

from sqlmine.data import text
from sqlmine.data.encoding import Feature
from sqlmine.data.vocabulary import Vocabulary
from sqlmine.errors import shown
from sqlmine.export.graph import UntranslatableError, Values
from sqlmine.export.scoring import Scoring
from sqlmine.export.sql.arithmetic import SqlArithmetic
from sqlmine.export.sql.terms import Stage
from sqlmine.sql import literal

_COLUMN_PARTS = 20  # reading a column takes about as long to plan as this many steps
_SPELLINGS = {"timestamp": text.TIMESTAMP, "duration": re.sub(r"\?P<\w+>", "", text.CLOCK)}  # groups without names
_UNKNOWN = f"^({'|'.join(map(re.escape, text.UNKNOWN_WORDS))})$|{text.INFINITE}"


class SqlGraph(SqlArithmetic):
    """A dialect fills in the abstract methods, which take and return SQL."""

    def __init__(self) -> None:
        super().__init__()
        self.names: dict[str, None] = {}  # the columns that are read, in order

    @abstractmethod
    def field(self, name: str) -> str:
        """One of the row's columns."""

    @abstractmethod
    def string(self, value: str) -> str: ...

    @abstractmethod
    def as_text(self, value: str) -> str:
        """Without a collation of its own."""

    @abstractmethod
    def key(self, value: str, matching: text.Matching, keys: Sequence[str] = ()) -> str:
        """`text.category_keys`, at least for texts that have one of `keys` or are ASCII."""

    @abstractmethod
    def matches(self, value: str, pattern: str) -> str: ...

    @abstractmethod
    def type_of(self, value: str) -> str:
        """In lower case."""

    @abstractmethod
    def scalar(self, feature: Feature, value: str) -> str:
        """A column's number, which may be infinite or NaN."""

    @abstractmethod
    def length(self, value: str) -> str: ...

    @abstractmethod
    def parsed_timestamp(self, key: str) -> str:
        """The seconds of a text that is spelled like a timestamp; NULL if there is no such day."""

    @abstractmethod
    def label_type(self, duckdb_type: str) -> str: ...

    def staged(self, scoring: Scoring, names: Sequence[str]) -> list[Stage]:
        """The SQL of some of the results."""
        results = {name: self.written(values.held[0]) for name, values in scoring.columns.items()}
        if scoring.labels:
            label = f"({self._texts(scoring.labels)})[{self.place(scoring.columns['prediction'])}]"
            results["prediction"] = f"CAST({label} AS {self.label_type(scoring.type)})"
        return self.terms.staged({name: results[name] for name in names})

    def numbers(self, feature: Feature) -> Values:
        column = self._column(feature)
        if feature.kind == "list":
            fault = self._fault(feature, f"a list of ' || {self.length(column)} || ' numbers, not {feature.width}")
            items = f"{column}::float8[]"
            if not feature.tolerant:
                wrong = f"{self.length(column)} NOT IN (0, {feature.width})"
                items = f"CASE WHEN {wrong} THEN ARRAY[{fault}] ELSE {items} END"
            items = self.terms.add(items)
            values = [self.terms.add(f"({items})[{item + 1}]") for item in range(feature.width)]
        else:
            values = [self.terms.add(self.scalar(feature, column))]
        return self._finite(values)

    def raw_number(self, feature: Feature) -> Values:
        number = self.parsed(replace(feature, kind="number", tolerant=True), self.as_text(self._column(feature)))
        return self._finite([self.terms.add(number)])

    def _finite(self, values: list[str]) -> Values:
        finite = (f"CASE WHEN abs({value}) < 'inf'::float8 THEN {value} END" for value in values)  # NaN sorts last
        return Values(self, list(map(self.terms.add, finite)), len(values))

    def parsed(self, feature: Feature, value: str) -> str:
        """`text.parse`, of a text or NULL."""
        key = self.terms.add(self.key(value, "number" if feature.kind == "boolean" else "text"))
        number = f"{key}::float8"
        if feature.kind == "timestamp":
            number = self.parsed_timestamp(key)
        elif feature.kind == "duration":
            hours, minutes, seconds = (f"('0' || split_part({key}, ':', {part}))::float8" for part in (1, 2, 3))
            number = f"3600 * {hours} + 60 * {minutes} + {seconds}"
        read = f"CASE WHEN {self.matches(key, _SPELLINGS.get(feature.kind, text.NUMBER))} THEN {number} END"
        if feature.tolerant:
            return read
        fault = self._fault(feature, f"' || {key} || ', which is not a {feature.kind}")
        return f"coalesce({read}, CASE WHEN NOT {self.matches(key, _UNKNOWN)} THEN {fault} END)"

    def position(self, feature: Feature) -> Values:
        vocabulary, column = feature.vocabulary, self._column(feature)
        assert vocabulary is not None
        spelled = self.as_text(column)
        if feature.type.startswith(("DATE", "TIMESTAMP")):
            own, other = ("date", "timestamp") if feature.type == "DATE" else ("timestamp", "date")
            is_other = self.matches(self.type_of(column), f"^{other}")
            spelled = f"CASE WHEN {is_other} THEN {self.as_text(f'{column}::text::{own}')} ELSE {spelled} END"
        if vocabulary.bands:
            spelled = f"CASE WHEN NOT {self.matches(self.key(spelled, 'text'), _UNKNOWN)} THEN {spelled} END"
        spelled = self.terms.add(f"coalesce({spelled}, '')")
        found = self._position(spelled, vocabulary, feature.type)
        if _suits_numbers(vocabulary):
            is_number = self.matches(self.type_of(column), "^(bool|[a-z]*int(eger)?$|bignum|float|real|double|dec|num)")
            as_number = self._position(spelled, vocabulary.for_numbers, feature.type)
            found = f"CASE WHEN {is_number} THEN {as_number} ELSE {found} END"
        return Values(self, [self.terms.add(found)], 1)

    def _position(self, spelled: str, vocabulary: Vocabulary, duckdb_type: str) -> str:
        """Most rows spell a value as training did, and need no key."""
        keys = text.category_keys(vocabulary.values, vocabulary.matching).to_pylist()
        spellings = self.spellings(vocabulary.values.to_pylist(), "VARCHAR" if vocabulary.bands else duckdb_type)
        by_key = f"array_position({self._texts([*keys, ''])}, {self.key(spelled, vocabulary.matching, keys)})"
        return f"coalesce(array_position({spellings}, {spelled}), {by_key}, 0)"

    def spellings(self, values: Sequence[str], duckdb_type: str) -> str:
        """An array of a category's values as this engine writes them, and then the text of an unknown one."""
        return self._texts([*values, ""])

    def _texts(self, values: Sequence[str]) -> str:
        return f"ARRAY[{', '.join(map(self.string, values))}]"

    def _column(self, feature: Feature) -> str:
        if "\0" in feature.name:
            raise UntranslatableError(f"SQL cannot name the column {shown(feature.name)}. Rename it, and train again.")
        self.spend(_COLUMN_PARTS * (feature.name not in self.names))
        self.names[feature.name] = None
        return self.field(feature.name)

    def _fault(self, feature: Feature, holds: str) -> str:
        """A cast that fails and shows its text. PostgreSQL has no error(), and DuckDB bars it from window orders."""
        return f"({literal('sqlmine: ')} || {self.string(feature.name)} || ' holds {holds}')::float8"


def _suits_numbers(vocabulary: Vocabulary) -> bool:
    """Whether a column of numbers or BOOLEAN would find values that the same text does not."""
    values = text.lowered(vocabulary.values)
    numeric = text.is_truth_word(values) | text.matches(values, text.NUMBER)
    return bool(numeric.any()) and vocabulary.for_numbers is not vocabulary
