"""From the two outcomes that the user names to the contrasts that the model measures."""

from functools import partial

import pyarrow as pa

from sqlmine.errors import SqlmineError, shown
from sqlmine.functions.discriminating import A, B
from sqlmine.functions.reports import Report, Subject, reported
from sqlmine.functions.session import Statement
from sqlmine.functions.types import checked_type
from sqlmine.model.discrimination import DISCRIMINATION, Contrast, Side
from sqlmine.model.discrimination import discrimination as measured
from sqlmine.model.head import Head
from sqlmine.model.model import Model
from sqlmine.options import checked, number

MAX_INPUTS = 5000

_NUMBER = number("a number", lambda _: True)


def discrimination(statement: Statement, model: object, a: object, b: object) -> str:
    """Planner."""
    members = statement.members(model, Model)
    head = max((member.head for member in members), key=lambda head: len(head.classes))
    given = [str(value) for value in checked([A, B], {"a": a, "b": b}).values()]
    if a is None and b is not None:
        raise SqlmineError("b needs an a to be set against. Give both, or only a.")
    if max(member.encoding.numbers + len(member.encoding.vocabularies) for member in members) > MAX_INPUTS:
        raise SqlmineError(f"discrimination takes a model of up to {MAX_INPUTS:,} inputs. Use feature_importance.")
    if len(head.classes):
        contrasts, sql_type = _of_classes(head, given)
    elif head.task in ("regression", "outliers"):
        contrasts, sql_type = _of_score(head, given)
    else:
        raise SqlmineError(f"the model {shown(model)} predicts no outcome to favor. Use model_content.")

    def plan(subject: Subject[Model]) -> Report:
        own = _within(contrasts, head, subject.model.head)
        return Report(DISCRIMINATION, partial(measured, subject.model, own), types={"favors": sql_type})

    return reported(statement, model, Model, plan)


def _of_classes(head: Head, given: list[str]) -> tuple[list[Contrast], str]:
    """The contrasts, and the SQL type of their labels."""
    labels, sql_type = head.classes.values.to_pylist(), checked_type(head.type)
    codes = head.class_codes(pa.array(given, pa.string())).tolist()
    if min(codes, default=0) < 0 or len(set(codes)) < len(codes):
        raise SqlmineError(f"a and b must be two different values of {shown(head.target)}. Leave out b for all others.")
    if len(labels) == 2:
        first = codes[0] if codes else max(0, head.positive)
        codes = [first, 1 - first]

    def alone(code: int) -> Side:
        return Side(labels[code], [code])

    def others(code: int, label: str | None) -> Side:
        return Side(label, [other for other in range(len(labels)) if other != code])

    match codes:
        case [first, second]:
            return [(alone(first), alone(second))], sql_type
        case [first]:
            return [(alone(first), others(first, f"not {labels[first]}"))], "VARCHAR"
    return [(alone(code), others(code, None)) for code in range(len(labels))], sql_type


def _of_score(head: Head, given: list[str]) -> tuple[list[Contrast], str]:
    """A value raises the score or lowers it, so the names given only label the two directions."""
    labels, sql_type = (["true", "false"], "BOOLEAN") if head.task == "outliers" else (["high", "low"], "VARCHAR")
    numbers = {_NUMBER.read(text) for text in given} - {None}
    if head.task == "regression" and len(numbers) == 2:
        labels, sql_type = [repr(value) for value in sorted(numbers, reverse=True)], "DOUBLE"
    elif len({text.strip().lower() for text in given} & set(labels)) < len(given):
        choices = "true and false" if head.task == "outliers" else "'high' and 'low', or two different numbers"
        raise SqlmineError(f"for {shown(head.target)}, a and b must be {choices}. They can also be left out.")
    return [(Side(labels[0], []), Side(labels[1], []))], sql_type


def _within(contrasts: list[Contrast], head: Head, own: Head) -> list[Contrast]:
    """In a group's own codes, and without the sides that have no rows: it may have fewer clusters than another."""
    if own.task != "clustering":
        return contrasts
    codes = [code if code >= 0 and own.classes.counts[code] else -1 for code in own.classes.encode(head.classes.values)]
    kept = [[side._replace(codes=[codes[c] for c in side.codes if codes[c] >= 0]) for side in two] for two in contrasts]
    return [(a, b) for a, b in kept if a.codes and b.codes]
