"""A reducer's components, and the rows in the plane of the first two."""

from collections.abc import Iterator

import numpy as np

from sqlmine.forms.base import Embedding
from sqlmine.viewer import cards
from sqlmine.viewer.cards import BARS, BLUE, Card, axis, card, chart, cut, shortened
from sqlmine.viewer.reading import Subject
from sqlmine.viewer.sample import UNREADABLE, sample_of

_MOST_VARIABLES = 30


def components(subject: Subject) -> Iterator[Card]:
    own = "node_type = 'component'"
    found = subject.rows("model_content", columns="caption, distribution, score", where=own, limit=BARS)
    names, left_out = [f"Component {n + 1}" for n in range(len(found))], cut(len(found), found.total, "components")
    [root] = subject.rows("model_content", columns="caption", where="node = 0")
    bars = cards.bars(names, found.numbers("score"), axis(tickformat="~%"), hover=found.column("caption"))
    yield card("Components", bars, note=f"{root['caption']}.{left_out}")
    yield _projection(subject)

    variables = list(found[0]["distribution"])
    loadings = np.array([list(each.values()) for each in found.column("distribution")]).T
    heat = loadings / np.maximum(np.abs(loadings).max(axis=0), 1e-300)
    kept = np.argsort(-(heat**2 @ found.numbers("score")), kind="stable")[:_MOST_VARIABLES]
    rows = [[shortened(variables[v], 80), *(f"{value:+z.2f}" for value in loadings[v])] for v in kept]
    columns = [("Variable", "text"), *((name.replace(" ", "\n"), "number") for name in names)]
    note = "What each component is made of." + cut(len(kept), len(variables), "variables")
    yield card("Loadings", cards.table(columns, rows, np.pad(heat[kept], [(0, 0), (1, 0)])), note=note, wide=True)


def _projection(subject: Subject) -> Card:
    form, sample = subject.model.form, sample_of(subject)
    if sample is None or not isinstance(form, Embedding):
        return card("Map", note=f"Left out. {UNREADABLE}")
    first, *more = form.transform(sample.inputs)
    if not more:
        counts = cards.histogram(first, np.linspace(*cards.span_of(first), 41))
        return card("Map", chart([counts], "Component 1", "Rows", 370), note=f"From {sample.origin}.")
    dots = cards.cloud(first, more[0], {("", BLUE): slice(None)})
    drawn = chart(dots, "Component 1", "Component 2", 370, showlegend=False)
    return card("Map", drawn, note=f"From {sample.origin}; a larger dot is more rows.")
