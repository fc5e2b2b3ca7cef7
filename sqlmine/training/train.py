"""One training, from a source's blocks to a model and its assessment."""

from dataclasses import replace
from importlib import import_module

import numpy as np

from sqlmine.data.blocks import Blocks
from sqlmine.data.columns import Column
from sqlmine.data.dataset import Dataset
from sqlmine.data.executor import Executor
from sqlmine.data.reader import read_numbers
from sqlmine.errors import SqlmineError, shown
from sqlmine.learners.base import Algorithm, Fit
from sqlmine.model.head import NO_CLASS, Head
from sqlmine.model.model import Model
from sqlmine.model.profile import Profile
from sqlmine.options import Options
from sqlmine.training.features import learn_encoding
from sqlmine.training.holdout import choose_holdout
from sqlmine.training.identifiers import find_identifiers
from sqlmine.training.judging import Trial, judge_clusters, judge_outliers, judge_predictions
from sqlmine.training.outcome import Outcome
from sqlmine.training.roles import Roles
from sqlmine.training.target import read_target, settle_head
from sqlmine.training.warnings import doubts, leak_notes


def train(algorithm: Algorithm, blocks: Blocks, roles: Roles, options: Options, executor: Executor) -> Outcome:
    if not blocks.rows:
        raise SqlmineError("the source has no rows. Check its name and its WHERE clause.")
    notes: list[str] = []
    head, data, trial = _prepare(algorithm, blocks, roles, options, executor, notes)
    own_options = {option.name: options[option.name] for option in algorithm.options}
    fit: Fit = import_module(algorithm.module).fit(data, own_options)
    data = data if fit.features is None else data.keeping(fit.features)
    model = Model(data.encoding, Profile.of(data.summary), fit.form, replace(head, link=fit.link))
    notes += fit.notes

    if model.segments:
        model = replace(model, head=model.head.with_clusters(model.segments.census.size))
        metrics, kept = judge_clusters(model, data, trial, notes)
    elif head.task == "outliers":
        model, (metrics, kept) = judge_outliers(model, data, trial, options["contamination"], notes)
    elif head.task == "reduction":  # its learner says how much it keeps
        metrics, kept = {}, {}
    else:
        metrics, kept = judge_predictions(model, data, trial, notes)
    notes += doubts(model.head, metrics, trial.held_out)
    return Outcome(model, len(data), len(trial.rows) * trial.held_out, metrics | fit.metrics, notes, fit.log, kept)


def decide_for_groups(
    algorithm: Algorithm, blocks: Blocks, roles: Roles, options: Options, executor: Executor, notes: list[str]
) -> Options:
    """Options that make every group agree on the task, the classes and what is an identifier."""
    identifiers = find_identifiers(blocks, roles)
    notes += [f"Left out as {reason}: {shown(column.name)}." for column, reason in identifiers.items()]
    left_out = [*(column.name for column in identifiers), *([] if roles.chosen else options["per"])]
    shared = {"exclude": [*(options["exclude"] or []), *left_out]}
    if not (roles.target and algorithm.has_target):
        return shared
    head, actual = read_target(roles.target, blocks.column(roles.target.name), algorithm, options, executor, notes)
    known = actual[_with_target(roles.target, actual, notes)]
    head = settle_head(head, known.astype(np.int32) if len(head.classes) else known, options, notes)
    positive = None if head.positive == NO_CLASS else head.classes.values[head.positive].as_py()
    return {**shared, "task": head.task, "classes": head.classes, "positive": positive}


def _prepare(
    algorithm: Algorithm, blocks: Blocks, roles: Roles, options: Options, executor: Executor, notes: list[str]
) -> tuple[Head, Dataset, Trial]:
    """All that comes before the fit. Its arrays over all the source's rows are freed when it returns."""
    if roles.target:
        head, actual = read_target(roles.target, blocks.column(roles.target.name), algorithm, options, executor, notes)
        usable = _with_target(roles.target, actual, notes)
    else:
        head, actual, usable = Head.without_target(algorithm.tasks[0]), np.empty(0), np.ones(blocks.rows, bool)
    weights = _row_weights(blocks, roles.weight, usable, notes) if roles.weight else None
    if weights is not None:
        usable &= weights > 0
    classes, held = len(head.classes), np.zeros(blocks.rows, bool)
    if options["holdout"] != 0:
        strata = actual[usable] if roles.target else np.zeros(np.count_nonzero(usable))
        held[usable] = choose_holdout(blocks, roles, usable, strata, classes, options, notes)
        if options["holdout"] is not None and not held.any():
            notes.append("The holdout has no rows, so the metrics are those of the training rows.")
    fitted = usable & ~held
    if not fitted.any():
        raise SqlmineError("the holdout takes every row, and leaves none to train on. Mark fewer rows.")

    identifiers = find_identifiers(blocks, roles)
    blocks, holdout = blocks.split([fitted, held], executor)  # from here on, nothing can see a holdout row
    target = actual
    if roles.target:
        target = actual[fitted].astype(np.int32) if classes else actual[fitted]
        head = (
            settle_head(head, target, options, notes) if algorithm.has_target else Head.without_target(*algorithm.tasks)
        )
    encoding, summary = learn_encoding(blocks, roles, identifiers, options["seed"], executor, notes)
    encoding.tells_unseen = head.task == "outliers"
    weights = _fitting_weights(target, None if weights is None else weights[fitted], options)
    data = Dataset(blocks, encoding, executor, summary, target, classes, weights, options["seed"])
    if algorithm.has_target:
        notes += leak_notes(data)

    return head, data, Trial.of(data, holdout, fitted, held, actual)


def _with_target(column: Column, actual: np.ndarray, notes: list[str]) -> np.ndarray:
    known = ~np.isnan(actual)
    if not known.any():
        raise SqlmineError(f"the target {shown(column.name)} is NULL or unknown in every row.")
    if skipped := np.count_nonzero(~known):
        notes.append(f"Skipped {skipped} rows where the target {shown(column.name)} is NULL or unknown.")
    return known


def _row_weights(blocks: Blocks, column: Column, usable: np.ndarray, notes: list[str]) -> np.ndarray:
    weights = np.concatenate([read_numbers(array, column.name) for array in blocks.column(column.name)])
    name, given = shown(column.name), weights[usable]
    if not (given >= 0).all() or not given.any():
        fault = "0 in every row" if not given.any() else f"NULL or negative in {np.count_nonzero(~(given >= 0)):,} rows"
        raise SqlmineError(f"the weight {name} is {fault}. Give each row a weight above 0, or 0 to skip it.")
    if skipped := np.count_nonzero(given == 0):
        notes.append(f"Skipped {skipped} rows where the weight {name} is 0.")
    return weights


def _fitting_weights(target: np.ndarray, weights: np.ndarray | None, options: Options) -> np.ndarray | None:
    if options.get("class_weight") == "balanced":
        weights = np.ones(len(target)) if weights is None else weights
        weights = weights / np.bincount(target, weights)[target]
    return None if weights is None else weights / weights.mean()
