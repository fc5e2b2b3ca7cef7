"""How an outlier model's scores are spread."""

from collections.abc import Iterator

import numpy as np

from sqlmine.viewer import cards
from sqlmine.viewer.cards import BLUE, ORANGE, Card, axis, card, chart, figure
from sqlmine.viewer.reading import Subject
from sqlmine.viewer.sample import UNREADABLE, sample_of

_BINS = 60


def scores(subject: Subject) -> Iterator[Card]:
    threshold = subject.model.head.threshold
    if sample := sample_of(subject):
        found, origin = subject.model.scores(sample.inputs)[0], sample.origin
    elif held := subject.table("assessed_rows", "scores[1] AS score"):
        found, origin = held.numbers("score"), f"{len(held):,} holdout rows"
    else:
        yield card("Outlier scores", note=f"Left out. {UNREADABLE}", wide=True)
        return
    low, high = cards.span_of(np.append(found, threshold), 0)
    reach = threshold + 3 * (threshold - low)  # one absurd score must not squeeze the others into a bar
    high = reach if low < reach < high else high
    width = (high - low) / _BINS
    edges = threshold + width * np.arange(np.floor((low - threshold) / width), (high - threshold) / width + 1.5)
    # A score that equals the threshold is no outlier, so it belongs to the bar on the left.
    placed = np.where(found == threshold, threshold - width / 2, found).clip(edges[0], edges[-1])
    bars = cards.histogram(placed, edges, [ORANGE if edge >= threshold else BLUE for edge in edges[:-1]])
    y = axis("Rows, on a log scale", type="log", dtick=1, rangemode="tozero")
    drawn = chart([bars], "Outlier score", y, 340, shapes=[cards.rule(threshold)], bargap=0.08)
    note = f"Of {origin}, {np.mean(found > threshold):.1%} score above the threshold of {figure(threshold)}."
    note += f" The last bar holds all scores up to {figure(found.max())}." * bool(found.max() > edges[-1])
    yield card("Outlier scores", cards.legend({"Usual": BLUE, "Outlier": ORANGE}), drawn, note=note, wide=True)
