"""cross_validate and tune."""

import json
import math
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pyarrow as pa

from sqlmine.assess.criteria import Criterion
from sqlmine.data.executor import Executor
from sqlmine.errors import SqlmineError, shown, suggestion
from sqlmine.functions.evaluating import refuse_label
from sqlmine.functions.jobs import Job
from sqlmine.functions.recipes import Recipe, recipe_of
from sqlmine.functions.reports import led_schema
from sqlmine.functions.session import Statement
from sqlmine.functions.subjects import subjects
from sqlmine.functions.surveying import require_no_feature
from sqlmine.functions.training import training_of
from sqlmine.functions.validation import CROSSING, TUNING
from sqlmine.functions.validation.materials import for_each_group
from sqlmine.functions.validation.models import METRICS
from sqlmine.learners.base import Algorithm
from sqlmine.model.grouped import GroupedModel
from sqlmine.model.head import NO_CLASS
from sqlmine.model.model import Model
from sqlmine.options import Options, checked, sql_text, with_defaults
from sqlmine.training.options import FILTER, options_of
from sqlmine.training.repertoire import GRIDS
from sqlmine.training.trials import Candidate, Material
from sqlmine.training.validating import Row, fold_rows, tuned_rows

MAX_CANDIDATES, MAX_FITS = 1000, 20_000

_SHARED_TUNABLE = ("class_weight", "threshold")  # the others say which rows and columns are read
_FIGURES = {"value": pa.float64(), "baseline": pa.float64()}
_FOLDS = pa.schema({"fold": pa.int32(), "metric": pa.string(), **_FIGURES, "rows": pa.int64(), "note": pa.string()})
_TUNED = {"metric": pa.string(), "cv_value": pa.float64(), "cv_error": pa.float64(), **_FIGURES, "metrics": METRICS} | {
    "rows": pa.int64(),
    "seconds": pa.float64(),
    "options": pa.string(),
    "note": pa.string(),
}


def cross_validate(statement: Statement, model: object, **given: Any) -> str:
    """Planner."""
    options = with_defaults(CROSSING, checked(CROSSING, given))
    recipe, source = _recipe(statement, model, options)
    work = partial(fold_rows, Candidate(recipe.algorithm.name, {}), options["folds"])
    return _refitting(statement, model, recipe, source, {**options, "holdout": 0}, _FOLDS, work)


def tune(statement: Statement, model: object, **given: Any) -> str:
    """Planner."""
    options = with_defaults(TUNING, checked(TUNING, given))
    recipe, source = _recipe(statement, model, options)
    head, grid = statement.members(model, Model)[0].head, _checked_grid(recipe.algorithm, options["grid"])
    cuts_off = head.positive != NO_CLASS and len(grid.get("threshold", [])) > 1  # which AUC does not see
    criterion = Criterion.of(head, options["metric"] or ("f1" if cuts_off else None), options["label"] is not None)
    candidates = [
        Candidate(recipe.algorithm.name, dict(zip(grid, values, strict=True))) for values in product(*grid.values())
    ]
    if (fits := len(candidates) * options["folds"]) > MAX_FITS:
        raise SqlmineError(
            f"{len(candidates):,} candidates in {options['folds']:,} folds make {fits:,} fits, and the limit is "
            f"{MAX_FITS:,}. Use fewer folds, or list fewer values."
        )
    columns = {name: _column([each.changes[name] for each in candidates]) for name in grid if name not in _TUNED}
    schema = pa.schema({"rank": pa.int32()} | {name: column.type for name, column in columns.items()} | _TUNED)
    descriptions = [
        {name: column[index].as_py() for name, column in columns.items()}
        | {"options": json.dumps(candidate.changes, ensure_ascii=False)}
        for index, candidate in enumerate(candidates)
    ]
    work = partial(tuned_rows, candidates, descriptions, criterion, options["folds"])
    return _refitting(statement, model, recipe, source, options, schema, work)


def _recipe(statement: Statement, model: object, options: Options) -> tuple[Recipe, object]:
    members, label = subjects(statement, model, Model), options["label"]
    if members[0].model.task == "reduction":
        raise statement.refusal(model, "A reducer predicts nothing that other rows could judge.")
    if members[0].model.head.has_target:
        refuse_label(members[0], label)
    for member in members if label is not None else []:
        require_no_feature(member, label)
    return recipe_of(statement, model, options["source"], checked([FILTER], options))


def _refitting(
    statement: Statement,
    model: object,
    recipe: Recipe,
    source: object,
    asked: Options,
    schema: pa.Schema,
    work: Callable[[Material, Executor], list[Row]],
) -> str:
    stored, (source, options, _) = statement.stored(model), recipe.arranged(statement, source)
    led, types = led_schema(stored, schema) if isinstance(stored, GroupedModel) else (schema, {})
    job = Job(statement, f"Validating {model}", led, types, asked["distributed"])
    changes = {name: asked[name] for name in ("label", "holdout") if name in asked}
    training = training_of(recipe.algorithm, source, {**options, **changes}, job.executor)

    def rows(executor: Executor) -> pa.Table:
        groups, results, _ = for_each_group(training, work, executor)
        if groups and all(isinstance(result, str) for result in results):
            raise SqlmineError(f"no group can be validated. Where {groups.label(0)}: {results[0]}")
        parts = [[{"note": result}] if isinstance(result, str) else result for result in results]
        table = pa.Table.from_pylist([_with_nulls(row) for part in parts for row in part], schema)
        if groups:
            table = groups.lead(table, np.repeat(range(len(parts)), list(map(len, parts))))
        return table.rename_columns(led.names)

    return job.sql(statement, partial(rows, job.executor), feed=training.feed)


def _with_nulls(row: Row) -> Row:
    return {name: None if isinstance(value, float) and math.isnan(value) else value for name, value in row.items()}


def _checked_grid(algorithm: Algorithm, grid: Options | None) -> dict[str, list[Any]]:
    """Each option's values, each once and in its usual form. NULL stands for the default."""
    shared = [option for option in options_of(algorithm) if option.name in _SHARED_TUNABLE]
    declared = {option.name: option for option in (*algorithm.options, *shared)}
    if not (grid := grid or GRIDS.get(algorithm.name)):
        raise SqlmineError(f"tune needs the values to try. Add grid := {{option: [...]}}. {suggestion('', declared)}")
    values: dict[str, list[Any]] = {}
    for name, given in grid.items():
        if not (option := declared.get(name.lower())):
            advice = suggestion(name, declared)
            raise SqlmineError(f"grid names {shown(name)}, which tune cannot vary for train_{algorithm.name}. {advice}")
        if given == []:
            raise SqlmineError(f"grid gives no value for {shown(name)}. List those to try.")
        _require_few_candidates(len(given) if isinstance(given, list) else 1)
        tried = [
            option.default if v is None else option.check(v) for v in (given if isinstance(given, list) else [given])
        ]
        values[option.name] = list({sql_text(value): value for value in tried}.values())
    _require_few_candidates(math.prod(map(len, values.values())))
    return values


def _require_few_candidates(count: int) -> None:
    if count > MAX_CANDIDATES:
        raise SqlmineError(f"grid makes {count:,} candidates, and the limit is {MAX_CANDIDATES:,}. List fewer values.")


def _column(values: list[Any]) -> pa.Array:
    """One option's values in a type of their own, or if they have none in common, as text."""
    kinds = {type(value) for value in values if value is not None}
    if len(kinds) == 1 and any(value not in (None, []) for value in values):
        return pa.array(values)
    return pa.array([None if value is None else sql_text(value) for value in values], pa.string())
