"""Puts the tabs, their style, their script and the chart library in one file."""

import base64
import gzip
import html
import json
import math
from collections.abc import Iterator
from functools import cache
from importlib import metadata, resources
from string import Template
from typing import Any

import numpy as np
from plotly.offline import get_plotlyjs

from sqlmine.viewer.cards import Card, shortened

MOST_BYTES = 4_800_000

_LONGEST_TEXT = 2000
_TOO_LARGE = "This view is left out, to keep the page under 5 MB. A report on fewer models has room for it."


def page_of(tabs: list[dict[str, Any]]) -> str:
    tabs, files = _plain(tabs), resources.files(__package__)
    parts = {name: (files / f"page.{name}").read_text("utf-8") for name in ("css", "js")} | _library()
    parts["title"] = html.escape(shortened(", ".join(tab["title"] for tab in tabs if tab["model"]), 100))
    template = Template((files / "page.html").read_text("utf-8"))
    excess = len(template.substitute(parts, tabs=_json(tabs)).encode()) - MOST_BYTES
    if excess > 0:
        _shed(tabs, excess)
    return template.substitute(parts, tabs=_json(tabs))


@cache
def _library() -> dict[str, str]:
    """Plain, plotly.js would fill the page by itself. Its notices stay readable."""
    script = get_plotlyjs()
    licence = next(file for file in metadata.files("plotly") or [] if file.name.startswith("LICENSE"))
    header = script[: script.index("*/")].replace("/**", "").replace("* ", "").strip()
    return {
        "plotly": base64.b64encode(gzip.compress(script.encode(), 6, mtime=0)).decode(),
        "licence": html.escape(f"{header}\n\n{licence.read_text('utf-8')}"),
    }


def _shed(tabs: list[dict[str, Any]], excess: int) -> None:
    """Empty the largest cards."""
    sized = [(len(_json(card).encode()), card) for card in _cards(tabs)]
    for size, card in sorted(sized, key=lambda pair: -pair[0]):
        if excess > 0:
            card.update(blocks=[], note=_TOO_LARGE)
            excess -= size - len(_json(card).encode())


def _cards(tabs: list[dict[str, Any]]) -> Iterator[Card]:
    for tab in tabs:
        for owner in (tab, *tab["panels"]):
            yield from owner["cards"]


def _json(value: Any) -> str:
    """Without a `<`, no text can end the element that holds it."""
    return json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":")).replace("<", "\\u003c")


def _plain(value: Any) -> Any:
    """What JSON can hold."""
    if isinstance(value, np.ndarray | np.generic):
        value = _rounded(value).tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, float):
        return None if not math.isfinite(value) else int(value) if value.is_integer() and abs(value) < 1e15 else value
    return shortened(value, _LONGEST_TEXT) if isinstance(value, str) else value


def _rounded(values: Any) -> Any:
    """Keeps six digits of how the values differ, whatever their offset."""
    if values.dtype.kind != "f" or not values.ndim:
        return values
    finite = values[np.isfinite(values)].astype(np.float64)
    spread = np.ptp(finite / 2) if len(finite) else 0
    return values.astype(np.float64).round(max(0, 6 - math.floor(math.log10(spread)))) if spread > 1e-12 else values
