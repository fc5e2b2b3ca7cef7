"""Clusters: where they lie, what sets them apart, and how each number is spread in them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from sklearn.utils.extmath import randomized_svd

from sqlmine.forms.linear.names import input_kinds, input_names
from sqlmine.forms.segments import Segments
from sqlmine.forms.space_tables import NOISE
from sqlmine.viewer import cards
from sqlmine.viewer.cards import GREY, Block, Card, Trace, axis, card, chart, colour, cut, figure, shortened
from sqlmine.viewer.reading import Record, Subject
from sqlmine.viewer.sample import UNREADABLE, sample_of
from sqlmine.viewer.views.influence import importances

_MOST_CLUSTERS, _MOST_FEATURES, _MOST_VALUES, _MOST_DENSITIES = 10, 30, 5, 9
_FEW_VALUES, _POINTS = 12, 100


class _Cluster(NamedTuple):
    row: int  # in the form's arrays
    number: int
    name: str
    shade: str


def _largest(subject: Subject) -> tuple[list[_Cluster], str]:
    """The clusters to show, and what to say of the others."""
    classes = subject.model.head.classes
    numbers, count = list(map(int, classes.values.to_pylist())), int(np.count_nonzero(classes.counts))
    shown = sorted(np.argsort(-classes.counts, kind="stable")[: min(count, _MOST_CLUSTERS)].tolist())
    clusters = [
        _Cluster(i, numbers[i], *(("Noise", GREY) if numbers[i] == NOISE else (f"Cluster {numbers[i]}", colour(place))))
        for place, i in enumerate(shown)
    ]
    return clusters, cut(len(shown), count, "clusters")


def _form(subject: Subject) -> Segments:
    assert subject.model.segments
    return subject.model.segments


def cluster_map(subject: Subject) -> Iterator[Card]:
    """The plane in which the rows spread most, or without rows the centres."""
    form, sample, (clusters, left_out) = _form(subject), sample_of(subject), _largest(subject)
    space, centres = form.space, form.ruler.places[:-1] - form.space.middle
    points = _places(form, space.located(sample.inputs)) if sample else centres
    names = np.repeat(input_names(subject.model.encoding), [*[1] * space.numbers, *np.diff(space.starts)])
    plane, shift = np.zeros((2, space.axes)), np.zeros(2)
    if space.axes == space.numbers == 2:
        plane, shift, titles = np.diag(space.scales), space.origins + space.means * space.scales, names.tolist()
    else:
        directions = randomized_svd(points, 2, random_state=0)[2]
        plane[: len(directions)] = directions
        titles = [_mostly(direction, names) for direction in plane]

    traces, (x, y) = [], (centres @ plane.T + shift)[[cluster.row for cluster in clusters]].T
    if sample:
        numbers = subject.model.predictions(sample.inputs)
        across, up = (points @ plane.T + shift).T
        traces = cards.cloud(across, up, {(c.name, c.shade): numbers == c.number for c in clusters})
    sizes = form.census.size[[cluster.row for cluster in clusters]]
    marker = {"color": [c.shade for c in clusters], "line": {"color": "#fff", "width": 2}, "opacity": 1}
    marker["size"] = 26 if sample else 24 + 50 * np.sqrt(sizes / sizes.max())
    labels = {"text": [str(cluster.number) for cluster in clusters], "textfont": {"color": "#fff", "size": 13}}
    hover = cards.hovering(f"{c.name}\n{size:,} training rows" for c, size in zip(clusters, sizes, strict=True))
    x[[cluster.number == NOISE for cluster in clusters]] = np.nan
    traces.append({"x": x, "y": y, "mode": "markers+text", "marker": marker, **labels, **hover})
    axes = (axis(title, zeroline=False, showticklabels=bool(shift.any())) for title in titles)
    drawn = chart(traces, next(axes), next(axes), 400, showlegend=False)
    note = f"From {sample.origin}; a larger dot is more rows." if sample else f"Only the centres. {UNREADABLE}"
    yield card("Cluster map", _legend(clusters), drawn, note=note + left_out)

    found = subject.rows(
        "model_content", columns="node, caption, support", where="node <> 0 AND support > 0", limit=100
    )
    rows = [[row["caption"], row["support"], row["support"] / form.census.size.sum()] for row in found]
    listed = cards.table([("Cluster", "text"), ("Rows", "count"), ("Share", "share")], rows)
    yield card(
        "Clusters", listed, note="Each with its most striking traits." + cut(len(found), found.total, "clusters")
    )


def _places(form: Segments, located: np.ndarray) -> np.ndarray:
    """[rows, axes], from the mean of all rows, where an unknown value is put."""
    space = form.space
    places = np.zeros((located.shape[1], space.axes), np.float32)
    places[:, : space.numbers] = np.nan_to_num(located[: space.numbers].T - space.means)
    for first, last, levels in zip(space.starts, space.starts[1:], located[space.numbers :], strict=False):
        own = (levels[:, None] == np.arange(first, last)) - space.shares[first:last]
        places[:, space.numbers + first : space.numbers + last] = (
            own * space.heights[first:last] * (levels >= 0)[:, None]
        )
    return places


def _mostly(direction: np.ndarray, names: np.ndarray) -> str:
    order = np.argsort(-np.abs(direction), kind="stable")
    strong = dict.fromkeys(shortened(names[i], 20) for i in order if abs(direction[i]) > np.abs(direction).max() / 2)
    return f"Mostly {', '.join(list(strong)[:3])}" if strong else ""


def _legend(clusters: list[_Cluster]) -> Block:
    return cards.legend({cluster.name: cluster.shade for cluster in clusters})


def profiles(subject: Subject) -> Iterator[Card]:
    clusters, left_out = _largest(subject)
    traits: dict[str, dict[str | None, dict[int, Record]]] = {}
    sizes = {}
    for row in subject.rows("cluster_profiles", columns="cluster, size, feature, value, share, mean, std"):
        if row["share"] is not None or row["mean"] is not None:
            value = None if row["share"] is None else row["value"] or "unknown"
            traits.setdefault(row["feature"], {}).setdefault(value, {})[row["cluster"]] = row
        sizes[row["cluster"]] = row["size"]
    rows, heat, names = [], [], list(importances(subject, traits))
    for name in names[:_MOST_FEATURES]:
        lines = {value: _profile(by_cluster, sizes, clusters) for value, by_cluster in traits[name].items()}
        if lines.keys() >= {"true", "false"} and len(lines) <= 3:
            del lines["false"]
        for value, (_, texts, tints) in sorted(lines.items(), key=lambda item: -item[1][0])[:_MOST_VALUES]:
            rows.append([shortened(name if value is None else f"{name} = {value}", 80), *texts])
            heat.append([0, 0, *tints])
    columns = [("Feature", "text"), (f"All\n{sum(sizes.values()):,} rows", "number")]
    columns += [(f"{cluster.name}\n{sizes[cluster.number]:,} rows", "number") for cluster in clusters]
    note = "Means with their standard deviations, and the commonest values. Blue is above all rows, and orange below."
    note += left_out + cut(min(len(names), _MOST_FEATURES), len(names), "features")
    yield card("Cluster profiles", cards.table(columns, rows, np.array(heat).round(2)), note=note, wide=True)


def _profile(found: dict[int, Record], sizes: dict[int, int], clusters: list[_Cluster]) -> tuple[float, list, list]:
    """One line of the table: its figure for all rows, its texts, and each cluster's tint."""
    rows, weights = list(found.values()), [sizes[cluster] for cluster in found]
    if rows[0]["share"] is not None:
        overall = np.dot([row["share"] for row in rows], weights) / sum(sizes.values())
        shares = [found[c.number]["share"] if c.number in found else 0.0 for c in clusters]
        spread = np.sqrt(max(overall * (1 - overall), 0.01))
        return overall, [f"{s:.0%}" for s in (overall, *shares)], [(s - overall) / spread / 1.5 for s in shares]
    mean = np.average([row["mean"] for row in rows], weights=weights)
    spread = np.sqrt(np.average([(row["mean"] - mean) ** 2 + row["std"] ** 2 for row in rows], weights=weights))
    own = [found.get(cluster.number) for cluster in clusters]
    if rows[0]["value"]:  # a time
        texts = [str(np.datetime64(round(mean), "s"))[:10], *(row and row["value"][:10] for row in own)]
    else:
        texts = [
            row and f"{figure(row['mean'])} ± {figure(row['std'])}" for row in [{"mean": mean, "std": spread}, *own]
        ]
    return mean, texts, [(row["mean"] - mean) / (spread or 1) / 1.5 if row else 0 for row in own]


def densities(subject: Subject) -> Iterator[Card]:
    model, census, sample = subject.model, _form(subject).census, sample_of(subject)
    (clusters, left_out), names, kinds = _largest(subject), input_names(model.encoding), input_kinds(model.encoding)
    measures = (name for name, kind in zip(names, kinds, strict=True) if kind not in ("boolean", "category"))
    plotted = list(importances(subject, measures))
    numbers = sample and model.predictions(sample.inputs)
    charts = []
    for name in plotted[:_MOST_DENSITIES]:
        slot = names.index(name)
        if sample:
            values = sample.inputs.numbers[slot]
            traces = list(_counted(values, {c: values[(numbers == c.number) & np.isfinite(values)] for c in clusters}))
        else:
            means, deviations = census.means[:, slot], census.deviations[:, slot]
            traces = cards.bells({(c.name, c.shade): (means[c.row], deviations[c.row]) for c in clusters})
        is_time = kinds[slot] == "timestamp"
        traces = [trace | {"x": trace["x"] * 1000} for trace in traces] if is_time else traces
        x, y = axis(type="date" if is_time else "linear", zeroline=False), {"visible": False, "rangemode": "tozero"}
        charts.append((name, chart(traces, x, y, 170, showlegend=False, bargap=0.25)))
    note = f"From {sample.origin}." if sample else f"Normal curves with each cluster's mean and spread. {UNREADABLE}"
    note += left_out + cut(len(charts), len(plotted), "numbers")
    if charts:
        yield card("Densities", _legend(clusters), cards.grid(charts), note=note, wide=True)


def _counted(everyone: np.ndarray, by_cluster: dict[_Cluster, np.ndarray]) -> Iterator[Trace]:
    distinct = np.unique(everyone[np.isfinite(everyone)])
    edges = np.linspace(*cards.span_of(everyone), _POINTS + 1)
    for cluster, values in by_cluster.items():
        if not len(values):
            continue
        if len(distinct) <= _FEW_VALUES and 2 * len(distinct) < len(everyone):
            shares = (values[:, None] == distinct).mean(axis=0)
            look = {"name": cluster.name, "marker": {"color": cluster.shade}, "hovertemplate": "%{y:.0%} at %{x}"}
            yield {"type": "bar", "x": distinct, "y": shares, **look}
            continue
        # A little wider than Scott's rule, and never finer than the values' own steps.
        width = max(
            1.5 * np.std(values) * len(values) ** -0.2, np.median(np.diff(distinct)) * 0.7 if len(distinct) > 1 else 0
        )
        counts = np.histogram(values, edges)[0] / len(values)
        smooth = ndimage.gaussian_filter1d(counts, np.clip(width / (edges[1] - edges[0]), 1.5, _POINTS))
        yield cards.area(cluster.name, cluster.shade, (edges[1:] + edges[:-1]) / 2, smooth)
