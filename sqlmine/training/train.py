"""One training, from a source's blocks to a model and its assessment."""

from dataclasses import replace
from importlib import import_module
from typing import NamedTuple

import numpy as np

from sqlmine.assess.drift import range_tables
from sqlmine.data.blocks import Blocks, LocalBlocks
from sqlmine.data.columns import Column
from sqlmine.data.dataset import Dataset
from sqlmine.data.executor import Executor
from sqlmine.data.labels import Labels, Tally
from sqlmine.data.layout import Layout
from sqlmine.errors import NO_ROWS, SqlmineError, shown
from sqlmine.learners.base import Algorithm, Fit
from sqlmine.model.head import NO_CLASS, Head
from sqlmine.model.model import Model
from sqlmine.model.profile import Profile
from sqlmine.options import Options
from sqlmine.training.features import learn_encoding, without_cells
from sqlmine.training.holdout import choose_holdout, without_rows
from sqlmine.training.identifiers import find_identifiers
from sqlmine.training.judging import Trial, judge_clusters, judge_outliers, judge_predictions
from sqlmine.training.outcome import Outcome
from sqlmine.training.roles import Roles
from sqlmine.training.slips import without_slips
from sqlmine.training.target import read_target, settle_head
from sqlmine.training.warnings import doubts, leak_notes


class Division(NamedTuple):
    """A source's usable rows in two parts, and what was decided from all of them."""

    head: Head  # knows the task and the classes
    labels: Labels
    identifiers: dict[Column, str]
    fitted: Blocks
    tally: Tally  # of `fitted`
    holdout: LocalBlocks
    held: np.ndarray  # the holdout rows' numbers in the source


def train(algorithm: Algorithm, blocks: Blocks, roles: Roles, options: Options, executor: Executor) -> Outcome:
    notes: list[str] = []
    division = divide(algorithm, blocks, roles, options, executor, notes)
    return train_divided(algorithm, division, roles, options, executor, notes)


def train_divided(
    algorithm: Algorithm, division: Division, roles: Roles, options: Options, executor: Executor, notes: list[str]
) -> Outcome:
    """The learner may use `division.fitted` up."""
    head, data, trial = _prepare(algorithm, division, roles, options, executor, notes)
    own_options = {option.name: options[option.name] for option in algorithm.options}
    fit: Fit = import_module(algorithm.module).fit(data, own_options)
    if fit.features is not None:
        data, trial = data.keeping(fit.features), trial._replace(rows=trial.rows.keeping(fit.features))
    model = Model(data.encoding, Profile.of(data.summary), fit.form, replace(head, link=fit.link))
    notes += fit.notes

    if model.segments:
        model = replace(model, head=model.head.with_clusters(model.segments.numbers, model.segments.census.size))
        metrics, kept = judge_clusters(model, data, trial, notes)
    elif head.task == "outliers":
        model, (metrics, kept) = judge_outliers(model, data, trial, options["contamination"], fit.scores, notes)
    elif head.task == "reduction":  # its learner says how much it keeps
        metrics, kept = {}, {}
    else:
        metrics, kept = judge_predictions(model, data, trial, notes)
    kept |= range_tables(data.summary)
    notes += doubts(model.head, metrics, trial.held_out)
    return Outcome(model, len(data), len(trial.rows) * trial.held_out, metrics | fit.metrics, notes, fit.log, kept)


def decide_for_groups(
    algorithm: Algorithm, blocks: Blocks, roles: Roles, options: Options, executor: Executor, notes: list[str]
) -> Options:
    """Options that make every group agree on the task, the classes and what is an identifier."""
    identifiers = without_cells(find_identifiers(blocks, roles, executor), roles, _layout(algorithm, options))
    notes += [f"Left out as {reason}: {shown(column.name)}." for column, reason in identifiers.items()]
    left_out = [*(column.name for column in identifiers), *([] if roles.chosen else options["per"])]
    shared = {"exclude": [*(options["exclude"] or []), *left_out]}
    if not (roles.target and algorithm.has_target):
        return shared
    head, _, tally = _labelled(algorithm, blocks, replace(roles, weight=None), options, executor, notes)
    head = settle_head(head, tally, options, notes)
    positive = None if head.positive == NO_CLASS else head.classes.values[head.positive].as_py()
    return {**shared, "task": head.task, "classes": head.classes, "positive": positive}


def divide(
    algorithm: Algorithm, blocks: Blocks, roles: Roles, options: Options, executor: Executor, notes: list[str]
) -> Division:
    """It uses `blocks` up, one at a time, and holds nothing for each of the source's rows."""
    if not blocks.rows:
        raise SqlmineError(NO_ROWS)
    head, labels, tally = _labelled(algorithm, blocks, roles, options, executor, notes)
    held = np.empty(0, np.int64)
    if options["holdout"] != 0:
        held = choose_holdout(blocks, roles, labels, tally.usable, options, executor, notes)
        if options["holdout"] is not None and not len(held):
            notes.append("The holdout has no rows, so the metrics are those of the training rows.")
    if len(held) == tally.usable:
        raise SqlmineError("the holdout takes every row, and leaves none to train on. Mark fewer rows.")

    identifiers = without_cells(find_identifiers(blocks, roles, executor), roles, _layout(algorithm, options))
    holdout = blocks.take(held, executor)
    if len(held) or tally.usable < blocks.rows:  # from here on, nothing can see a holdout row
        blocks = without_rows(blocks, held, labels if tally.usable < blocks.rows else None, executor)
        tally = blocks.reduce(labels.tally, Tally.merged, executor, labels.columns)
    return Division(head, labels, identifiers, blocks, tally, holdout, held)


def _prepare(
    algorithm: Algorithm, division: Division, roles: Roles, options: Options, executor: Executor, notes: list[str]
) -> tuple[Head, Dataset, Trial]:
    """All that comes between the division and the fit."""
    head, labels, identifiers, blocks, tally, holdout, held = division
    head = settle_head(head, tally, options, notes) if algorithm.has_target else Head.without_target(*algorithm.tasks)
    layout = _layout(algorithm, options)
    encoding, summary = learn_encoding(blocks, roles, identifiers, options["seed"], executor, notes, layout)
    encoding.tells_unseen = head.task == "outliers"
    labels = replace(labels, counts=tally.counts, factors=_weight_factors(tally, roles, options))
    data = Dataset(blocks, encoding, executor, summary, labels, options["seed"], options["keep_extremes"])
    if algorithm.has_target:
        notes += leak_notes(data)
    trial = Trial.of(data, holdout, held)
    if head.task == "regression":
        data = without_slips(data, notes, mend=not algorithm.least_squares)
    return head, data, trial


def _layout(algorithm: Algorithm, options: Options) -> Layout | None:
    return Layout(algorithm.reads, options["shape"]) if algorithm.reads else None


def _labelled(
    algorithm: Algorithm, blocks: Blocks, roles: Roles, options: Options, executor: Executor, notes: list[str]
) -> tuple[Head, Labels, Tally]:
    """How to read targets and weights, and what the source holds of them."""
    labels = Labels(weight=roles.weight and roles.weight.name)
    if roles.target:
        head = read_target(roles.target, blocks.column(roles.target.name), algorithm, options, notes)
        labels = replace(labels, target=roles.target.name, decode=head.actual, classes=len(head.classes))
    else:
        head = Head.without_target(algorithm.tasks[0])
    tally = blocks.reduce(labels.tally, Tally.merged, executor, labels.columns)
    target, weight = shown(labels.target), shown(labels.weight)
    if not tally.known:
        raise SqlmineError(f"the target {target} is NULL or unknown in every row.")
    if skipped := blocks.rows - tally.known:
        notes.append(f"Skipped {skipped} rows where the target {target} is NULL or unknown.")
    if tally.bad_weights or not tally.usable:
        fault = f"NULL or negative in {tally.bad_weights:,} rows" if tally.bad_weights else "0 in every row"
        raise SqlmineError(f"the weight {weight} is {fault}. Give each row a weight above 0, or 0 to skip it.")
    if skipped := tally.known - tally.usable:
        notes.append(f"Skipped {skipped} rows where the weight {weight} is 0.")
    return head, labels, tally


def _weight_factors(tally: Tally, roles: Roles, options: Options) -> np.ndarray | None:
    if options.get("class_weight") == "balanced":
        present = tally.weights > 0
        return tally.usable / np.count_nonzero(present) / np.where(present, tally.weights, 1.0)
    return np.array([tally.usable / tally.weights.sum()]) if roles.weight else None
