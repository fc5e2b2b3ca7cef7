"""The rows of model_content for trees."""

from collections.abc import Iterator
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from sqlmine.errors import SqlmineError
from sqlmine.forms.content import CONTENT, Terms, content_of
from sqlmine.forms.stored import lists_of
from sqlmine.forms.trees.conditions import Choice, Interval, writer_of

if TYPE_CHECKING:
    from sqlmine.forms.trees.form import Trees

# Once so many nodes, or characters of rules, are listed, each further tree shows only its root.
LISTED_NODES, _LISTED_CHARACTERS = 200_000, 200_000_000
_MOST_CHARACTERS = 600_000_000  # of up to three bytes, in a column that holds 2 GB


def content(trees: Trees, terms: Terms, most_trees: int | None = None) -> pa.Table:
    roots, words = trees.links.roots.tolist(), _Words(trees, terms)
    listed: list[int] = []
    described: list[tuple[str, str, str]] = []
    for tree, root in enumerate(roots[:-1][:most_trees]):
        size, caption = roots[tree + 1] - root, _tree_caption(trees, terms, tree)
        if size == 1:
            described.append(("leaf", caption, "true"))
        elif len(listed) >= LISTED_NODES or words.characters >= _LISTED_CHARACTERS:
            described.append(("tree", f"{caption}: its other {size - 1:,} nodes are only in mining.tree_nodes", "true"))
            size = 1
        else:
            described += [("tree", caption, "true"), *words.below(root, root + size)]
        listed += range(root, root + size)

    nodes, offset = np.array(listed), trees.first_node
    parents = trees.stored.parent[nodes]
    parents = pa.array(np.maximum(0, parents + offset), mask=parents + offset < 0)
    columns = [nodes + offset, parents, *map(pa.array, zip(*described, strict=True)), trees.stored.rows[nodes]]
    table = pa.table([*columns, *_predictions(trees, terms, nodes)], CONTENT)
    return pa.concat_tables([_model_node(trees, terms), table]) if offset else table


class _Words:
    """Each node's type, caption and rule. A rule has one condition for each input that the path to it asks about."""

    def __init__(self, trees: Trees, terms: Terms) -> None:
        self._nodes, self._links, self._numbers = trees.stored, trees.links, trees.shape.numbers
        self._writer = cache(partial(writer_of, terms.encoding))
        self.characters = 0

    def below(self, root: int, end: int) -> Iterator[tuple[str, str, str]]:
        paths: dict[int, dict[int, tuple[Any, str]]] = {root: {}}  # for each input, a condition and its SQL
        for node in range(root + 1, end):
            parent = int(self._nodes.parent[node])
            slot, first = int(self._nodes.input[parent]), int(self._links.first_child[parent])
            siblings, writer = range(first, first + self._links.children[parent]), self._writer(slot)
            path = paths.pop(parent) if node == siblings[-1] else dict(paths[parent])
            own: Any = self._interval(node, first) if slot < self._numbers else self._choice(node, siblings)
            condition = own.within(path[slot][0]) if slot in path else own
            path[slot] = condition, writer.rule(condition)
            if self._links.children[node]:
                paths[node] = path
            rule = " AND ".join([sql for _, sql in path.values()])
            self.characters += len(rule)
            if self.characters > _MOST_CHARACTERS:
                raise SqlmineError(
                    f"a tree of {end - root:,} nodes is too large to write out its rules. "
                    "Read mining.tree_nodes, or train it with a lower max_depth or a higher min_leaf."
                )
            # A caption names the step to its node. A category's step is clearer among the values still possible.
            caption = writer.caption(own._replace(unknown=condition.unknown) if slot < self._numbers else condition)
            yield "split" if self._links.children[node] else "leaf", caption, rule

    def _interval(self, node: int, first: int) -> Interval:
        above = self._nodes.at_most[node - 1] if node > first else -np.inf
        return Interval(float(above), float(self._nodes.at_most[node]), bool(self._nodes.takes_unknown[node]))

    def _choice(self, node: int, siblings: range) -> Choice:
        def codes(first: int, last: int) -> frozenset[int]:
            return frozenset(self._nodes.codes[self._links.code_starts[first] : self._links.code_starts[last]].tolist())

        if self._nodes.takes_unknown[node]:
            return Choice(codes(siblings.start, siblings.stop) - codes(node, node + 1))
        return Choice(codes(node, node + 1), False)


def _tree_caption(trees: Trees, terms: Terms, tree: int) -> str:
    if not trees.first_node:
        return "all rows"
    of_one_class = trees.stored.outputs.shape[1] < len(trees.base)
    return f"tree {tree + 1}" + (f" for {terms.classes[trees.first_outputs[tree]]}" if of_one_class else "")


def _predictions(trees: Trees, terms: Terms, nodes: np.ndarray) -> tuple[pa.Array, np.ndarray]:
    """Each node's distribution and score: what its tree says on average of the rows there."""
    means = trees.paths.means[nodes]
    if not trees.first_node:
        means = trees.base + trees.scales[0] * means
    if terms.link != "probability" or means.shape[1] != len(terms.classes):
        return pa.nulls(len(nodes), CONTENT.field("distribution").type), _score(means, terms)
    classes = pa.array(terms.classes).take(np.tile(np.arange(means.shape[1]), len(nodes)))
    return pa.MapArray.from_arrays(lists_of(means).offsets, classes, means.ravel()), _score(means, terms)


def _score(outputs: np.ndarray, terms: Terms) -> np.ndarray:
    """Of two classes the positive one's, and of many the highest."""
    if terms.link == "logistic":
        return outputs[:, 0] * (1 if terms.positive else -1)
    return outputs[:, terms.positive] if 0 <= terms.positive < outputs.shape[1] else outputs.max(axis=1)


def _model_node(trees: Trees, terms: Terms) -> pa.Table:
    roots, baseline = trees.links.roots[:-1], trees.base.copy()
    means = trees.paths.means[roots] * trees.scales[:, None]
    np.add.at(baseline, trees.first_outputs[:, None] + np.arange(means.shape[1]), means)
    shares = baseline
    if terms.link in ("logistic", "softmax"):
        log_odds = np.append(0, baseline) if terms.link == "logistic" else baseline
        shares = np.exp(log_odds - np.logaddexp.reduce(log_odds))
    node = {
        "node": 0,
        "node_type": "model",
        "caption": f"{len(roots):,} trees" + (f" for {terms.target}" if terms.target else ""),
        "rule": "true",
        "support": trees.stored.rows[roots].max(),
        "distribution": dict(zip(terms.classes, shares, strict=False)) or None,
        "score": _score(baseline[None], terms)[0],
    }
    return content_of([node])
