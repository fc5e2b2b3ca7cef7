"""Trees. They are added up in the kernels' order, so that a tied vote falls the same way."""

import numpy as np

from sqlmine.export.graph import Branch, Rows, Split, Tree, Values
from sqlmine.forms.trees.form import Trees


def outputs(form: Trees, rows: Rows) -> Values:
    graph, width = rows.graph, form.stored.outputs.shape[1]
    graph.spend(len(form.stored.parent))
    inputs = graph.join([rows.exact, *(category.position for category in rows.categories)])
    totals = graph.constant(form.base)
    for root, first, scale in zip(form.links.roots, form.first_outputs, form.scales, strict=False):
        leaves: list[int] = []
        tree = _tree(form, root, leaves)
        table = scale * form.stored.outputs[leaves]
        added = graph.descend(inputs, tree, table) if isinstance(tree, Split) else table[0]
        totals = graph.join([totals[:first], totals[first : first + width] + added, totals[first + width :]])
    return totals


def _tree(form: Trees, node: int, leaves: list[int]) -> Tree:
    """`nodes.child_of`, as tests that leave to the last the child that takes unknown values. Appends to `leaves`."""
    nodes, links = form.stored, form.links
    if not links.children[node]:
        leaves.append(node)
        return len(leaves) - 1
    children = range(links.first_child[node], links.first_child[node] + links.children[node])
    taker = next(child for child in children if nodes.takes_unknown[child])
    below = {child: _tree(form, child, leaves) for child in children}
    if nodes.input[node] < form.shape.numbers:
        branches = [Branch("<=", nodes.at_most[child], below[child]) for child in children if child < taker]
        branches += [Branch(">", nodes.at_most[child - 1], below[child]) for child in children[::-1] if child > taker]
    else:
        branches = [Branch("in", _positions(form, child), below[child]) for child in children if child != taker]
    return Split(int(nodes.input[node]), branches, below[taker])


def _positions(form: Trees, node: int) -> np.ndarray:
    return form.stored.codes[form.links.code_starts[node] : form.links.code_starts[node + 1]] + 1
