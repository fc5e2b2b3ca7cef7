"""Which views a model gets, and how they are arranged."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import duckdb

from sqlmine.errors import SqlmineError, shown
from sqlmine.functions.sources import relation
from sqlmine.hosts.python import register
from sqlmine.viewer.cards import Card, card
from sqlmine.viewer.reading import Reader, Source, Subject
from sqlmine.viewer.views import (
    about,
    accuracy,
    bayes,
    clusters,
    comparison,
    content,
    influence,
    maps,
    network,
    outliers,
    reducers,
    rules,
    series,
    trees,
)

MOST_MODELS = 20

View = Callable[[Subject], Iterable[Card]]

_OF_FORM: dict[str, tuple[View, ...]] = {
    "trees": (trees.tree,),
    "network": (network.diagram,),
    "autoencoder": (network.diagram,),
    "convolutional": (network.filters, network.diagram),
    "recurrent": (network.diagram,),
    "linear": (influence.coefficients, influence.evidence),
    "curve": (influence.coefficients,),
    "bayes": (bayes.dependencies, bayes.profiles),
}
_OF_TASK: dict[str, tuple[View, ...]] = {
    "classification": (*influence.VIEWS, accuracy.curves, accuracy.confusion, about.learning),
    "regression": (accuracy.fitted_curve, *influence.VIEWS, accuracy.errors, about.learning),
    "clustering": (clusters.cluster_map, clusters.profiles, clusters.densities, *influence.VIEWS, about.learning),
    "outliers": (outliers.scores, *influence.VIEWS, about.learning),
    "reduction": (reducers.components, influence.importance, about.learning),
    "association": (rules.item_graph, rules.rule_table, rules.itemsets),
    "forecasting": (series.forecast, series.residuals, influence.coefficients),
}


def tabs_of(connection: duckdb.DuckDBPyConnection, models: Sequence[object], source: str | None) -> list[dict]:
    if not isinstance(connection, duckdb.DuckDBPyConnection):
        raise SqlmineError("report takes a DuckDB connection first, as in sqlmine.report(con, 'churn').")
    if not 0 < len(models) <= MOST_MODELS:
        raise SqlmineError(f"a report takes 1 to {MOST_MODELS} models, and {len(models):,} were given.")
    # A view that cannot be made fails a statement, which must not be in the caller's transaction.
    with _own_errors(), register(connection.cursor()) as cursor:
        rows = cursor if source is None and _in_transaction(connection) else register(connection)
        if source is not None:
            _require_readable(rows, source)
        named = (Reader(cursor, model, Source(rows, source), len(models)) for model in models)
        readers = list({reader.version: reader for reader in named}.values())
        for reader in readers:
            if sum(other.version.name == reader.version.name for other in readers) > 1:
                databases = {other.version.database for other in readers}
                reader.name = f"{reader.version.database}." * (len(databases) > 1) + str(reader.version)
        return [*comparison.tabs(readers), *map(_tab, readers)]


@contextmanager
def _own_errors() -> Iterator[None]:
    """What sqlmine's functions refuse comes out of DuckDB as one of its errors."""
    try:
        yield
    except duckdb.Error as error:
        if reason := str(error).partition("sqlmine: ")[2]:
            raise SqlmineError(reason.partition("\n")[0]) from error
        raise


def _require_readable(connection: duckdb.DuckDBPyConnection, source: str) -> None:
    try:
        connection.execute(f"DESCRIBE FROM {relation(source)}")
    except duckdb.Error as error:
        reason = " ".join(str(error).partition("\nLINE")[0].split())
        raise SqlmineError(f"the source {shown(source)} cannot be read. {reason}") from error


def _in_transaction(connection: duckdb.DuckDBPyConnection) -> bool:
    first, second = (connection.execute("SELECT txid_current()").fetchall() for _ in range(2))
    return first == second


def _tab(reader: Reader) -> dict[str, Any]:
    return {
        "title": reader.name,
        "model": True,
        "subtitle": about.subtitle(reader),
        "per": reader.groups and ", ".join(reader.groups.types),
        "panels": [_panel(subject) for subject in reader.subjects],
        "cards": [*about.groups(reader), about.training(reader)],
    }


def _panel(subject: Subject) -> dict[str, Any]:
    return {
        "label": about.group_label(subject.values),
        "tiles": about.tiles(subject),  # first, so that a wrong source is an error
        "note": about.judged_on(subject).strip(),
        "cards": [each for view in _views(subject.reader) for each in _tried(view, subject)],
    }


def _views(reader: Reader) -> tuple[View, ...]:
    form, of_task = reader.version.form, _OF_TASK[reader.stored.task]
    if form == "som":  # its units are too many to show as clusters
        return maps.units, influence.importance, about.learning
    if reader.has_target or form == "autoencoder":
        return *_OF_FORM.get(form, (content.nodes,)), *of_task
    return of_task


def _tried(view: View, subject: Subject) -> list[Card]:
    """A function may refuse a model, as too large for it. The page then says so, and keeps its other views."""
    try:
        with _own_errors():
            return list(view(subject))
    except SqlmineError as error:
        return [card("A view is left out", note=str(error).removeprefix("sqlmine: "))]
