"""A tree that folds."""

import heapq
from collections.abc import Iterator
from typing import Any

import numpy as np

from sqlmine.forms.trees.content import content
from sqlmine.forms.trees.form import Trees
from sqlmine.model.explain import terms_of
from sqlmine.model.model import Model
from sqlmine.viewer import cards
from sqlmine.viewer.cards import BLUE, Block, Card, card, colour, cut, figure
from sqlmine.viewer.reading import Record, Subject

_PAGE_NODES, _MOST_TREES = 6000, 5
_UNKNOWN = " or unknown"
_OPEN_LEAVES, _OPEN_DEPTH = 9, 4  # at first


def tree(subject: Subject) -> Iterator[Card]:
    """The first trees, and of each the nodes that hold the most rows."""
    form = subject.model.form
    assert isinstance(form, Trees)
    count = len(form.links.roots) - 1
    listed = content(form, terms_of(subject.model), _MOST_TREES)  # model_content would write out every tree
    nodes = listed.drop_columns("rule").to_pylist(maps_as_pydicts="strict")
    children: dict[int | None, list[Record]] = {}
    for node in nodes:
        children.setdefault(node["parent"], []).append(node)
    tops = children[0] if nodes[0]["node_type"] == "model" else nodes[:1]
    painter = _Painter(subject.model, children, nodes[1:] if len(tops) > 1 else nodes)
    options = {top["caption"]: painter.tree(top, int(_PAGE_NODES * subject.room / len(tops))) for top in tops}
    note = "Each box holds some of the rows of the box on its left." + painter.meaning
    note += f" These are the first {len(tops)} of {count:,} trees." * (len(tops) < count)
    note += cut(painter.count, int(form.links.roots[-1]), "nodes")
    title = "Decision tree" if count == 1 else "Trees"
    yield card(title, cards.legend(painter.legend), cards.choice("Show", options), note=note, wide=True)


def _gappy(model: Model, rows: int) -> tuple[str, ...]:
    """The features that were unknown in some training rows. Of the others, only a tooltip says where unknowns go."""
    encoding, counts = model.encoding, [each.counts.sum() for each in model.encoding.vocabularies]
    return tuple(
        feature.name
        for feature, slot in zip(encoding.features, encoding.slots, strict=True)
        if (counts[slot] < rows if not feature.width else model.profile.unknown_shares[slot:][: feature.width].any())
    )


class _Painter:
    def __init__(self, model: Model, children: dict[int | None, list[Record]], nodes: list[Record]) -> None:
        head, self._children, self._gappy, self.count = (
            model.head,
            children,
            _gappy(model, children[None][0]["support"]),
            0,
        )
        self._classes = head.classes.values.to_pylist() if nodes[0]["distribution"] else []
        self._span = cards.span_of(np.array([node["score"] for node in nodes], float), 0)
        self._colours = [colour(code) for code in range(len(self._classes))] or [BLUE]
        if len(self._classes) == 2:
            self._classes.insert(0, self._classes.pop(head.positive))
        labels = [f"{head.target} = {label}" for label in self._classes[: len(cards.PALETTE)]]
        self.legend = dict(zip(labels, self._colours, strict=False))
        self.meaning = "" if self._classes else " Its number is what the tree gives the rows there, on average."

    def tree(self, top: Record, room: int) -> Block:
        """Opens the fullest node next, with all its children, for as long as there is room."""
        root = self._box(top)
        waiting, boxes, leaves = [(-top["support"], top["node"], 0, root)], 1, 1
        while waiting:
            _, node, depth, box = heapq.heappop(waiting)
            below = self._children.get(node, [])
            if below and boxes + len(below) > room:
                box["size"] += ", more left out"
                continue
            box["children"], boxes = list(map(self._box, below)), boxes + len(below)
            box["open"] = box["open"] and (not depth or (depth < _OPEN_DEPTH and leaves + len(below) <= _OPEN_LEAVES))
            leaves += max(0, len(below) - 1) * box["open"]
            for child, own in zip(below, box["children"], strict=True):
                own["open"] = box["open"]
                heapq.heappush(waiting, (-child["support"], child["node"], depth + 1, own))
        self.count += boxes
        return {"kind": "tree", "root": root, "colours": self._colours}

    def _box(self, node: Record) -> dict[str, Any]:
        detail = [f"Node {node['node']}: {cards.shortened(node['caption'], 200)}"]
        if self._classes:
            shares = np.array([node["distribution"][label] for label in self._classes])
            shown = 0 if len(shares) == 2 else shares.argmax()
            verdict = f"{cards.shortened(self._classes[shown], 12)}: {shares[shown]:.0%}"
            detail += [f"{cards.shortened(self._classes[i])}: {shares[i]:.1%}" for i in np.argsort(-shares)[:5]]
        else:
            shares, verdict = np.array([np.interp(node["score"], self._span, [0.02, 1])]), figure(node["score"])
        caption = node["caption"].removesuffix(_UNKNOWN)
        return {
            "caption": cards.shortened(caption.replace(" <= ", " ≤ ").replace(" <> ", " ≠ "), 120),
            "aside": _UNKNOWN.strip() * (caption != node["caption"] and caption.startswith(self._gappy)),
            "size": f"{node['support']:,} rows",
            "verdict": verdict,
            "shares": shares.round(3),
            "detail": "\n".join(detail),
            "open": True,
            "children": [],
        }
