"""check_data."""

import difflib
import math
import threading
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from sqlmine.assess.drift import CategoryTally, Finding, NumberTally, read_ranges
from sqlmine.assess.tables import RANGES
from sqlmine.catalog.schema import DESCRIPTION
from sqlmine.data import arrow, text
from sqlmine.data.columns import BLANKS, Column, Columns, folded
from sqlmine.data.encoding import Encoding, Feature
from sqlmine.data.executor import Executor
from sqlmine.data.vocabulary import count_spellings
from sqlmine.errors import SqlmineError, shown
from sqlmine.functions.jobs import Feed
from sqlmine.functions.matching import Match
from sqlmine.functions.reports import Report, reported
from sqlmine.functions.session import Statement
from sqlmine.functions.sources import row_of
from sqlmine.functions.subjects import Subject
from sqlmine.functions.types import NO_COLUMN
from sqlmine.model.model import Model

_CHECKS = pa.schema(
    {"feature": pa.string(), "present": pa.bool_()}
    | dict.fromkeys(Finding._fields, pa.float64())
    | {"unseen": pa.list_(pa.string()), "note": pa.string()}
)
_SHOWN_UNSEEN, _COUNTED_UNSEEN = 10, 10_000
_SEARCHED_NAMES = 50  # absent features for which a column of a like name is sought


def check_data(statement: Statement, model: object, source: object) -> str:
    """Planner."""

    def plan(subject: Subject[Model]) -> Report:
        checked = _CheckedSource(subject)
        row = row_of(feature.name for feature in subject.model.encoding.features)
        return Report(_CHECKS, checked.rows, Feed(source, row, checked.bind, checked.take))

    return reported(statement, model, Model, plan)


class _CheckedFeature:
    """What would stop scoring, such as a column of the wrong type, is a finding here and no error."""

    def __init__(self, feature: Feature, tally: NumberTally | CategoryTally) -> None:
        self.feature, self.tally = feature, tally
        self.column: Column | None = None
        self.fault: str | None = None
        self._unseen, self._strays = Counter[str](), 0

    def bind(self, columns: Columns) -> None:
        self.column, self.fault = columns.find(self.feature.name), None
        try:
            Match("", Encoding([self.feature]), columns, partial=True)
        except SqlmineError as error:
            self.fault = error.args[0]

    def add(self, values: np.ndarray, given: pa.Array) -> None:
        """`values` are what the model reads of the `given` column."""
        self.tally.add(values)
        if self.feature.kind == "category":
            unseen = values == arrow.UNSEEN
        elif self.column and self.column.kind in ("text", "label"):
            texts, positions = arrow.spelled(given)
            unseen = text.parse(texts, self.feature.kind)[1][positions]
            self._strays += int(unseen.sum())
        else:
            return
        if unseen.any():
            spellings, counts = count_spellings([arrow.plain(given).filter(unseen)])
            for spelling, count in zip(spellings.to_pylist(), counts.tolist(), strict=True):
                if spelling in self._unseen or len(self._unseen) < _COUNTED_UNSEEN:
                    self._unseen[spelling] += count

    def row(self, rows: int) -> dict[str, Any]:
        row = {"feature": self.feature.name, "present": self.column is not None, "note": self.fault}
        if self.column is None or self.fault:
            return row | {"unknown_share": 1.0}
        finding, unseen = self.tally.finding(), sorted(self._unseen, key=lambda value: (-self._unseen[value], value))
        if self.feature.kind != "category":  # its stray text was read as unknown
            strays = self._strays / rows
            finding = finding._replace(unknown_share=max(0.0, finding.unknown_share - strays), unseen_share=strays)
        shares = {name: None if math.isnan(share) else share for name, share in finding._asdict().items()}
        return row | shares | {"unseen": unseen[:_SHOWN_UNSEEN], "note": self._note(unseen[:_SHOWN_UNSEEN])}

    def _note(self, unseen: list[str]) -> str | None:
        if not unseen:
            return None
        if self.feature.vocabulary is None:
            then = "Scoring takes such text as unknown." if self.feature.tolerant else "Scoring refuses such text."
            return f"{shown(unseen[0])} is not a {self.feature.kind}. {then}"
        known = self.feature.vocabulary.values[:_COUNTED_UNSEEN].to_pylist()
        pairs = [
            f"{shown(value)} for {shown(whole)}"
            for value in unseen
            if len(value.strip(BLANKS)) >= 3
            for whole in [each for each in known if folded(each).startswith(folded(value))][:1]
        ]
        return f"Some values look cut off: {', '.join(pairs)}." if pairs else None


class _CheckedSource:
    """Tallies a source as it streams by."""

    _match: Match

    def __init__(self, subject: Subject[Model]) -> None:
        encoding, profile = subject.model.encoding, subject.model.profile
        with subject.stored() as read:
            tables = read([DESCRIPTION, RANGES])
            ranges, trained = read_ranges(tables, encoding.numbers), DESCRIPTION.read(tables).only("training_rows")

        def tally(feature: Feature, slot: int) -> NumberTally | CategoryTally:
            if feature.vocabulary is not None:
                return CategoryTally(feature.vocabulary, max(1, trained))
            own = slice(slot, slot + feature.width)
            return NumberTally(profile.quantiles[own], ranges[own], profile.unknown_shares[own])

        self._features = [
            _CheckedFeature(feature, tally(feature, slot))
            for feature, slot in zip(encoding.features, encoding.slots, strict=True)
        ]
        self._rows, self._lock = 0, threading.Lock()

    def bind(self, read: Columns, whole: Columns) -> dict[str, str]:
        for each in self._features:
            each.bind(read)
        used = {each.column for each in self._features}
        self._spare = {folded(column.name): column.name for column in whole if column not in used}
        self._read = [each for each in self._features if each.column and not each.fault]
        self._encoding = Encoding([replace(each.feature, tolerant=True) for each in self._read], tells_unseen=True)
        self._match = Match("", self._encoding, read)
        return self._match.wire or {NO_COLUMN: "BOOLEAN"}

    def take(self, _: int, rows: pa.StructArray) -> None:
        numbers, codes = self._match.read(rows)
        with self._lock:
            self._rows += len(rows)
            for each, slot, column in zip(self._read, self._encoding.slots, self._match.columns, strict=True):
                values = codes[slot] if each.feature.kind == "category" else numbers[slot : slot + each.feature.width]
                each.add(values, rows.field(column and column.name))

    def rows(self, _: Executor) -> pa.Table:
        if not self._rows:
            raise SqlmineError("the source has no rows. Check its name and its WHERE clause.")
        rows = [each.row(self._rows) for each in self._features]
        for row in [row for row in rows if not row["present"]][:_SEARCHED_NAMES]:
            alike = difflib.get_close_matches(folded(row["feature"]), self._spare, n=1, cutoff=0.7)
            row["note"] = f"The source has a column of a like name, {shown(self._spare[alike[0]])}." if alike else None
        return pa.Table.from_pylist(rows, _CHECKS)
