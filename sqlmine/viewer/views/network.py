"""A network's units and weights."""

from collections.abc import Iterator

import numpy as np

from sqlmine.viewer import cards
from sqlmine.viewer.cards import BLUE, ORANGE, Card, Trace, card, chart, cut, hovering, line, shortened
from sqlmine.viewer.reading import Subject

_MOST_UNITS = 16
_DRAWN = 70  # weights between two layers
_GRADES = 4  # of line width
_SIGNS = {"Positive weight": BLUE, "Negative weight": ORANGE}
# Of what comes before the dense layers: the word for an output, and the table whose last row has a bias for each.
_FRONTS = {
    "convolutional": ("Last filter", "network_convolutions", "layer"),
    "recurrent": ("GRU unit", "network_gates", "gate"),
}


def diagram(subject: Subject) -> Iterator[Card]:
    inputs, matrices, outputs = _layers(subject)
    sizes = [len(matrices[0]), *(matrix.shape[1] for matrix in matrices)]
    names = [inputs, *[[]] * (len(matrices) - 1), outputs]
    # A unit matters as far as something reads it.
    pulls = [*(np.linalg.norm(matrix, axis=1) for matrix in matrices), np.ones(sizes[-1])]
    kept = [np.sort(np.argsort(-pull, kind="stable")[:_MOST_UNITS]) for pull in pulls]
    heights = [(len(units) - 1) / 2 - np.arange(len(units)) for units in kept]

    traces: list[Trace] = []
    for layer, matrix in enumerate(matrices):
        traces += _links(layer, matrix[np.ix_(kept[layer], kept[layer + 1])], *heights[layer : layer + 2])
    for layer, (units, y) in enumerate(zip(kept, heights, strict=True)):
        texts = [names[layer][unit] if names[layer] else f"Unit {unit + 1}" for unit in units]
        fill = "#172038" if names[layer] else "#fff"
        marker = {"size": 15, "color": fill, "line": {"color": "#172038", "width": 1.5}}
        labels = {"text": [f"  {shortened(text, 26)}  " for text in texts], "cliponaxis": False}
        labels |= {"textposition": "middle right" if layer else "middle left"}
        dots = {"x": [layer] * len(y), "y": y, "mode": "markers+text" if names[layer] else "markers", "marker": marker}
        traces.append(dots | labels | hovering(texts))

    words = ["input", *["unit"] * (len(sizes) - 2), "output"]
    titles = [f"{size:,} {word}" + "s" * (size > 1) for size, word in zip(sizes, words, strict=True)]
    across = cards.labelled_axis(
        titles, side="top", zeroline=False, range=[-0.03, len(matrices) + 0.03], fixedrange=True
    )
    tallest = max(map(len, kept))
    up = {"visible": False, "range": [-tallest / 2, tallest / 2], "fixedrange": True}
    drawn = chart(traces, across, up, 70 + 28 * max(tallest, 6), showlegend=False, margin={"l": 190, "r": 190, "t": 30})
    note = "The strongest weights between the strongest units. An input with several weights shows its largest."
    note += cut(sum(map(len, kept)), sum(sizes), "units")
    yield card("Network", cards.legend(_SIGNS), drawn, note=note, wide=True)


def filters(subject: Subject) -> Iterator[Card]:
    """The first convolution's kernels, summed over the image's channels."""
    first, *later = subject.table("network_convolutions", rest="ORDER BY layer ASC")
    weights = subject.table("network_filters", "weights", "AND layer = 0 ORDER BY input ASC").numbers("weights")
    kernels = weights.reshape(first["kernel_height"], first["kernel_width"], -1, weights.shape[1]).sum(axis=2)
    reach = np.abs(kernels).max()
    look = {"zmin": -reach, "zmax": reach, "showscale": False}
    drawn = [
        (f"Filter {number}", cards.heatmap(kernel, cards.DIVERGING, map(cards.figure, kernel.flat), 120, **look))
        for number, kernel in enumerate(kernels.transpose(2, 0, 1)[:_MOST_UNITS], 1)
    ]
    stages = (
        f"{len(each['biases'])} filters of {each['kernel_height']} by {each['kernel_width']}"
        for each in (first, *later)
    )
    note = f"The image passes {', then '.join(stages)}. Each filter of the first layer looks for one pattern."
    note += cut(len(drawn), kernels.shape[2], "filters")
    yield card("Filters", cards.legend(_SIGNS), cards.grid(drawn, small=True), note=note, wide=True)


def _layers(subject: Subject) -> tuple[list[str], list[np.ndarray], list[str]]:
    """The names of the inputs, each layer's [inputs, units], and the names of the outputs."""
    rows, head = subject.table("network_weights", "layer, weights", "ORDER BY layer ASC, input ASC"), subject.model.head
    layers = range(rows[-1]["layer"] + 1)
    matrices = [np.array([row["weights"] for row in rows if row["layer"] == layer]) for layer in layers]
    inputs, owners = _inputs(subject, len(matrices[0]))
    matrices[0] = _largest(matrices[0], owners)
    if not head.has_target:  # an autoencoder gives back its inputs
        matrices[-1] = _largest(matrices[-1].T, owners).T
        return inputs, matrices, inputs
    labels = head.classes.values.to_pylist()[-matrices[-1].shape[1] :]
    return inputs, matrices, [f"{head.target} = {label}" for label in labels] or [head.target]


def _inputs(subject: Subject, rows: int) -> tuple[list[str], np.ndarray]:
    """What the first dense layer reads, and which of these each of its rows belongs to."""
    features = subject.model.encoding.features
    widths = np.array([feature.width for feature in features])
    numbers = subject.table("network_inputs", "number", "ORDER BY input ASC").column("number")
    levels = subject.table("network_categories", "levels", "ORDER BY category ASC").column("levels")
    of_numbers = np.repeat(np.arange(len(widths)), widths)[numbers]
    of_levels = np.repeat(np.flatnonzero(widths == 0), np.add(levels, 2).astype(int))  # unknown and rare values too
    used, owners = np.unique(np.concatenate([of_numbers, of_levels]), return_inverse=True)
    names = [features[feature].name for feature in used]
    if rows == len(owners):
        return names, owners
    word, table, key = _FRONTS[subject.reader.version.form]
    [last] = subject.table(table, "len(biases) AS size", f"ORDER BY {key} DESC LIMIT 1")
    fed = np.arange(rows - len(owners)) % last["size"]
    return [f"{word} {unit + 1}" for unit in range(last["size"])] + names, np.concatenate([fed, last["size"] + owners])


def _largest(weights: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """One row for each owner, with its weights that are furthest from 0."""
    highest, lowest = np.zeros((2, owners.max() + 1, weights.shape[1]))
    np.maximum.at(highest, owners, weights)
    np.minimum.at(lowest, owners, weights)
    return np.where(highest >= -lowest, highest, lowest)


def _links(layer: int, weights: np.ndarray, left: np.ndarray, right: np.ndarray) -> Iterator[Trace]:
    """A trace for each sign and width, the faintest first."""
    sizes = np.abs(weights) / (np.abs(weights).max() or 1)
    grades = np.ceil(sizes * _GRADES) * (sizes >= np.sort(sizes, axis=None)[-min(_DRAWN, sizes.size)])
    for grade in range(1, _GRADES + 1):
        for sign, shade in ((1, BLUE), (-1, ORANGE)):
            starts, ends = np.nonzero((grades == grade) & (np.sign(weights) == sign))
            gaps = np.full(len(starts), np.nan)
            x, y = np.tile([layer, layer + 1, np.nan], len(starts)), np.column_stack([left[starts], right[ends], gaps])
            yield line("", x, y.ravel(), shade, width=0.7 * grade, opacity=0.1 + 0.2 * grade, hoverinfo="skip")
