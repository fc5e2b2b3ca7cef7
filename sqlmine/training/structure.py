"""What a mining structure fixes: each column's content type, and which rows are held out."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from sqlmine.data.blocks import Blocks
from sqlmine.data.columns import Column
from sqlmine.data.encoding import Feature
from sqlmine.data.executor import Executor
from sqlmine.data.labels import Labels
from sqlmine.data.reader import read_numbers
from sqlmine.errors import SqlmineError, shown
from sqlmine.options import Options
from sqlmine.training.discretize import edges_of
from sqlmine.training.draws import DRAW, DRAWS, REPEAT_STEP
from sqlmine.training.features import learn_encoding
from sqlmine.training.holdout import choose_holdout, holdout_size, without_rows
from sqlmine.training.identifiers import find_identifiers
from sqlmine.training.roles import Roles

_FEW_REPEATS, _FAR_SHORT = 0.01, 0.8


class Split(NamedTuple):
    held: np.ndarray  # the rows' numbers
    cutoff: int
    repeats: bool  # equal rows are too many to stay together


def choose_split(blocks: Blocks, roles: Roles, options: Options, executor: Executor, notes: list[str]) -> Split:
    if roles.holdout:
        return Split(choose_holdout(blocks, roles, Labels(), blocks.rows, options, executor, notes), 0, False)
    draws = np.concatenate([array.to_numpy() for array in blocks.column(DRAW)]).astype(np.uint64)
    if repeats := not roles.key and np.count_nonzero(np.diff(np.sort(draws)) == 0) / len(draws) > _FEW_REPEATS:
        order = np.argsort(draws, kind="stable")
        earlier = np.arange(len(draws)) - np.searchsorted(draws[order], draws[order])
        draws[order] = (draws[order] + earlier.astype(np.uint64) * np.uint64(REPEAT_STEP)) % np.uint64(DRAWS)
    count = min(holdout_size(len(draws), options["holdout"], notes), len(draws) - 1)
    cutoff = int(np.partition(draws, count)[count]) if count else 0
    held = np.flatnonzero(draws < cutoff)
    if roles.key and len(held) < _FAR_SHORT * count:
        notes.append(f"It holds out {len(held):,} rows and not {count:,}, since the rows of one key stay together.")
    return Split(held, cutoff, bool(repeats))


def describe_columns(
    blocks: Blocks,
    held: np.ndarray,
    columns: list[Column],
    roles: Roles,
    cuts: dict[Column, Options],
    executor: Executor,
    notes: list[str],
) -> list[dict[str, Any]]:
    """A row for each column. The holdout has no say in any of it."""
    if len(held) == blocks.rows:
        raise SqlmineError("the holdout takes every row, and leaves none to train on. Mark fewer rows.")
    # What a list means is for each algorithm to say.
    simple = replace(roles, candidates=[c for c in roles.candidates if c.kind not in ("list", "other")])
    identifiers = {
        column: why for column, why in find_identifiers(blocks, simple, executor).items() if column not in cuts
    }
    blocks = without_rows(blocks, held, None, executor)
    features = learn_encoding(blocks, simple, identifiers, 0, executor, notes)[0].features if simple.candidates else []
    named = {feature.name: feature for feature in features}

    def described(column: Column) -> dict[str, Any]:
        feature = named.get(column.name)
        if column in cuts:
            return {"content": "discretized", "edges": _edges(blocks, column, feature, cuts[column], notes)}
        if column in (*roles.key, roles.holdout):
            return {"content": "key" if column in roles.key else "holdout"}
        if feature and feature.kind in ("category", "boolean"):
            return {"content": "discrete"}
        numeric = column.kind not in ("text", "label", "other") and column not in identifiers
        return {"content": "continuous" if feature or (numeric and column in roles.candidates) else "detail"}

    return [{"position": i, "name": c.name, "type": c.type, **described(c)} for i, c in enumerate(columns, 1)]


def _edges(blocks: Blocks, column: Column, feature: Feature | None, cut: Options, notes: list[str]) -> list[float]:
    name = shown(column.name)
    if feature is None or feature.kind != "number":
        raise SqlmineError(
            f"{name} cannot be discretized: that takes a column of numbers that vary, which is not the key, "
            "categorical or excluded. Take it out of discretize, or cast it in the source."
        )
    if "edges" in cut:
        return sorted(set(cut["edges"]))
    values = np.concatenate([read_numbers(array, column.name, forgiving=True) for array in blocks.column(column.name)])
    if not (edges := edges_of(values, cut["method"], cut["buckets"])):
        raise SqlmineError(f"{name} cannot be discretized, since it has only one value. Take it out of discretize.")
    if len(edges) + 1 < cut["buckets"]:
        notes.append(f"{name} has {len(edges) + 1} buckets and not {cut['buckets']}, since equal values stay together.")
    return edges
