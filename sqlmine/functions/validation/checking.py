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
from sqlmine.data import arrow, notation, text
from sqlmine.data.columns import BLANKS, Column, Columns, folded
from sqlmine.data.encoding import MAX_SEQUENCE, Encoding, Feature
from sqlmine.data.executor import Executor
from sqlmine.data.reader import list_lengths
from sqlmine.data.vocabulary import count_spellings
from sqlmine.errors import NO_ROWS, SqlmineError, shown
from sqlmine.functions.jobs import Feed
from sqlmine.functions.matching import Match
from sqlmine.functions.reports import Report, report_on
from sqlmine.functions.session import Statement
from sqlmine.functions.sources import row_of
from sqlmine.functions.subjects import Subject
from sqlmine.functions.types import NO_COLUMN, merged_wires
from sqlmine.model.grouped import GroupedModel
from sqlmine.model.groups import described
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

    report, stored = report_on(statement, model, Model, plan), statement.stored(model)
    return (_NewGroups(stored, report).report() if isinstance(stored, GroupedModel) else report).sql(statement)


class _NewGroups:
    """Keeps the rows of groups that have no model from the members, and adds one finding on them all."""

    def __init__(self, model: GroupedModel, members: Report) -> None:
        assert members.feed
        self._groups, self._members, self._pass_on = model.groups, members, members.feed.take
        self._known, self._new, self._labels = 0, 0, Counter[str]()

    def report(self) -> Report:
        members = self._members
        return replace(members, rows=self._rows, feed=members.feed and replace(members.feed, take=self._take))

    def _take(self, first_row: int, rows: pa.StructArray, *keys: pa.Array) -> None:
        new = self._groups.find(keys, len(rows)) < 0
        self._known, self._new = self._known + int((~new).sum()), self._new + int(new.sum())
        for values, count in Counter(zip(*(key.filter(new).to_pylist() for key in keys), strict=True)).items():
            _count(self._labels, described(self._groups.types, values), count)
        if not new.all():
            self._pass_on(first_row, rows.filter(~new), *(key.filter(~new) for key in keys))

    def _rows(self, executor: Executor) -> pa.Table:
        if not self._new:
            return self._members.rows(executor)
        finding = {
            "feature": ", ".join(self._groups.types),
            "present": True,
            "unseen_share": self._new / (self._known + self._new),
            "unseen": _commonest(self._labels),
            "note": f"{self._new:,} rows are in groups that have no model, so they score NULL.",
        }
        last = pa.Table.from_pylist([finding], self._members.schema)
        return pa.concat_tables([self._members.rows(executor).cast(last.schema), last]) if self._known else last


def _count(counts: Counter[str], value: str, rows: int) -> None:
    if value in counts or len(counts) < _COUNTED_UNSEEN:
        counts[value] += rows


def _commonest(counts: Counter[str]) -> list[str]:
    return sorted(counts, key=lambda value: (-counts[value], value))[:_SHOWN_UNSEEN]


class _CheckedFeature:
    """What would stop scoring, such as a column of the wrong type, is a finding here and no error."""

    _match: Match

    def __init__(self, feature: Feature, tally: NumberTally | CategoryTally) -> None:
        self.feature, self.tally = feature, tally
        self.column: Column | None = None
        self.fault: str | None = None
        self._unseen, self._strays = Counter[str](), 0

    def bind(self, columns: Columns) -> dict[str, str]:
        self.column, self.fault = columns.find(self.feature.name), None
        try:
            self._match = Match("", Encoding([self.feature], tells_unseen=True), columns, partial=True, forgiving=True)
        except SqlmineError as error:
            self.fault = error.args[0]
        return {} if self.fault else self._match.wire

    def add(self, rows: pa.StructArray) -> None:
        if self.column is None or self.fault:
            return
        given = rows.field(self.column.name)
        given = self._without_misfits(given) if self.column.kind == "list" else given
        numbers, codes = self._match.read(pa.StructArray.from_arrays([given], [self.column.name]))
        self.tally.add(codes[0] if self.feature.kind == "category" else numbers[: self.feature.width])
        if self.feature.kind == "category":
            unseen = codes[0] == arrow.UNSEEN
        elif self.column.kind in ("text", "label"):
            texts, positions = arrow.spelled(given)
            unseen = text.parse(texts, self.feature.kind)[1][positions]
            self._strays += int(unseen.sum())
        else:
            return
        if unseen.any():
            spellings, counts = count_spellings([arrow.plain(given).filter(unseen)])
            for spelling, count in zip(spellings.to_pylist(), counts.tolist(), strict=True):
                _count(self._unseen, spelling, count)

    def _without_misfits(self, lists: pa.Array) -> pa.Array:
        """Lists of a length that scoring refuses are counted, and become NULL."""
        lengths = list_lengths(lists)
        wrong = lengths > MAX_SEQUENCE if self.feature.is_sequence else ~np.isin(lengths, [0, self.feature.width])
        for length, count in Counter(lengths[wrong].tolist()).items():
            _count(self._unseen, f"a list of {length:,}", count)
            self._strays += count
        return lists.take(pa.array(np.arange(len(lists)), mask=wrong)) if wrong.any() else lists

    def row(self, rows: int) -> dict[str, Any]:
        row = {"feature": self.feature.name, "present": self.column is not None, "note": self.fault}
        if self.column is None or self.fault:
            return row | {"unknown_share": 1.0}
        finding, unseen = self.tally.finding(), _commonest(self._unseen)
        if self.feature.kind != "category":  # its strays were read as unknown
            strays = self._strays / rows
            finding = finding._replace(unknown_share=max(0.0, finding.unknown_share - strays), unseen_share=strays)
        shares = {name: None if math.isnan(share) else share for name, share in finding._asdict().items()}
        return row | shares | {"unseen": unseen, "note": self._note(unseen)}

    def _note(self, unseen: list[str]) -> str | None:
        if not unseen:
            return None
        if self.feature.kind == "list":
            taken = f"up to {MAX_SEQUENCE:,}" if self.feature.is_sequence else f"{self.feature.width:,}"
            return f"Scoring refuses {unseen[0]}: the model takes lists of {taken} numbers."
        if self.feature.vocabulary is None:
            local = notation.is_local(text.lowered(pa.array(unseen[:1])), self.feature.kind).any()
            taken = "takes such text as unknown" if self.feature.tolerant and not local else "refuses such text"
            return f"{shown(unseen[0])} is not a {self.feature.kind}. Scoring {taken}."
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
        wire = merged_wires(each.bind(read) for each in self._features)
        used = {each.column for each in self._features}
        self._spare = {folded(column.name): column.name for column in whole if column not in used}
        return wire or {NO_COLUMN: "BOOLEAN"}

    def take(self, _: int, rows: pa.StructArray) -> None:
        with self._lock:
            self._rows += len(rows)
            for each in self._features:
                each.add(rows)

    def rows(self, _: Executor) -> pa.Table:
        if not self._rows:
            raise SqlmineError(NO_ROWS)
        rows = [each.row(self._rows) for each in self._features]
        for row in [row for row in rows if not row["present"]][:_SEARCHED_NAMES]:
            alike = difflib.get_close_matches(folded(row["feature"]), self._spare, n=1, cutoff=0.7)
            row["note"] = f"The source has a column of a like name, {shown(self._spare[alike[0]])}." if alike else None
        return pa.Table.from_pylist(rows, _CHECKS)
