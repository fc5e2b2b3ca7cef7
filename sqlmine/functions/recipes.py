"""What a training is asked to do, and the rows and options that this comes to on a source."""

from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

from sqlmine.catalog.checks import stored_options
from sqlmine.catalog.schema import MODELS, model_record
from sqlmine.catalog.structures import Structure
from sqlmine.data.bands import Bands
from sqlmine.data.columns import folded
from sqlmine.errors import SqlmineError, shown
from sqlmine.functions.csv_files.reading import notes_on
from sqlmine.functions.families import family_of
from sqlmine.functions.session import Statement
from sqlmine.functions.sources import filtered, selected, stored_source
from sqlmine.functions.structures.cases import HELD, split_sql, structure_named
from sqlmine.learners import ALGORITHMS
from sqlmine.learners.base import Algorithm
from sqlmine.model.base import StoredModel
from sqlmine.options import Options, with_defaults
from sqlmine.sql import quoted
from sqlmine.training.options import options_of

_COLUMN_LISTS = ("features", "categorical", "discretize")  # members may differ in these, and retraining takes them all


class Arranged(NamedTuple):
    source: object
    options: Options  # every one of the algorithm's
    notes: list[str]


@dataclass(frozen=True)
class Recipe:
    algorithm: Algorithm
    given: Options  # the user's options, which are stored
    settled: Options = field(default_factory=dict)  # what an earlier version decided; "earlier" names that version

    def arranged(self, statement: Statement, source: object) -> Arranged:
        """Applies a structure, the filter and discretization."""
        options = with_defaults(options_of(self.algorithm), {**self.given, **self.settled})
        options |= {name: self.settled.get(name) for name in ("earlier", "earlier_positive")}
        notes = notes_on(statement, source)
        edges: dict[str, list[float]] = {}
        for name, edge in self.settled.get("discretize", []):
            edges.setdefault(name, []).append(edge)
        if structure := structure_named(statement, source):
            source, notes = split_sql(statement, structure), [f"The source is the structure {shown(structure.name)}."]
            if self.algorithm.family == "rows":
                edges = self._take_on(structure, options, edges)
            else:
                source = _without_roles(structure, source, options, notes)
        if options["filter"] is not None:
            source = filtered(source, options["filter"])
        if edges:
            banded = (f"{Bands.between(e).label_sql(quoted(name))} AS {quoted(name)}" for name, e in edges.items())
            source = selected(f"* REPLACE ({', '.join(banded)})", source)
        return Arranged(source, options, notes)

    def _take_on(
        self, structure: Structure, options: dict[str, Any], earlier: dict[str, list[float]]
    ) -> dict[str, list[float]]:
        """Fills in what the structure fixes, and returns the edges of the columns to discretize."""
        for fixed in ("holdout", "key"):
            if self.given.get(fixed) is not None:
                raise SqlmineError(f"the structure {shown(structure.name)} fixes {fixed} for its models. Leave it out.")
        target, discrete = folded(options.get("target") or ""), structure.named("discrete")
        numeric = options.get("task") == "regression" or "classification" not in self.algorithm.tasks
        unused = [] if options["features"] else structure.named("detail", "holdout")
        options |= {
            "holdout": HELD if structure.record["cutoff"] or structure.named("holdout") else 0,
            "key": structure.named("key"),
            "exclude": [*(options["exclude"] or []), *unused, *([] if options["features"] else [HELD])],
            "categorical": [*(options["categorical"] or []), *(name for name in discrete if folded(name) != target)],
        }
        if "task" in options and target in map(folded, structure.named("discrete", "discretized")) and not numeric:
            options["task"] = "classification"
        raw = {folded(options["weight"] or ""), target if numeric else ""}
        cut = {c["name"]: c["edges"] for c in structure.columns if c["edges"] and folded(c["name"]) not in raw}
        return earlier | cut


def _without_roles(structure: Structure, rows: str, options: Options, notes: list[str]) -> str:
    """Baskets and series name their own columns, and are not judged on a structure's holdout."""
    whole_baskets = [folded(options.get("basket") or "")] == list(map(folded, structure.named("key")))
    if whole_baskets and structure.record["holdout"] is not None:
        notes.append("The baskets of its holdout are left out.")
        return f"SELECT * EXCLUDE ({HELD}) FROM ({rows}) WHERE NOT {HELD}"
    if structure.record["holdout_rows"]:
        notes.append("Its holdout does not apply to this algorithm, so all its rows are used.")
    return f"SELECT * EXCLUDE ({HELD}) FROM ({rows})"


def recipe_of(statement: Statement, model: object, source: object, changes: Options) -> tuple[Recipe, object]:
    """How a model was trained, with some options changed, and the source given or else its own."""
    version, members = statement.version(model), statement.members(model, StoredModel)
    with statement.catalog.snapshot(version) as snapshot:
        stored = model_record(snapshot.read([MODELS]))
        given = stored_options(version.algorithm, stored["options"])
    if source is None:
        source = stored_source(stored, version, statement.database, statement.schema, with_filter=False)
    if stored["source"] is None and "filter" in given and "filter" not in changes:
        raise SqlmineError(
            f"the model {shown(version)} was imported with the filter {shown(given['filter'])}, and SQL from a file is "
            "never run. Retrain it with that filter, or with filter := 'true'."
        )
    if structure_named(statement, source):
        given = {name: value for name, value in given.items() if name not in ("holdout", "key")}
    settled: dict[str, Any] = {"earlier": str(version)}
    decided = list(map(family_of(version.algorithm).settled_options, members))
    for name, value in chain.from_iterable(each.items() for each in decided):
        settled[name] = list(dict.fromkeys([*settled.get(name, []), *value])) if name in _COLUMN_LISTS else value
    if "categorical" in settled:  # text that some group read as numbers is left for each group to read again
        numbers = {name for each in decided for name in {*each["features"]} - {*each["categorical"]}}
        settled["categorical"] = [name for name in settled["categorical"] if name not in numbers]
    return Recipe(ALGORITHMS[version.algorithm], given | dict(changes), settled), source
