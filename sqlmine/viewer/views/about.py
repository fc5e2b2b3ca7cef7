"""What a model is: its metrics, its groups, and how it was trained."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from sqlmine.model.head import Head
from sqlmine.options import sql_text
from sqlmine.viewer.cards import Card, axis, card, chart, colour, cut, grid, line, shortened, table
from sqlmine.viewer.reading import Found, Reader, Subject

_SHARES = {"accuracy", "precision", "recall", "mape", "smape", "coverage", "explained_variance", "topographic_error"}
_SPELLINGS = {"r2": "R²", "smape": "sMAPE", "f1": "F1", "total_sse": "Total SSE"} | {
    name: name.upper() for name in ("auc", "mae", "mse", "rmse", "mape", "mase", "sse", "bic", "aic")
}
_LISTED_GROUPS, _MOST_NOTES, _MOST_STEPS = 500, 40, 400
_PAIRED = ("validation_", "training_")  # a log's metrics that differ only so share a chart
_BY_K = ("silhouette", "sse", "bic")


def spelled(metric: str) -> str:
    return _SPELLINGS.get(metric) or metric.replace("_", " ").capitalize()


def format_of(metric: str) -> str:
    return "share" if metric in _SHARES or metric.endswith("_share") else "number"


def group_label(values: Sequence[str | None]) -> str:
    return shortened(", ".join("NULL" if value is None else value for value in values), 100)


def commonest(head: Head, most: int) -> list[str]:
    """Some classes or clusters, in their own order."""
    codes = np.sort(np.argsort(-head.classes.counts, kind="stable")[:most])
    return head.classes.values.take(codes).to_pylist()


def subtitle(reader: Reader) -> str:
    record, options = reader.record, json.loads(reader.record["options"] or "{}")
    method = f" ({options['method']})" if options.get("method") else ""
    target = options.get("target") or options.get("value")
    parts = [
        f"train_{record['algorithm']}{method}",
        record["task"] + f" of {target}" * bool(target),
        f"{record['training_rows']:,} training rows",
        *([f"{record['holdout_rows']:,} held out"] if record["holdout_rows"] else []),
        f"version {record['version']}, {record['trained_at']}",
    ]
    return "  ·  ".join(parts)


def can_judge(subject: Subject) -> bool:
    """An imported model comes without the rows that it was judged on."""
    return subject.reader.source.text is not None or bool(subject.table("assessed_rows", "1", "LIMIT 1"))


def metrics(subject: Subject) -> Found:
    """Those of `evaluate`, or where it has nothing to judge by, and of a map, those that training recorded."""
    reader, task = subject.reader, subject.reader.stored.task
    if task in ("clustering", "outliers", "forecasting") and reader.version.form != "som":
        return subject.rows("evaluate", columns="metric, value, baseline, data, rows", judged=task != "forecasting")
    if reader.has_target and can_judge(subject):
        return subject.rows("evaluate", columns="metric, value, baseline, data, rows", judged=True)
    [record] = subject.table("members") if reader.version.members else [reader.record]
    recorded = (record["metrics"] or {}).items()
    return Found({"metric": name, "value": value, "baseline": None, "data": None} for name, value in recorded)


def judged_on(subject: Subject) -> str:
    """The sentence that says which rows a figure comes from."""
    found = metrics(subject)
    if not found or not found[0]["data"]:
        return ""
    flatters = ", which flatter the model" * (found[0]["data"] == "training" and subject.reader.has_target)
    return f" On {found[0]['rows']:,} {found[0]['data']} rows{flatters}."


def tiles(subject: Subject) -> list[dict[str, Any]]:
    return [
        {"name": spelled(row["metric"]), "value": row["value"], "baseline": row["baseline"]}
        | {"format": format_of(row["metric"])}
        for row in metrics(subject)
        if row["value"] is not None and np.isfinite(row["value"]) and row["metric"] != "mse"
    ]


def learning(subject: Subject) -> Iterator[Card]:
    """A chart for each metric of the training log."""
    curves: dict[str, dict[str, Found]] = {}
    for row in subject.rows("training_log", columns="step, metric, value", where="metric <> 'learning_rate'"):
        family = row["metric"].removeprefix(_PAIRED[0]).removeprefix(_PAIRED[1])
        curves.setdefault(family, {}).setdefault(row["metric"], Found()).append(row)
    charts = []
    for family, members in curves.items():
        if max(map(len, members.values())) < 2:
            continue
        traces = []
        for index, (name, rows) in enumerate(members.items()):
            kept = thinned(len(rows), _MOST_STEPS)
            trace = line(spelled(name), rows.numbers("step")[kept], rows.numbers("value")[kept], colour(index))
            traces.append(trace | {"mode": "lines+markers" if len(rows) < 25 else "lines"})
        step = "Component" if family == "explained_variance" else "Step"
        step = "Clusters" if family in _BY_K and subject.reader.stored.task in ("clustering", "outliers") else step
        x = axis(step, dtick=1 if np.ptp(rows.numbers("step")) < 8 else None)
        charts.append((spelled(family), chart(traces, x, height=280, hovermode="x")))
    if charts:
        block = charts[0][1] if len(charts) == 1 else grid(charts)
        note = f"{charts[0][0] if len(charts) == 1 else 'What was measured'}, from training_log."
        yield card(
            "Learning curve" if subject.reader.has_target or "loss" in curves else "Training log",
            block,
            note=note,
            wide=len(charts) > 1,
        )


def thinned(count: int, most: int) -> np.ndarray:
    """Evenly spread places, the first and the last among them."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)


def groups(reader: Reader) -> Iterator[Card]:
    if reader.groups is None:
        return
    listed = np.argsort(-reader.sizes, kind="stable")[:_LISTED_GROUPS]
    labels = map(group_label, zip(*(column.to_pylist() for column in reader.groups.values(listed)), strict=True))
    if reader.version.members:
        figures = [row["metrics"] or {} for row in reader.table("members", "metrics", "ORDER BY member ASC")]
        columns = [(spelled(name), format_of(name)) for name in figures[0]]
        details = [[figures[group].get(name) for name in figures[0]] for group in listed]
    else:
        statuses = reader.table("series", "status, aic", "ORDER BY series ASC")
        columns, details = [("Status", "text"), ("AIC", "number")], [list(statuses[each].values()) for each in listed]
    rows = [[label, size, *more] for label, size, more in zip(labels, reader.sizes[listed], details, strict=True)]
    note = "Each group has a model of its own." + cut(len(listed), len(reader.groups), "groups")
    if len(reader.subjects) < len(reader.groups):
        note += f" The views above cover the {len(reader.subjects)} largest, and the others are left out."
    header = [
        (", ".join(reader.groups.types), "text"),
        ("Training rows" if reader.version.members else "Values", "count"),
        *columns,
    ]
    yield card("All groups", table(header, rows), note=note, wide=True)


def training(reader: Reader) -> Card:
    """The source's text stays off the page: it may hold rows, paths or secrets."""
    notes, options = reader.record["notes"] or [], json.loads(reader.record["options"] or "{}").items()
    given = [f"{name} := {shortened(sql_text(value), 300)}" for name, value in options if value is not None]
    note = "The options given, and what was decided or noticed." + cut(_MOST_NOTES, len(notes), "notes")
    note += f" It took {reader.record['seconds']:,.2f} seconds." if reader.record["seconds"] else ""
    return card(
        "Training", {"kind": "chips", "items": given}, {"kind": "list", "items": notes[:_MOST_NOTES]}, note=note
    )
