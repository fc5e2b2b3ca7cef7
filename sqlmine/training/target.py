"""Reads the target: its task, its classes and each row's value."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from sqlmine.data import text
from sqlmine.data.blocks import Values
from sqlmine.data.columns import Column
from sqlmine.data.labels import Tally
from sqlmine.data.vocabulary import Vocabulary, count_spellings, learn_vocabulary
from sqlmine.errors import SqlmineError, listed, shown
from sqlmine.learners.base import Algorithm, Task
from sqlmine.model.head import Head
from sqlmine.options import Options
from sqlmine.sql import quoted
from sqlmine.training.spelling import kind_of_text

MAX_CLASSES = 1000
_INTEGER_CLASSES = 20
_DIGIT_CLASSES = 100  # text classifies, so whole numbers kept as text need more values to count as quantities
_CLASSIFY = "task := 'classification'"

_NO_CLASSES = Vocabulary(pa.array([], pa.string()), np.zeros(0, np.int64), "exact")


def read_target(column: Column, arrays: Values, algorithm: Algorithm, options: Options, notes: list[str]) -> Head:
    """A head that knows the task and the classes."""
    tasks: tuple[Task, ...] = algorithm.tasks if algorithm.has_target else ("classification",)  # a reducer's guide
    task = options.get("task") or (tasks[0] if len(tasks) == 1 else None)
    if task is None:
        task, reason = _infer_task(column, arrays)
        notes.append(f"The task is {task}, since {shown(column.name)} {reason}.")
    if task == "classification":
        regress = "task := 'regression'" if "regression" in tasks else "a regression such as train_linear"
        classes = options.get("classes") or _classes(column, arrays, regress, notes)
        head = Head(task, "softmax", column.name, column.type, classes)
    elif column.kind in ("timestamp", "duration"):
        raise SqlmineError(
            f"the target {shown(column.name)} has the type {column.type}. Predict epoch({quoted(column.name)}) instead"
            + (f", or if its values are classes, add {_CLASSIFY}." if "classification" in tasks else ".")
        )
    else:
        head = Head(task, "identity", column.name, "DOUBLE", _NO_CLASSES)
    return head


def settle_head(head: Head, tally: Tally, options: Options, notes: list[str]) -> Head:
    """Complete the head from the tally of the training rows."""
    classes = len(head.classes)
    for option in ("positive", "threshold", "class_weight"):
        if options.get(option) is not None and (not classes or (classes > 2 and option != "class_weight")):
            has = f"has {classes} classes" if classes else "is predicted as a number"
            earlier = options.get("earlier")
            advice = f"The model {shown(earlier)} has it, so train one without." if earlier else "Leave it out."
            raise SqlmineError(f"{option} does not apply, since {shown(head.target)} {has}. {advice}")
    if not classes:
        if not np.isfinite(tally.total):
            raise SqlmineError(
                f"the sum of the target {shown(head.target)} is too large for a DOUBLE. "
                "Rescale it, or make its extreme values NULL."
            )
        return replace(head, mean=float(tally.total / tally.usable))
    counts = tally.counts
    if np.count_nonzero(counts) < 2 and "classes" not in options:  # one group of several may well have one class
        raise SqlmineError(
            f"{shown(head.target)} has only one class in the training rows, "
            f"{shown(head.classes.values[counts.argmax()])}. Training needs rows of at least two."
        )
    head = replace(head, classes=replace(head.classes, counts=counts))
    if classes > 2:
        return head
    if options["positive"] is None:
        if (positive := head.codes(pa.array([options.get("earlier_positive")], pa.string()))[0]) < 0:
            true = np.flatnonzero(text.is_true_or_one(head.classes.values))
            positive = true[0] if len(true) else int(counts[1] <= counts[0])
            notes.append(f"The positive class is {shown(head.classes.values[positive])}.")
    elif (positive := head.class_codes(pa.array([options["positive"]]))[0]) < 0:
        raise SqlmineError(f"positive cannot be blank. Choose from {listed(head.classes.values)}.")
    threshold = head.threshold if options["threshold"] is None else options["threshold"]
    return replace(head, positive=int(positive), threshold=threshold)


def _infer_task(column: Column, arrays: Values) -> tuple[Task, str]:
    if column.kind == "integer":
        if len(seen := arrays.reduce(_some_values, _few_together)) > _INTEGER_CLASSES:
            return "regression", f"holds more than {_INTEGER_CLASSES} different integers"
        return "classification", f"holds only {len(seen)} different integers"
    if column.kind == "number":
        seen = arrays.reduce(_some_values, _few_together)
        if 1 < len(seen) <= _INTEGER_CLASSES and all(value.lstrip("-").isdigit() for value in seen):
            return "regression", f"is {column.type}. If its {len(seen)} whole numbers are classes, add {_CLASSIFY}"
    spellings = count_spellings(arrays)[0] if column.kind == "text" else []
    if len(spellings) and kind_of_text(column.name, spellings, _CLASSIFY, dates=False) == "number":
        values = text.parse(spellings, "number")[0]
        numbers, fractions = np.count_nonzero(~np.isnan(values)), (values % 1 > 0).any()
        gaps = numbers < len(values)  # then it is text only because of what stands in for a number
        if numbers > (0 if gaps and fractions else _INTEGER_CLASSES if gaps or fractions else _DIGIT_CLASSES):
            return "regression", f"holds {numbers:,} different numbers, as text"
    return "classification" if column.kind in ("text", "label", "boolean") else "regression", f"is {column.type[:40]}"


def _some_values(array: pa.Array) -> set[str]:
    """Its values, or enough of them to show that they are no classes."""
    for part in (array[:64], array[:1000], array):
        if len(values := count_spellings([part])[0]) > _INTEGER_CLASSES:
            break
    return set(values[: _INTEGER_CLASSES + 1].to_pylist())


def _few_together(one: set[str], other: set[str]) -> set[str]:
    return one if len(one) > _INTEGER_CLASSES else one | other


def _known(spellings: pa.Array) -> np.ndarray:
    """Among numbers or truth words, 'NA' and its like are no values. Among other words they may be."""
    texts = text.lowered(spellings)
    unknown = text.means_unknown(texts)
    if unknown.any() and (unknown | text.matches(texts, text.NUMBER) | text.is_truth_word(texts)).all():
        return ~unknown
    return np.ones(len(texts), bool)


def _classes(column: Column, arrays: Values, regress: str, notes: list[str]) -> Vocabulary:
    """In the order of their values. `regress` says how to predict a number instead."""
    spellings, counts = count_spellings(arrays)
    known = _known(spellings)
    spellings, counts = spellings.filter(known), counts[known]
    classes = learn_vocabulary(spellings, counts) if len(spellings) <= 10 * MAX_CLASSES else spellings
    if len(classes) > MAX_CLASSES:
        raise SqlmineError(
            f"the target {shown(column.name)} has {len(classes):,} different values, and the limit is {MAX_CLASSES:,} "
            f"classes. Group the rare ones, or use {regress} if they are quantities."
        )
    if not len(classes):
        raise SqlmineError(f"the target {shown(column.name)} is NULL or blank in every row.")
    if column.kind in ("integer", "number") and len(classes) > _INTEGER_CLASSES:
        notes.append(
            f"Each of the {len(classes):,} values of {shown(column.name)} is a class. "
            f"Use {regress} if they are quantities."
        )
    notes += classes.spelling_notes(column.name, spellings)
    return classes.in_value_order()
