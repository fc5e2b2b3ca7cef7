"""What moves a model's answers: importance, discrimination and coefficients."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from sqlmine.model.head import Head
from sqlmine.viewer import cards
from sqlmine.viewer.cards import BARS, BLUE, ORANGE, Block, Card, axis, card, colour, cut
from sqlmine.viewer.reading import Record, Subject, code_of
from sqlmine.viewer.views.about import commonest

_TITLE, _STRENGTH = "Variable contributions", "Strength, from 0 to 100"
_IMPORTANCE = "feature, importance"
_COLUMNS = "feature, value, score, share_a, share_b"
_MOST_OUTCOMES, _MOST_TERMS = 20, 500
_MOST_INPUTS = 300  # the time that discrimination takes grows with their square


def importance(subject: Subject) -> Iterator[Card]:
    found = subject.rows("feature_importance", columns=_IMPORTANCE)
    names, shares = found.column("feature")[:BARS], found.numbers("importance")[:BARS]
    if shares.any() and len(found) > 1:
        hover = [f"{name}\n{share:.1%}" for name, share in zip(names, shares, strict=True)]
        drawn = cards.bars(names, shares, axis("Share of all importance", tickformat=".0%"), hover=hover)
        note = "Which features the model leans on." + cut(len(names), len(found), "features")
        yield card("Feature importance", drawn, note=note)


def importances(subject: Subject, names: Iterable[str]) -> dict[str, float]:
    """Of features, items of lists such as `pixels[3]` or values such as `region = North`, the highest first."""
    shares = {row["feature"]: row["importance"] for row in subject.rows("feature_importance", columns=_IMPORTANCE)}

    def share_of(name: str) -> float:
        return next((shares[n] for n in (name, name.rpartition("[")[0], name.partition(" = ")[0]) if n in shares), 0)

    return dict(sorted(((name, share_of(name)) for name in names), key=lambda item: -item[1]))


def discrimination(subject: Subject) -> Iterator[Card]:
    model = subject.model
    if not model.segments and model.encoding.numbers + len(model.encoding.vocabularies) > _MOST_INPUTS:
        yield card(_TITLE, note=f"Left out, since the model has over {_MOST_INPUTS} inputs. Call discrimination.")
    else:
        head = max((each.model.head for each in subject.reader.subjects), key=lambda head: len(head.classes))
        yield from (_one_by_one if len(head.classes) > 2 else _two_sided)(subject, head)


def _one_by_one(subject: Subject, head: Head) -> Iterator[Card]:
    labels = commonest(head, _MOST_OUTCOMES)
    favored = code_of("favors", labels)
    found = subject.rows("discrimination", columns=f"{_COLUMNS}, {favored} AS code", where=f"{favored} >= 0")
    options = {
        label: _bars(rows[:BARS], _STRENGTH, colour(code))
        for code, label in enumerate(labels)
        if (rows := [row for row in found if row["code"] == code])
    }
    note = "The values that most set one apart from the others." + cut(len(labels), len(head.classes), "outcomes")
    if options:
        yield card(_TITLE, cards.choice(head.target, options), note=note)


def _two_sided(subject: Subject, head: Head) -> Iterator[Card]:
    target, shades = cards.shortened(head.target), (BLUE, ORANGE)
    if labels := head.classes.values.to_pylist():
        first, scale = labels.pop(max(0, head.positive)), _STRENGTH
        sides = [f"Favors {target} = {label}" for label in (first, *labels)]
    elif head.task == "regression":
        first, scale, sides = "high", f"Change in {target}", [f"Raises {target}", f"Lowers {target}"]
    else:
        first, scale, sides, shades = "true", "Change in the score", ["Stranger", "More usual"], (ORANGE, BLUE)
    columns = f"{_COLUMNS}, {code_of('favors', [first])} IS NULL AS leftward"
    if found := subject.rows("discrimination", columns=columns, where="score > 0", limit=BARS):
        leftward = found.column("leftward")
        drawn = _bars(found, scale, [shades[side] for side in leftward], np.where(leftward, -1, 1))
        key = cards.legend(dict(zip(sides[::-1], shades[::-1], strict=True)))
        yield card(_TITLE, key, drawn, note="Which way each value pulls." + cut(len(found), found.total, "values"))


def _bars(rows: list[Record], scale: str, shades: object, signs: Any = 1) -> Block:
    labels = [_condition(row["feature"], row["value"]) for row in rows]
    scores = np.array([row["score"] for row in rows])
    hover = [f"{label}\n{cards.figure(row['score'])}{_shares(row)}" for label, row in zip(labels, rows, strict=True)]
    x = axis(scale, labelalias={f"\u2212{n}": str(n) for n in range(1, 101)} if scale == _STRENGTH else {})
    return cards.bars(labels, scores * signs, x, shades, hover)


def _shares(row: Record) -> str:
    if row["share_a"] is None:
        return ""
    low, high = sorted([row["share_a"], row["share_b"]])
    return f"\nIn {high:.0%} of the rows that it favors, and {low:.0%} of the others"


def _condition(feature: str, value: str | None) -> str:
    if value is None:
        return f"{feature} is unknown"
    name = cards.shortened(feature, 24)
    if between := re.fullmatch("> (.+) and <= (.+)", value):
        return f"{between[1]} < {name} ≤ {between[2]}"
    return f"{name} {value.replace('<= ', '≤ ')}" if value.startswith(("<= ", "> ")) else f"{name} = {value}"


def coefficients(subject: Subject) -> Iterator[Card]:
    found = subject.rows("coefficients", limit=_MOST_TERMS)
    known = {"class": "text", "term": "text", "estimate": "number", "std_error": "number", "p_value": "number"}
    names = [name for name in known if any(row.get(name) is not None for row in found)]
    if found:
        columns = [(name.replace("_", " ").capitalize().replace("P v", "p v"), known[name]) for name in names]
        rows = [[str(row[name]) if known[name] == "text" else row[name] for name in names] for row in found]
        note = _formula(subject) + cut(len(found), found.total, "terms")
        yield card("Coefficients", cards.table(columns, rows), note=note)


def _formula(subject: Subject) -> str:
    if subject.reader.version.form != "curve":
        return "The fitted terms."
    return subject.rows("model_content", columns="caption", where="node = 0")[0]["caption"]


def evidence(subject: Subject) -> Iterator[Card]:
    """Estimates come in different units, and their t values do not."""
    tested, size = "std_error > 0 AND term <> '(intercept)'", "abs(estimate / std_error) DESC"
    if found := subject.rows("coefficients", where=tested, order=size, limit=BARS):
        labels = [row["term"] + (f" for {row['class']}" if "class" in row else "") for row in found]
        values = found.numbers("estimate") / found.numbers("std_error")
        drawn = cards.bars(labels, values, "Estimate over its standard error", np.where(values > 0, BLUE, ORANGE))
        drawn["layout"]["shapes"] = [cards.rule(-1.96), cards.rule(1.96)]
        note = "A term beyond the dotted lines is unlikely to be chance." + cut(len(found), found.total, "terms")
        yield card("Evidence", drawn, note=note)


VIEWS = (importance, discrimination)
