"""The family of algorithms that read one case from each row."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import pyarrow as pa

from sqlmine.data.blocks import Blocks
from sqlmine.data.columns import Columns, folded
from sqlmine.data.executor import Executor
from sqlmine.data.reader import list_lengths
from sqlmine.errors import SqlmineError, shown
from sqlmine.forms.space_tables import NOISE
from sqlmine.functions.evaluating import evaluate_rows
from sqlmine.functions.intake import Intake
from sqlmine.functions.jobs import Feed
from sqlmine.functions.outputs import partition_of
from sqlmine.functions.scalars import MATCHING
from sqlmine.functions.scoring import scored_source
from sqlmine.functions.session import Statement
from sqlmine.functions.sources import row_of
from sqlmine.functions.types import exact_wire_type, wire_type
from sqlmine.learners.base import Algorithm
from sqlmine.model.head import NO_CLASS
from sqlmine.model.model import Model
from sqlmine.options import Options, checked
from sqlmine.training.features import require_few_numbers
from sqlmine.training.outcome import Outcome
from sqlmine.training.roles import Roles, assign_roles, named_columns
from sqlmine.training.train import decide_for_groups, train


class RowTraining:
    _roles: Roles

    def __init__(self, algorithm: Algorithm, source: object, options: Options, executor: Executor) -> None:
        if algorithm.has_target and options["target"] is None:
            raise SqlmineError(f"train_{algorithm.name} needs the column to predict. Add target := 'its name'.")
        self._algorithm, self._source, self._options, self._executor = algorithm, source, options, executor
        self._intake = Intake(executor)

    @property
    def feed(self) -> Feed:
        features, needed = self._options["features"], named_columns(self._options)
        unread = [name for name in self._options["exclude"] or [] if folded(name) not in map(folded, needed)]
        row = row_of(unread, keep=False) if features is None else row_of(features + needed)
        feed = self._intake.feed(Feed(self._source, row, self._bind, self._intake.add))
        return replace(feed, take=partial(self._take, feed.take))

    def _take(self, take: Callable[..., None], first_row: int, batch: pa.StructArray, *more: pa.Array) -> None:
        """Rows that are too wide are refused before the source fills the disk."""
        if not first_row:
            lists = [batch.field(column.name) for column in self._roles.candidates if column.kind == "list"]
            require_few_numbers(sum(int(list_lengths(each).max()) for each in lists))
        take(first_row, batch, *more)

    def fit(self) -> Outcome:
        return train(*self.lesson(), self._executor)

    def lesson(self) -> tuple[Algorithm, Blocks, Roles, Options]:
        """What `train` takes, once the whole source has been fed."""
        return self._algorithm, self._intake.blocks(), self._roles, self._options

    def _bind(self, read: Columns, whole: Columns) -> dict[str, str]:
        self._roles = roles = assign_roles(whole, self._options)
        as_text = {*roles.key, *roles.categorical, roles.label}
        wire = {read.require(c.name, "an option").name: wire_type(c, c in as_text) for c in roles.used}
        if self._algorithm.single_precision:
            self._intake.narrow({c.name for c in roles.candidates if c not in (roles.weight, roles.holdout)})
        if roles.target is None:
            return wire
        classes_as_text = roles.target.kind in ("timestamp", "duration") or (  # only DuckDB can spell all of these
            self._options.get("task") == "classification" and roles.target.kind not in ("integer", "boolean")
        )
        return wire | {roles.target.name: "VARCHAR" if classes_as_text else exact_wire_type(roles.target)}


training, evaluate = RowTraining, evaluate_rows


def shared_options(
    algorithm: Algorithm,
    options: Options,
    columns: Columns,
    blocks: Blocks,
    executor: Executor,
    notes: list[str],
) -> Options:
    return decide_for_groups(algorithm, blocks, assign_roles(columns, options), options, executor, notes)


def settled_options(model: Model) -> Options:
    head, features = model.head, model.encoding.features
    vocabularies = {head.target: head.classes} | {f.name: f.vocabulary for f in features if f.vocabulary is not None}
    return {
        "discretize": [(name, edge) for name, each in vocabularies.items() if each.bands for edge in each.bands.edges],
        "task": head.task,
        "features": [feature.name for feature in features],
        "exclude": None,
        "categorical": [feature.name for feature in features if feature.kind == "category"],
        "earlier_positive": None if head.positive == NO_CLASS else head.classes.values[head.positive].as_py(),
    }


def cases(statement: Statement, model: object, source: object, node: int, options: Options) -> str:
    members = statement.members(model, Model)
    count = max(partition_of(each, str(model)).node_count for each in members)
    if node >= count or (node == NOISE and not any(each.segments and each.segments.noisy for each in members)):
        raise SqlmineError(f"the model {shown(model)} has no node {node}. model_content lists nodes 0 to {count - 1}.")
    request = {"model": model, "output": "member", "node": node, **checked(MATCHING, options)}
    rows = scored_source(statement, source, "number", request)
    return f"SELECT * EXCLUDE (sqlmine_scored) FROM {rows} WHERE sqlmine_scored = 1"
