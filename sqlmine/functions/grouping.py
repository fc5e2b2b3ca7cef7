"""Training with `per`: the source is read once, and each group's rows are trained on as if they were all there is."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import pyarrow as pa

from sqlmine.catalog.schema import TRAINING_LOG
from sqlmine.data.columns import Columns, folded
from sqlmine.data.executor import Executor
from sqlmine.errors import NO_ROWS, SqlmineError, shown
from sqlmine.forms.stored import Tables
from sqlmine.functions.families import Training, family_of
from sqlmine.functions.intake import Intake
from sqlmine.functions.jobs import Feed
from sqlmine.functions.sources import KEY
from sqlmine.functions.types import is_storable
from sqlmine.learners.base import Algorithm
from sqlmine.model.grouped import GroupedModel
from sqlmine.model.groups import Groups
from sqlmine.model.members import MEMBERS, joined
from sqlmine.options import Options
from sqlmine.training.outcome import Outcome
from sqlmine.training.regrouping import by_group
from sqlmine.training.roles import named_by

_MOST_NOTES = 20


class GroupedTraining:
    _columns: tuple[Columns, Columns]

    def __init__(self, algorithm: Algorithm, source: object, options: Options, executor: Executor) -> None:
        self._algorithm, self._source, self._options, self._executor = algorithm, source, options, executor
        with executor.inner(1) as alone:
            self._feed = family_of(algorithm).training(algorithm, source, options, alone).feed
        self._intake, self._types = Intake(executor), dict[str, str]()

    @property
    def feed(self) -> Feed:
        """Not kept: it refers to this object, and a cycle would hold the rows until Python collects it."""
        return self._intake.feed(replace(self._feed, bind=self._bind, per=tuple(self._options["per"])))

    def fit(self) -> Outcome:
        return combined(*self.each(_fit))

    def each[Result](
        self, work: Callable[[Training, Executor], Result]
    ) -> tuple[Groups, list[Result | str], list[str]]:
        """The groups; what `work` makes of each one's fed training, or why it could not; and notes on them all."""
        algorithm, executor, blocks, notes = self._algorithm, self._executor, self._intake.blocks(), list[str]()
        if not blocks.rows:
            raise SqlmineError(NO_ROWS)
        shared = family_of(algorithm).shared_options(
            algorithm, self._options, self._columns[1], blocks, executor, notes
        )
        keys = [f"{KEY}{i}" for i in range(len(self._types))]
        member = partial(_member, algorithm, self._source, {**self._options, **shared}, self._columns, work)
        groups, results = by_group(blocks, self._types, keys, member, executor)
        return groups, results, notes

    def _bind(self, read: Columns, whole: Columns) -> dict[str, str]:
        columns = [named_by("per", name, whole, self._options) for name in self._options["per"]]
        self._columns, self._types = (read, whole), {column.name: column.type for column in columns}
        if not 0 < len(self._types) == len(columns):
            raise SqlmineError("per must name one or more different columns.")
        for column in columns:
            if folded(column.name) == folded(self._options.get("target") or ""):
                raise SqlmineError(f"the target {shown(column.name)} cannot also make the groups. Take it out of per.")
            if not is_storable(column.type):
                raise SqlmineError(f"{shown(column.name)} is a {column.type}, which cannot make groups. Cast it.")
        return self._feed.bind(read, whole)


def _fit(training: Training, _: Executor) -> Outcome:
    return training.fit()


def _member[Result](
    algorithm: Algorithm,
    source: object,
    options: Options,
    columns: tuple[Columns, Columns],
    work: Callable[[Training, Executor], Result],
    batches: Iterable[pa.StructArray],
    executor: Executor,
) -> Result:
    training, first = family_of(algorithm).training(algorithm, source, options, executor), 0
    feed = training.feed
    feed.bind(*columns)
    for batch in batches:
        feed.take(first, batch)
        first += len(batch)
    return work(training, executor)


def combined(groups: Groups, results: list[Outcome | str], notes: list[str]) -> Outcome:
    """A group that cannot be trained is left out and named, and does not fail the others."""
    outcomes = {group: result for group, result in enumerate(results) if isinstance(result, Outcome)}
    failures = {group: result for group, result in enumerate(results) if isinstance(result, str)}
    if not outcomes:
        raise SqlmineError(f"no group can be trained. Where {groups.label(0)}: {failures[0]}")
    # Training rows flatter a model, and would outweigh the holdouts of the larger groups.
    judged = [outcome for outcome in outcomes.values() if outcome.holdout_rows] or list(outcomes.values())
    mean = "their mean" if len(judged) == len(outcomes) else f"the mean of the {len(judged):,} that have a holdout"
    notes.append(f"There is a model for each of {len(outcomes):,} groups. The metrics are {mean}, weighted by rows.")
    if failures:
        notes.append(f"{len(failures):,} of {len(results):,} groups got no model. Their rows will score NULL.")
        notes += [f"No model where {groups.label(group)}: {failures[group]}" for group in list(failures)[:_MOST_NOTES]]
    said = Counter(note for outcome in outcomes.values() for note in dict.fromkeys(outcome.notes))
    notes += [note for note, count in said.items() if count == len(outcomes)]
    if own := sum(count < len(outcomes) for count in said.values()):
        notes.append(f"mining.members has {own:,} more notes, about single groups.")

    weighted = defaultdict(list)
    for outcome in judged:
        for name, value in outcome.known_metrics.items():
            weighted[name].append((value, outcome.holdout_rows or outcome.training_rows))
    return Outcome(
        GroupedModel(groups.part(list(outcomes)), [each.model for each in outcomes.values()]),
        sum(outcome.training_rows for outcome in outcomes.values()),
        sum(outcome.holdout_rows for outcome in outcomes.values()),
        {name: math.fsum(v * n for v, n in pairs) / sum(n for _, n in pairs) for name, pairs in weighted.items()},
        notes,
        [],
        joined([_member_tables(outcome) for outcome in outcomes.values()]),
    )


def _member_tables(outcome: Outcome) -> Tables:
    row = {
        "training_rows": outcome.training_rows,
        "holdout_rows": outcome.holdout_rows,
        "metrics": outcome.known_metrics,
    }
    return (
        MEMBERS.of(notes=[outcome.notes], **{name: [value] for name, value in row.items()})
        | log_table(outcome)
        | outcome.kept
    )


def log_table(outcome: Outcome) -> Tables:
    entries = [dict(zip(TRAINING_LOG.columns, entry, strict=True)) for entry in outcome.log]
    return {TRAINING_LOG.name: pa.Table.from_pylist(entries, TRAINING_LOG.schema)}
