"""How well a model with a target does: lift, ROC, the confusion matrix and a regression's errors."""

import json
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sqlmine.data.inputs import Inputs
from sqlmine.sql import literal
from sqlmine.viewer import cards
from sqlmine.viewer.cards import BLUE, GREY, ORANGE, Block, Card, Trace, axis, card, chart, colour, cut, line, shortened
from sqlmine.viewer.reading import Subject, code_of
from sqlmine.viewer.sample import UNREADABLE, sample_of
from sqlmine.viewer.views.about import can_judge, commonest, judged_on, thinned

_MOST_CURVES, _MOST_POINTS, _MOST_CLASSES = 6, 250, 20


class Curve(NamedTuple):
    name: str
    subject: Subject
    sought: str  # the class


def curves(subject: Subject) -> Iterator[Card]:
    if not can_judge(subject):
        note = "The model was imported without its holdout rows, so lift, ROC and errors are left out. Give a source."
        yield card("Accuracy", note=note)
        return
    head = subject.reader.subjects[0].model.head
    sought = [head.classes.values[head.positive].as_py()] if head.positive >= 0 else commonest(head, _MOST_CURVES)
    left_out = cut(len(sought), len(head.classes), "classes") * (head.positive < 0)
    drawn = [Curve(f"{shortened(head.target, 20)} = {label}", subject, label) for label in sought]
    yield from ranking_cards(drawn, judged_on(subject) + left_out)


def ranking_cards(drawn: list[Curve], note: str) -> Iterator[Card]:
    lifts, rocs = [], []
    for index, (name, subject, sought) in enumerate(drawn):
        positive = f"positive := {literal(sought)}"
        lift = subject.rows("lift_chart", positive, columns="share, captured, lift", judged=True)
        x, y = (np.append(0, lift.numbers(column)) for column in ("share", "captured"))
        hover = "%{y:.1%} found, lift %{customdata:.2f}"
        lifts.append(line(name, x, y, colour(index), customdata=[None, *lift.column("lift")], hovertemplate=hover))
        roc = subject.rows("roc_curve", positive, columns="false_positive_rate x, true_positive_rate y", judged=True)
        x, y = roc.numbers("x"), roc.numbers("y")
        kept, area = thinned(len(x), _MOST_POINTS), np.trapezoid(y, x)
        rocs.append(
            line("", x[kept], y[kept], colour(index))
            | {"name": f"{shortened(name)} " + f"(AUC {area:.3f})" * bool(area == area)}
        )

    def shares(title: str) -> dict:
        return axis(title, tickformat=".0%", hoverformat=".1%", range=[0, 1.02])

    chance = line("Chance", [0, 1], [0, 1], GREY, "dot", 1.4, hoverinfo="skip")
    lifted = chart(
        [*lifts, *_ideal(drawn), chance], shares("Rows taken, likeliest first"), shares("Cases found"), hovermode="x"
    )
    yield card("Lift", lifted, note="How many of the cases the likeliest rows hold." + note)
    ranked = chart([*rocs, chance], shares("False positive rate"), shares("True positive rate"))
    yield card("ROC", ranked, note="Hits against false alarms, at every threshold." + note)


def _ideal(drawn: list[Curve]) -> Iterator[Trace]:
    """What a model that ranked every case first would find, if all the curves have the same share of cases."""
    shares = set()
    for _, subject, sought in drawn:
        amount = "total_weight" if json.loads(subject.reader.record["options"]).get("weight") else "count"
        columns = f"{amount} AS amount, {code_of('actual', [sought])} = 0 AS sought"
        cells = subject.rows("confusion_matrix", columns=columns, where="count > 0", judged=True)
        if cells:  # a source may have no rows of this group
            shares.add(round(np.average(cells.numbers("sought") == 1, weights=cells.numbers("amount")), 4))
    if len(shares) == 1:
        yield line("Ideal", [0, *shares, 1], [0, 1, 1], GREY, "dash", 1.2, hoverinfo="skip")


def confusion(subject: Subject) -> Iterator[Card]:
    if can_judge(subject):
        count = len(subject.model.head.classes)
        note = "Rows are actual classes, tinted by their share." + judged_on(subject)
        note += cut(min(count, _MOST_CLASSES), count, "classes")
        yield card("Confusion matrix", confusion_table(subject, roomy=count < 4), note=note, wide=count > 6)


def confusion_table(subject: Subject, roomy: bool = False) -> Block:
    labels = commonest(subject.reader.subjects[0].model.head, _MOST_CLASSES)  # the same in every group
    actual, count = code_of("actual", labels), len(labels)
    columns = f"{actual} AS i, coalesce({code_of('predicted', labels)}, {count}) AS j, count"
    counts = np.zeros((count, count + 1))  # the last column is for the classes that are not shown
    for cell in subject.rows("confusion_matrix", columns=columns, where=f"count > 0 AND {actual} >= 0", judged=True):
        counts[cell["i"], cell["j"]] += cell["count"]
    shares = counts[:, :-1] / np.maximum(1, counts.sum(axis=1, keepdims=True))
    header = [("Actual", "text"), *((f"Predicted\n{shortened(name)}", "count") for name in labels), ("Right", "share")]
    rows = [[name, *counts[i, :-1], shares[i, i] if counts[i].any() else None] for i, name in enumerate(labels)]
    return cards.table(header, rows, np.pad(shares * (2 * np.eye(count) - 1), [(0, 0), (1, 1)]), roomy=roomy)


def errors(subject: Subject) -> Iterator[Card]:
    if (judged := predictions(subject)) is None:
        note = "There are no rows to judge on, as in an imported model, so its errors are left out. Give a source."
        yield card("Accuracy", note=note)
        return
    actual, predicted, note = judged
    yield card("Predicted against actual", agreement(actual, predicted), note="A larger dot is more rows." + note)
    edges = np.linspace(*cards.span_of(actual - predicted), 41)
    bars = cards.histogram(actual - predicted, edges)
    drawn = chart([bars], f"Actual {subject.model.head.target} less predicted", "Rows", shapes=[cards.rule(0)])
    yield card("Errors", drawn, note="An even heap around 0 leaves little to explain." + note)


def fitted_curve(subject: Subject) -> Iterator[Card]:
    """A regression on one number, over its rows."""
    model = subject.model
    [feature, *others] = model.encoding.features
    if others or feature.kind != "number":
        return
    sample = sample_of(subject)
    numbers = sample.inputs.numbers[0] if sample else model.profile.quantiles[0]
    x = np.linspace(*cards.span_of(numbers), _MOST_POINTS)
    y = model.predictions(Inputs(x[None], np.zeros((0, len(x)), np.int32)))
    dots = cards.cloud(numbers, sample.actual, {("Rows", BLUE): np.isfinite(numbers + sample.actual)}) if sample else []
    drawn = chart([*dots, line("Predicted", x, y, ORANGE)], feature.name, model.head.target, 370, showlegend=False)
    note = f"Over {sample.origin}; a larger dot is more rows." if sample else UNREADABLE
    yield card("Fitted curve", drawn, note=note)


def predictions(subject: Subject) -> tuple[np.ndarray, np.ndarray, str] | None:
    """A regression's actual and predicted numbers, and which rows they are of."""
    if subject.reader.source.text is None:
        rows = subject.table("assessed_rows", "actual, scores[1] AS predicted")
        return (rows.numbers("actual"), rows.numbers("predicted"), judged_on(subject)) if rows else None
    sample = sample_of(subject)
    return sample and (sample.actual, subject.model.predictions(sample.inputs), f" On {sample.origin}.")


def agreement(actual: np.ndarray, predicted: np.ndarray) -> Block:
    span = cards.span_of(np.concatenate([actual, predicted]))
    dots = cards.cloud(actual, predicted, {("", BLUE): np.isfinite(actual + predicted)}, [span, span])
    exact = line("", span, span, GREY, "dot", 1.4, hoverinfo="skip")
    return chart([*dots, exact], "Actual", "Predicted", showlegend=False)
