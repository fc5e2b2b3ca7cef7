"""One training, from a source's blocks to a model and its assessment."""

from dataclasses import replace
from importlib import import_module

import numpy as np

from sqlmine.assess.assessment import Assessment
from sqlmine.data.blocks import Blocks
from sqlmine.data.columns import Column
from sqlmine.data.dataset import Dataset, Rows
from sqlmine.data.executor import Executor
from sqlmine.data.reader import read_numbers
from sqlmine.errors import SqlmineError, shown
from sqlmine.learners.base import Algorithm, Fit
from sqlmine.model.model import Model
from sqlmine.model.profile import Profile
from sqlmine.options import Options
from sqlmine.training.features import learn_encoding
from sqlmine.training.holdout import choose_holdout
from sqlmine.training.identifiers import identifier_reason
from sqlmine.training.leaks import leak_notes
from sqlmine.training.outcome import Outcome
from sqlmine.training.roles import Roles
from sqlmine.training.target import read_target, settle_head

_MAX_ASSESSED_TRAINING_ROWS = 50_000


def train(algorithm: Algorithm, blocks: Blocks, roles: Roles, options: Options, executor: Executor) -> Outcome:
    if not blocks.rows:
        raise SqlmineError("the source has no rows. Check its name and its WHERE clause.")
    notes: list[str] = []
    head, actual = read_target(roles.target, blocks.column(roles.target.name), algorithm, options, executor, notes)
    classes = len(head.classes)
    weights = _row_weights(blocks, roles.weight) if roles.weight else None
    usable = _usable_rows(roles, actual, weights, notes)
    held = np.zeros(blocks.rows, bool)
    held[usable] = choose_holdout(blocks, roles, usable, actual[usable], classes, options, notes)
    fitted = usable & ~held
    if not fitted.any():
        raise SqlmineError("the holdout takes every row, and leaves none to train on. Mark fewer rows.")

    identifiers = _identifiers(blocks, roles)
    blocks, holdout = blocks.split([fitted, held], executor)  # from here on, nothing can see a holdout row
    target = actual[fitted].astype(np.int32) if classes else actual[fitted]
    head = settle_head(head, target, options, notes)
    encoding, summary = learn_encoding(blocks, roles, identifiers, options["seed"], executor, notes)
    weights = _fitting_weights(target, None if weights is None else weights[fitted], options)
    data = Dataset(blocks, encoding, executor, summary, target, classes, weights, options["seed"])
    notes += leak_notes(data)

    own_options = {option.name: options[option.name] for option in algorithm.options}
    fit: Fit = import_module(algorithm.module).fit(data, own_options)
    model = Model(encoding, Profile.of(summary), fit.form, replace(head, link=fit.link))
    notes += fit.notes

    training_rows, assessed = blocks.rows, np.flatnonzero(held if holdout.rows else fitted)
    if not holdout.rows and training_rows > _MAX_ASSESSED_TRAINING_ROWS:
        notes.append(f"The metrics are those of {_MAX_ASSESSED_TRAINING_ROWS:,} training rows, chosen at random.")
        sample = np.zeros(training_rows, bool)
        sample[np.random.default_rng(data.seed).choice(training_rows, _MAX_ASSESSED_TRAINING_ROWS, replace=False)] = (
            True
        )
        [blocks], assessed = blocks.split([sample], executor), assessed[sample]
    scores = Rows(holdout if holdout.rows else blocks, encoding, executor).map(lambda inputs, _: model.scores(inputs))
    assessment = Assessment(model.head, actual[assessed], np.hstack(scores))
    metrics = assessment.metrics() | fit.metrics
    return Outcome(model, training_rows, holdout.rows, metrics, notes, fit.log, assessment.to_tables(assessed))


def _row_weights(blocks: Blocks, column: Column) -> np.ndarray:
    return np.concatenate([read_numbers(array, column.name) for array in blocks.column(column.name)])


def _usable_rows(roles: Roles, actual: np.ndarray, weights: np.ndarray | None, notes: list[str]) -> np.ndarray:
    usable = ~np.isnan(actual)
    if not usable.any():
        raise SqlmineError(f"the target {shown(roles.target.name)} is NULL or unknown in every row.")
    if skipped := np.count_nonzero(~usable):
        notes.append(f"Skipped {skipped} rows where the target {shown(roles.target.name)} is NULL or unknown.")
    if roles.weight and weights is not None:
        name, given = shown(roles.weight.name), weights[usable]
        if not (given >= 0).all() or not given.any():
            fault = (
                "0 in every row" if not given.any() else f"NULL or negative in {np.count_nonzero(~(given >= 0)):,} rows"
            )
            raise SqlmineError(f"the weight {name} is {fault}. Give each row a weight above 0, or 0 to skip it.")
        if skipped := np.count_nonzero(given == 0):
            notes.append(f"Skipped {skipped} rows where the weight {name} is 0.")
        usable &= weights > 0
    return usable


def _identifiers(blocks: Blocks, roles: Roles) -> dict[Column, str]:
    suspects = [] if roles.chosen else [c for c in roles.candidates if c.kind != "other" and c not in roles.categorical]
    reasons = [identifier_reason(column, blocks.column(column.name)) for column in suspects]
    return {column: reason for column, reason in zip(suspects, reasons, strict=True) if reason}


def _fitting_weights(target: np.ndarray, weights: np.ndarray | None, options: Options) -> np.ndarray | None:
    if options.get("class_weight") == "balanced":
        weights = np.ones(len(target)) if weights is None else weights
        weights = weights / np.bincount(target, weights)[target]
    return None if weights is None else weights / weights.mean()
