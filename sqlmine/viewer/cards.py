"""The pieces of a page, as the data that page.js draws. All text in them is plain: page.js escapes it."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

Block = dict[str, Any]
Card = dict[str, Any]
Trace = dict[str, Any]  # as plotly.js takes it; a `hovertemplate` is markup, so never holds the user's text

BLUE, ORANGE, GREEN, GREY = "#3b6fd4", "#ef8636", "#22a386", "#9aa3b2"
PALETTE = (BLUE, ORANGE, GREEN, "#d6527c", "#8a63d2", "#d9ae22", "#35aed4", "#96694c", "#7d9b30", "#4b5567")

DIVERGING = (ORANGE, "#f7f7f9", BLUE)

_COLOUR_BAR = {"thickness": 10, "outlinewidth": 0}
_LONGEST_LABEL = 38
_CELLS = 60, 40  # across and up a cloud
BARS = 12  # the most in a chart


def colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


def card(title: str, *blocks: Block, note: str = "", wide: bool = False) -> Card:
    return {"title": title, "note": note, "wide": wide, "blocks": list(blocks)}


def choice(label: str, options: dict[str, Block]) -> Block:
    """One of several blocks, which the reader picks."""
    if len(options) == 1:
        return next(iter(options.values()))
    return {"kind": "choice", "label": label, "options": list(options.items())}


def grid(blocks: Iterable[tuple[str, Block]], small: bool = False) -> Block:
    """Blocks side by side, each under its title."""
    return {"kind": "grid", "items": list(blocks), "small": small}


def legend(colours: dict[str, str]) -> Block:
    return {"kind": "legend", "items": list(colours.items())}


def table(columns: Sequence[tuple[str, str]], rows: Iterable[Sequence[Any]], heat: Any = None, **look: Any) -> Block:
    """A column has a name and a format: text, number, count or share. `heat` tints the cells, from -1 to 1.

    A table without `heat` can be sorted.
    """
    return {"kind": "table", "columns": columns, "rows": list(rows), "heat": heat, **look}


def chart(traces: Iterable[Trace], x: Any = "", y: Any = "", height: int = 310, **layout: Any) -> Block:
    """An axis is its title, or what `axis` returns."""
    axes = {name: axis(given) if isinstance(given, str) else given for name, given in (("xaxis", x), ("yaxis", y))}
    return {"kind": "chart", "data": list(traces), "layout": {"height": height, **axes, **layout}}


def axis(title: str = "", **settings: Any) -> dict[str, Any]:
    return settings | ({"title": {"text": shortened(title, 70)}} if title else {})


def labelled_axis(labels: Sequence[str], title: str = "", **settings: Any) -> dict[str, Any]:
    """For places 0, 1, 2 and so on. Plotly would merge equal labels, and read some as numbers or dates."""
    texts = [shortened(label) for label in labels]
    return axis(title, tickvals=np.arange(len(texts)), ticktext=texts, showgrid=False, **settings)


def line(name: str, x: Any, y: Any, shade: str, dash: str = "solid", width: float = 2.2, **more: Any) -> Trace:
    style = {"color": shade, "dash": dash, "width": width}
    return {"name": shortened(name), "x": x, "y": y, "mode": "lines", "line": style, **more}


def area(name: str, shade: str, x: np.ndarray, y: np.ndarray) -> Trace:
    return line(name, x, y, shade, width=1.8, fill="tozeroy", fillcolor=shade + "26", hoverinfo="name+x")


def bells(curves: dict[tuple[str, str], tuple[float, float]]) -> list[Trace]:
    """A normal curve for each name and colour, from its mean and standard deviation."""
    means, deviations = np.array(list(curves.values())).T
    x = np.linspace(*span_of(np.concatenate([means - 3 * deviations, means + 3 * deviations]), 0), 100)
    widths = np.maximum(deviations, 1.5 * (x[1] - x[0]))[:, None]
    heights = np.exp(-(((x - means[:, None]) / widths) ** 2) / 2) / widths
    return [area(name, shade, x, y) for (name, shade), y in zip(curves, heights, strict=True)]


def rule(at: Any, upright: bool = True) -> dict[str, Any]:
    """A dotted line across a chart, for its `shapes`."""
    along, across = ("x", "y") if upright else ("y", "x")
    ends = {f"{along}0": at, f"{along}1": at, f"{across}0": 0, f"{across}1": 1, f"{across}ref": "paper"}
    return {"type": "line", "line": {"color": "#4b5567", "width": 1.2, "dash": "dot"}, **ends}


def bars(labels: Sequence[str], values: Any, x: Any, shades: Any = BLUE, hover: Sequence[str] = ()) -> Block:
    """Level bars, the first on top."""
    texts = hover or [f"{label}\n{figure(value)}" for label, value in zip(labels, values, strict=True)]
    trace = {"type": "bar", "orientation": "h", "x": values, "y": np.arange(len(labels)), "marker": {"color": shades}}
    y = labelled_axis(labels, range=[len(labels) - 0.4, -0.6])
    return chart([trace | hovering(texts)], x, y, height=min(370, 80 + 42 * len(labels)), bargap=0.35)


def histogram(values: np.ndarray, edges: np.ndarray, shades: Any = BLUE) -> Trace:
    counts = np.histogram(values, edges)[0]
    places = {"x": (edges[1:] + edges[:-1]) / 2, "y": counts}
    return {
        "type": "bar",
        **places,
        "marker": {"color": shades},
        "hovertemplate": "%{y:,} near %{x:.4~g}<extra></extra>",
    }


def heatmap(values: np.ndarray, shades: Sequence[str], texts: Iterable[str], height: int, **more: Any) -> Block:
    """The shades run from the lowest value to the highest, and the texts row by row."""
    scale = [[place / (len(shades) - 1), shade] for place, shade in enumerate(shades)]
    tips, gap = hovering(texts), int(max(values.shape) <= 25)
    trace = {"type": "heatmap", "z": values, "colorscale": scale, "xgap": gap, "ygap": gap, **tips}
    trace |= {"hovertext": np.reshape(tips["hovertext"], values.shape), "colorbar": _COLOUR_BAR}
    return chart([trace | more], {"visible": False}, {"visible": False, "autorange": "reversed"}, height)


def span_of(values: np.ndarray, trimmed: float = 0.002) -> tuple[float, float]:
    """A range that holds nearly all the values, and has some width."""
    finite = values[np.isfinite(values)]
    low, high = np.quantile(finite, [trimmed, 1 - trimmed], method="nearest").tolist() if len(finite) else (0, 0)
    margin = max(0.5, abs(low) * 1e-6) if high - low <= abs(low) * 1e-12 else 0.0
    return low - margin, high + margin


def cloud(x: np.ndarray, y: np.ndarray, groups: dict[tuple[str, str], Any], spans: Any = None) -> list[Trace]:
    """Like a scatter plot, but a dot is a cell of a grid, sized by its rows. A group has a name, a colour and rows."""
    spans = spans or [span_of(x), span_of(y)]
    grid = list(map(_cell_edges, (x, y), spans, _CELLS, strict=False))
    counted = [np.histogram2d(x[rows], y[rows], grid) for rows in groups.values()]
    fullest, traces = max(1, *(counts.max() for counts, _, _ in counted)), []
    for (name, shade), (counts, *edges) in zip(groups, counted, strict=True):
        cells = np.nonzero(counts)
        across, up = ((sides[at] + sides[at + 1]) / 2 for sides, at in zip(edges, cells, strict=True))
        size = np.round(3.5 + 7 * np.sqrt(counts[cells] / max(fullest, 6)), 1)
        marker = {"color": shade, "size": size, "opacity": 0.6, "line": {"width": 0}}
        dots = {"name": shortened(name), "x": across, "y": up, "mode": "markers", "marker": marker}
        traces.append(dots | {"customdata": counts[cells], "hovertemplate": "%{customdata:,} rows"})
    return traces


def _cell_edges(values: np.ndarray, span: tuple[float, float], cells: int) -> np.ndarray:
    """Whole numbers get cells of whole widths, or some cells would hold more of them than others."""
    known = values[np.isfinite(values)]
    if 1 <= span[1] - span[0] < 10 * cells and abs(span[0]) < 1e12 and np.allclose(known, known.round(), 0, 1e-3):
        width = np.ceil((span[1] - span[0]) / cells)
        return np.arange(np.round(span[0]) - 0.5, span[1] + width, width)
    return np.linspace(*span, cells + 1)


def hovering(texts: Iterable[str]) -> Trace:
    """A tooltip for each point."""
    wrapped = ["\n".join(textwrap.fill(part, 60) for part in shortened(text, 300).split("\n")) for text in texts]
    return {"hovertext": wrapped, "hoverinfo": "text"}


def shortened(text: str, most: int = _LONGEST_LABEL) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def figure(value: float | None) -> str:
    if value is None or not np.isfinite(value):
        return "unknown"
    return f"{value:,.0f}" if 100 <= abs(value) < 1e15 else f"{value:.3g}"


def cut(shown: int, total: int, things: str) -> str:
    """The sentence that says what was left out, if anything was."""
    return f" Showing {shown:,} of {total:,} {things}." * (shown < total)
