"""The model viewer: one HTML page that needs no network."""

import html
from collections.abc import Sequence
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import duckdb


class Page(str):
    """The text of a report. A notebook shows it in a frame."""

    def save(self, path: str | PathLike[str]) -> None:
        Path(path).write_text(self, "utf-8")

    def __repr__(self) -> str:
        return f"<sqlmine report of {len(self) / 1e6:.1f} MB; .save('report.html') writes it>"

    def _repr_html_(self) -> str:
        return (
            '<iframe title="sqlmine report" sandbox="allow-scripts allow-downloads" '
            f'style="width: 100%; height: 900px; border: 0" srcdoc="{html.escape(self)}"></iframe>'
        )


def report(
    connection: duckdb.DuckDBPyConnection, model: str | Sequence[str], *more: str, source: str | None = None
) -> Page:
    """A page on one model, or on several side by side.

    `source` is a table, file or SELECT to judge on, in place of the holdout, and to draw densities and maps from.
    """
    models = [*model, *more] if isinstance(model, list | tuple) else [model, *more]
    tabs = import_module("sqlmine.viewer.tabs").tabs_of(connection, models, source)  # it brings the kernels
    return Page(import_module("sqlmine.viewer.page").page_of(tabs))
