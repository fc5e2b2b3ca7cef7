"""A Bayes classifier: what depends on what, and each input's spread in each class."""

from collections.abc import Iterator

import numpy as np

from sqlmine.viewer import cards
from sqlmine.viewer.cards import BLUE, ORANGE, Block, Card, axis, card, chart, colour, cut
from sqlmine.viewer.reading import Record, Subject
from sqlmine.viewer.views.about import commonest
from sqlmine.viewer.views.graph import Arrow, graph
from sqlmine.viewer.views.influence import importances

_MOST_INPUTS, _MOST_PROFILES, _MOST_STATES = 20, 9, 12


def _inputs(subject: Subject) -> dict[str, list[Record]]:
    """The nodes below each input, the most important input first."""
    found = subject.rows("model_content", columns="node, parent, node_type, caption, distribution", where="node > 0")
    names = {node["node"]: node["caption"] for node in found if node["parent"] == 0}
    below: dict[str, list[Record]] = {name: [] for name in importances(subject, names.values())}
    for node in found:
        if node["parent"]:
            below[names[node["parent"]]].append(node)
    return below


def dependencies(subject: Subject) -> Iterator[Card]:
    inputs, target = _inputs(subject), subject.model.head.target
    shares = importances(subject, list(inputs)[:_MOST_INPUTS])
    sizes = {name: share / (max(shares.values()) or 1) for name, share in shares.items()}
    arrows = [
        Arrow(target, name, size, f"{name}\n{shares[name]:.1%} of all importance") for name, size in sizes.items()
    ]
    for name in sizes:
        parents = (node["caption"].removesuffix(f" -> {name}") for node in inputs[name] if node["node_type"] == "edge")
        arrows += [
            Arrow(parent, name, 0.5, f"{name} also depends on {parent}") for parent in parents if parent in sizes
        ]
    drawn = graph({target: 1.0} | sizes, arrows, [ORANGE, *[BLUE] * len(sizes)])
    note = "An input depends on whatever points to it. A larger one says more about the class."
    yield card("Dependency network", drawn, note=note + cut(len(sizes), len(inputs), "inputs"), wide=True)


def profiles(subject: Subject) -> Iterator[Card]:
    head, inputs = subject.model.head, _inputs(subject)
    classes, shown = head.classes.values.to_pylist(), commonest(head, len(cards.PALETTE))
    shown.sort(key=lambda label: classes.index(label) != head.positive)
    charts = []
    for name, nodes in list(inputs.items())[:_MOST_PROFILES]:
        spreads = [node for node in nodes if node["node_type"] != "edge"]  # the first are given the class alone
        if spreads:
            by_class = {label: spreads[classes.index(label)]["distribution"] for label in shown}
            charts.append((name, (_bells if spreads[0]["node_type"] == "gaussian" else _states)(by_class)))
    key = cards.legend({f"{head.target} = {label}": colour(place) for place, label in enumerate(shown)})
    note = "How the model takes each input to be spread in each class." + cut(len(charts), len(inputs), "inputs")
    note += cut(len(shown), len(classes), "classes")
    yield card("Attribute profiles", key, cards.grid(charts), note=note, wide=True)


def _bells(by_class: dict[str, dict[str, float]]) -> Block:
    curves = {(label, colour(i)): (own["mean"], own["std"]) for i, (label, own) in enumerate(by_class.items())}
    return chart(cards.bells(curves), axis(zeroline=False), {"visible": False}, 230, showlegend=False)


def _states(by_class: dict[str, dict[str, float]]) -> Block:
    states = list(next(iter(by_class.values())))
    shares = np.array([list(own.values()) for own in by_class.values()])
    kept = np.sort(np.argsort(-shares.max(axis=0), kind="stable")[:_MOST_STATES])
    traces = [
        {"type": "bar", "orientation": "h", "x": own[kept], "marker": {"color": colour(place)}}
        | cards.hovering(f"{states[state]}\n{own[state]:.1%} of {label}" for state in kept)
        for place, (label, own) in enumerate(zip(by_class, shares, strict=True))
    ]
    labels = [cards.shortened(states[state].replace(">= ", "≥ "), 26) for state in kept]
    y = cards.labelled_axis(labels, tickfont={"size": 11}, range=[max(len(kept), 4) - 0.5, -0.5])
    return chart(traces, axis(tickformat=".0%"), y, 230, showlegend=False, bargap=0.25)
