"""Several models side by side."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from sqlmine.viewer.cards import Card, card, grid, table
from sqlmine.viewer.reading import Reader, Subject
from sqlmine.viewer.views import about, accuracy

_COMPARED = ("classification", "regression", "clustering", "forecasting")
_RISING = {"accuracy", "precision", "recall", "f1", "kappa", "auc", "average_precision", "r2", "silhouette"}
_OF_POSITIVE = ("precision", "recall", "f1", "average_precision")
_FALLING = {"log_loss", "mae", "mse", "rmse", "mape", "smape", "mase"}


def tabs(readers: list[Reader]) -> Iterator[dict[str, Any]]:
    """One for each set of models that answer the same question. Models with groups have no one answer to compare."""
    rivals: dict[tuple, list[Subject]] = {}
    for reader in readers:
        if reader.groups is None and reader.stored.task in _COMPARED and reader.version.form != "som":
            rivals.setdefault(_question(reader.subjects[0]), []).append(reader.subjects[0])
    contests = {question: subjects for question, subjects in rivals.items() if len(subjects) > 1}
    for (task, target, *_), subjects in contests.items():
        yield {
            "title": "Comparison" + f": {target}" * (len(contests) > 1),
            "model": False,
            "subtitle": f"{len(subjects)} models  ·  {task}" + f" of {target}" * (task != "clustering"),
            "panels": [{"tiles": [], "cards": [_metrics(subjects), *_charts(task, subjects)]}],
            "cards": [],
        }


def _question(subject: Subject) -> tuple:
    if subject.reader.stored.task == "forecasting":
        return "forecasting", subject.table("series_layouts", "value_column")[0]["value_column"].lower()
    head = subject.model.head
    return head.task, head.target.lower(), *(sorted(head.classes.values.to_pylist()) if head.has_target else [])


def _metrics(subjects: list[Subject]) -> Card:
    found = [about.metrics(subject) for subject in subjects]
    values = [{row["metric"]: row["value"] for row in rows} for rows in found]
    names = list(dict.fromkeys(name for own in values for name in own if name != "mse"))
    figures = np.array([[own.get(name) for name in names] for own in values], float)
    merits = np.nan_to_num(figures * [(name in _RISING) - (name in _FALLING) or np.nan for name in names], nan=-np.inf)
    best = (merits == merits.max(axis=0)) & np.isfinite(merits)
    rows = [
        [subject.reader.name, subject.reader.version.algorithm, _rows(own[0]) if own else "", *row]
        for subject, own, row in zip(subjects, found, figures.tolist(), strict=True)
    ]
    columns = [(name, "text") for name in ("Model", "Algorithm", "Judged on")]
    columns += [(about.spelled(name), about.format_of(name)) for name in names]
    note = "The best of each column is tinted."
    if len({_positive(subject) for subject in subjects}) > 1:
        best[:, np.isin(names, _OF_POSITIVE)] = False
        note += " The models' positive classes differ, so their precision, recall and F1 cannot be compared."
    if len({_fingerprint(subject) for subject in subjects}) > 1:
        note += " The models were judged on different rows. Give a source to judge them on the same."
    return card("Metrics", table(columns, rows, np.pad(best * 0.35, [(0, 0), (3, 0)])), note=note, wide=True)


def _positive(subject: Subject) -> str | None:
    if not subject.reader.has_target or (head := subject.model.head).positive < 0:
        return None
    return head.classes.values[head.positive].as_py()


def _rows(metric: dict[str, Any]) -> str:
    return f"{metric['rows']:,} {metric['data']} rows" if metric["data"] else "unknown rows"


def _fingerprint(subject: Subject) -> Any:
    if subject.reader.source.text is not None:
        return None
    return subject.table("assessed_rows", "bit_xor(hash(source_row, actual)) AS hashed")[0]["hashed"]


def _charts(task: str, subjects: list[Subject]) -> Iterator[Card]:
    if task == "classification" and (judged := list(filter(about.can_judge, subjects))):
        head = judged[0].model.head
        sought = head.classes.values[head.positive if head.positive >= 0 else head.classes.counts.argmin()].as_py()
        curves = [accuracy.Curve(subject.reader.name, subject, sought) for subject in judged]
        yield from accuracy.ranking_cards(curves, f" A case is {head.target} = {sought}.")
        tables = grid((subject.reader.name, accuracy.confusion_table(subject)) for subject in judged)
        yield card("Confusion matrices", tables, note="Rows are actual classes, tinted by their share.", wide=True)
    elif task == "regression":
        predicted = [(subject.reader.name, accuracy.predictions(subject)) for subject in subjects]
        charts = grid((name, accuracy.agreement(*found[:2])) for name, found in predicted if found)
        yield card("Predicted against actual", charts, note="A larger dot is more rows.", wide=True)
