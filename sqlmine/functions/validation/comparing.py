"""compare_models."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa

from sqlmine.assess.assessment import Assessment
from sqlmine.assess.criteria import Criterion, best_first
from sqlmine.assess.tables import ASSESSED_ROWS, EVALUATION
from sqlmine.catalog.checks import stored_options
from sqlmine.catalog.schema import MODELS, model_record
from sqlmine.data.columns import folded
from sqlmine.data.executor import Executor
from sqlmine.errors import SqlmineError, shown
from sqlmine.functions.assessing import assessing, weight_of
from sqlmine.functions.evaluating import evaluation, evaluation_table, refuse_label
from sqlmine.functions.reports import Report, led_schema, report_on, shared_feed
from sqlmine.functions.session import Statement
from sqlmine.functions.structures.cases import structure_named
from sqlmine.functions.subjects import Subject, subjects
from sqlmine.functions.validation import COMPARING
from sqlmine.functions.validation.models import METRICS, model_names
from sqlmine.model.grouped import GroupedModel
from sqlmine.model.head import NO_CLASS, Head
from sqlmine.model.model import Model
from sqlmine.options import checked, with_defaults

_COMPARISON = pa.schema(
    {"model": pa.string(), "algorithm": pa.string(), "rank": pa.int32(), "metric": pa.string()}
    | {"value": pa.float64(), "baseline": pa.float64(), "metrics": METRICS}
    | {"data": pa.string(), "rows": pa.int64(), "note": pa.string()}
)


class _Entrant(NamedTuple):
    name: str
    members: list[Subject[Model]]
    per: list[str]
    record: dict[str, Any]  # its row of mining.models
    origin: str | None  # of its training rows
    draw: tuple[object, ...] | None  # what chose its holdout, if the order of the rows had no say

    @property
    def model(self) -> Model:
        return self.members[0].model


def compare_models(statement: Statement, models: object, **given: Any) -> str:
    """Planner."""
    options = with_defaults(COMPARING, checked(COMPARING, given))
    source, label = options["source"], options["label"]
    entrants = [_entrant(statement, name) for name in model_names(models)]
    first, origin = entrants[0], _origin(statement, source)
    for other in entrants[1:]:
        _require_comparable(first, other, on_own_rows=source is None)
    if first.model.head.has_target:
        refuse_label(first.members[0], label)
    criterion = Criterion.of(first.model.head, options["metric"], label is not None)

    stored, alike = statement.stored(first.name), all(each.per == first.per for each in entrants)
    schema, types = led_schema(stored, _COMPARISON) if alike and isinstance(stored, GroupedModel) else (_COMPARISON, {})
    weighted = len({folded(weight_of(each.members[0]) or "") for each in entrants}) == 1
    reports = [
        report_on(statement, each.name, Model, partial(evaluation, statement, source, label, weighted=weighted))
        if alike
        else _pooled(statement, each, source, weighted)
        for each in entrants
    ]

    def rows(executor: Executor) -> pa.Table:
        groups: defaultdict[tuple[Any, ...], list[dict[str, Any]]] = defaultdict(list)
        for entrant, report in zip(entrants, reports, strict=True):
            for group, row in _standings(report.rows(executor), len(types), criterion.metric):
                said = {"model": entrant.name, "algorithm": entrant.record["algorithm"]}
                notes = list(_cautions(entrant, first, origin, row["data"], criterion, weighted))
                groups[group].append(dict(zip(types, group, strict=True)) | said | row | {"note": notes})
        for standings in groups.values():
            most = max(row["rows"] for row in standings)
            for row, rank in zip(standings, criterion.ranks([row["value"] for row in standings]), strict=True):
                if not alike and row["rows"] < most:
                    row["note"].append(f"It is judged without {most - row['rows']:,} rows whose group has no model.")
                row |= {"rank": rank, "note": " ".join(row["note"]) or None}
        return pa.Table.from_pylist([row for standings in groups.values() for row in best_first(standings)], schema)

    return Report(schema, rows, shared_feed([report.feed for report in reports if report.feed]), types).sql(statement)


def _entrant(statement: Statement, name: str) -> _Entrant:
    members, stored = subjects(statement, name, Model), statement.stored(name)
    with members[0].stored() as read:
        record = model_record(read([MODELS]))
    per = list(map(folded, stored.groups.types)) if isinstance(stored, GroupedModel) else []
    return _Entrant(name, members, per, record, _origin(statement, record["source"]), _draw(statement, record))


def _draw(statement: Statement, record: dict[str, Any]) -> tuple[object, ...] | None:
    options = stored_options(record["algorithm"], record["options"])
    if structure_named(statement, record["source"]):
        return folded(record["source"]), options.get("filter")
    drawn_by = (options.get(name) for name in ("key", "holdout", "filter", "weight"))
    return (record["source"], options.get("seed", 0), *drawn_by) if options.get("key") else None


def _origin(statement: Statement, source: str | None) -> str | None:
    """The same for a structure as for its own source."""
    structure = structure_named(statement, source)
    return source and folded(structure.record["source"] if structure else source)


def _require_comparable(first: _Entrant, other: _Entrant, on_own_rows: bool) -> None:
    pair = f"the models {shown(first.name)} and {shown(other.name)}"
    if not _same_aim(first.model.head, other.model.head):
        aim, other_aim = _aim(first.model), _aim(other.model)
        raise SqlmineError(f"{pair} cannot be compared: one is {aim}, and the other {other_aim}.")
    if first.per != other.per and not first.model.head.has_target:
        raise SqlmineError(f"{pair} cannot be compared: they have no target, and their per columns differ.")
    by_place = first.draw is None or first.draw != other.draw
    if on_own_rows and (first.per != other.per or _own_rows(first, by_place) != _own_rows(other, by_place)):
        raise SqlmineError(
            f"{pair} do not have the same holdout, so their metrics cannot be compared. Give a source of rows that "
            "neither was trained on, or train both on one structure, or on one source with the same holdout and seed."
        )


def _same_aim(head: Head, other: Head) -> bool:
    if (head.task, folded(head.target)) != (other.task, folded(other.target)):
        return False
    if NO_CLASS in (head.positive, other.positive):
        return head.positive == other.positive
    return bool(head.codes(other.classes.values)[other.positive] == head.positive)  # true is 1 and 'Yes'


def _aim(model: Model) -> str:
    head = model.head
    positive = (
        "" if head.positive == NO_CLASS else f" with the positive class {shown(head.classes.values[head.positive])}"
    )
    return f"a {head.task} of {shown(head.target)}{positive}" if head.has_target else f"a model of {head.task}"


def _own_rows(entrant: _Entrant, by_place: bool) -> bytes:
    """Equal for models that training judged on the same rows: as many, with the same targets, at the same places."""
    digest = hashlib.sha256()
    if entrant.record["source"] is None:
        raise SqlmineError(f"the model {shown(entrant.name)} was imported without its holdout rows. Give a source.")
    for member in entrant.members:
        with member.stored() as read:
            tables = read([MODELS, ASSESSED_ROWS])
        record, rows = model_record(tables), tables[ASSESSED_ROWS.name]
        digest.update(repr((record["training_rows"], record["holdout_rows"])).encode())
        names = ["source_row", "actual"] if by_place else ["actual"]
        for column in rows.select(names).sort_by(names[0]).columns:
            digest.update(column.fill_null(0).to_numpy().tobytes())
    if not entrant.model.head.has_target:  # then nothing else tells two tables of one size apart
        digest.update(folded(entrant.record["source"]).encode())
    return digest.digest()


def _pooled(statement: Statement, entrant: _Entrant, source: object, weighted: bool) -> Report:
    """An evaluation of all of a source's rows together, whatever the model's groups."""
    parts, nothing = list[Assessment](), ASSESSED_ROWS.schema

    def keep(assessment: Assessment, _: str) -> pa.Table:
        parts.append(assessment)
        return nothing.empty_table()

    report = report_on(statement, entrant.name, Model, lambda each: assessing(each, source, keep, nothing, weighted))

    def rows(executor: Executor) -> pa.Table:
        parts.clear()
        report.rows(executor)
        return evaluation_table(Assessment.joined(parts), "source")

    return replace(report, schema=EVALUATION, rows=rows, types={})


def _standings(evaluated: pa.Table, leading: int, metric: str) -> Iterator[tuple[tuple[Any, ...], dict[str, Any]]]:
    """For each group: the row of one metric, with the values of all."""
    groups: defaultdict[tuple[Any, ...], dict[str, Any]] = defaultdict(dict)
    for row in evaluated.to_pylist():
        groups[tuple(row.values())[:leading]][row["metric"]] = {name: row[name] for name in EVALUATION.names}
    for group, rows in groups.items():
        known = {name: row["value"] for name, row in rows.items() if row["value"] is not None}
        yield group, rows[metric] | {"metrics": known}


def _cautions(
    entrant: _Entrant, first: _Entrant, origin: str | None, data: str, criterion: Criterion, weighted: bool
) -> Iterator[str]:
    if entrant.model.head.has_target and not weighted:
        yield "The models differ in their weight, so each row counts once."
    if entrant.model.head.has_target and (data == "training" or (origin and origin == entrant.origin)):
        yield "It is judged on rows that it was trained on, which favours models that memorise. Use cross_validate."
    features = [{folded(feature.name) for feature in each.model.encoding.features} for each in (entrant, first)]
    if criterion.metric in ("silhouette", "sse") and features[0] != features[1]:
        yield f"Its features differ from those of {shown(first.name)}, so its distances do too."
