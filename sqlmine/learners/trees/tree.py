"""train_tree."""

from dataclasses import replace
from functools import partial

import numpy as np

from sqlmine.data.dataset import Dataset
from sqlmine.errors import SqlmineError, listed
from sqlmine.forms.trees.form import Trees
from sqlmine.forms.trees.nodes import NONE, Nodes
from sqlmine.forms.trees.tables import MAX_DEPTH
from sqlmine.learners.base import Fit
from sqlmine.learners.trees import pruning
from sqlmine.learners.trees.bins import MAX_LEVELS
from sqlmine.learners.trees.grower import Grower, Plan
from sqlmine.learners.trees.growers import growers
from sqlmine.learners.trees.histograms import Units
from sqlmine.learners.trees.limits import checked_bins, leaf_that_fits
from sqlmine.learners.trees.sheets import Sheet
from sqlmine.learners.trees.splits import Criterion
from sqlmine.learners.trees.targets import Target, described
from sqlmine.options import Options, sql_text

_EXACT_ROWS = 10_000
_ID3_BINS = 5
_LEAF_ROWS = 500_000  # a tree whose size the user left open has one row in a leaf for each so many
_PRUNED_FROM = 100  # rows: with fewer, cross-validation cannot tell a good split from luck
_FOLDS, _FOLDS_UP_TO = 5, 20_000  # rows
_HELD_SHARE, _MOST_HELD = 0.1, 50_000
_MANY_VALUES, _THIN_ROWS = 20, 10  # a category is thin past so many values, with fewer rows for each
_ALPHAS = np.geomspace(1, 1e-6, 49)  # as shares of the grown tree's whole gain


def fit(data: Dataset, options: Options) -> Fit:
    _check(data, options)
    method, prune = options["method"], options["prune"]
    if prune is None:
        prune = method == "c45" or (method == "cart" and len(data) >= _PRUNED_FROM)
    options, thin = {**options, "prune": prune}, _thin_categories(data)
    others = [feature.name for feature in data.encoding.features if feature.name not in thin]
    if not (method == "cart" and prune is True and thin and others):
        return _fitted(data, options)[0]
    # Some set of a thin category's values wins the first split by luck, and pruning then takes the whole tree.
    rival, rival_loss = _fitted(replace(data.keeping(others), blocks=data.blocks.again()), options)
    whole, loss = _fitted(data, options)
    if loss <= rival_loss:
        return whole
    note = f"Left out, since the tree validates better without these categories of many rare values: {listed(thin)}."
    return rival.reading_only(others, note)


def _thin_categories(data: Dataset) -> list[str]:
    values = {f.name: min(len(f.vocabulary), MAX_LEVELS) for f in data.encoding.features if f.vocabulary is not None}
    return [name for name, count in values.items() if count > max(_MANY_VALUES, len(data) / _THIN_ROWS)]


def _fitted(data: Dataset, options: Options) -> tuple[Fit, float]:
    """The tree, and if validation pruned it, its loss there."""
    method, prune, notes, loss = options["method"], options["prune"], list[str](), np.nan
    if method == "id3":
        options = {**options, "bins": options["bins"] or _ID3_BINS}
    bins, target = checked_bins(data, options, _EXACT_ROWS, notes), Target.of(data)
    min_leaf = options["min_leaf"] or (2 if method == "c45" else 1)
    fitting = max(len(data) // _LEAF_ROWS, leaf_that_fits(len(data), 1, target.width))
    if not (options["min_leaf"] or options["max_depth"]) and fitting > min_leaf:
        min_leaf = fitting
        notes.append(f"It has min_leaf := {min_leaf}, so that the tree is sure to fit in memory.")
    criterion = Criterion(
        Units.of(len(data), len(data)),
        min_leaf,
        entropy=method != "cart" or options["criterion"] == "entropy",
        many_ways_for_categories=method != "cart",
        many_ways_for_numbers=method == "id3",
        gain_ratio=method == "c45",
    )
    [grower] = growers(data, Plan(bins, criterion, options["max_depth"] or MAX_DEPTH, data.classes))
    if method == "cart" and prune is True:
        grown, alpha, loss = _validated(data, target, grower, notes)
        tree = pruning.by_cost_complexity(grown, alpha)
    else:
        tree = grown = target.grow(grower)
        if prune is True:
            tree = pruning.by_estimated_errors(grown)
        elif prune:
            tree = pruning.by_cost_complexity(grown, prune / target.spread / target.spread)
    form = Trees.mean_of(tree, data.encoding.shape(target.width))
    leaves, grown_leaves = (np.count_nonzero(each.input == NONE) for each in (tree, grown))
    size = f"The tree has {leaves:,} leaves and depth {form.links.depth.max()}"
    size += f", pruned from {grown_leaves:,} leaves." if leaves < grown_leaves else ", and is not pruned."
    notes.append(size if leaves > 1 else "No split was worth keeping, so every row gets the same prediction.")
    return Fit(form, target.link, notes), loss


def _check(data: Dataset, options: Options) -> None:
    method, criterion, prune = options["method"], options["criterion"], options["prune"]
    if method != "cart" and not data.classes:
        raise SqlmineError(f"method := '{method}' needs classes, and this is a regression. Use method := 'cart'.")
    fitting = ["entropy"] if method != "cart" else ["gini", "entropy"] if data.classes else ["squared"]
    if criterion not in (None, *fitting):
        raise SqlmineError(
            f"criterion := '{criterion}' does not suit method := '{method}' on this target. "
            f"Use {' or '.join(map(sql_text, fitting))}."
        )
    if method != "cart" and isinstance(prune, float):
        raise SqlmineError(f"prune takes a number only with method := 'cart'. For '{method}', give true or false.")


def _validated(data: Dataset, target: Target, grower: Grower, notes: list[str]) -> tuple[Nodes, float, float]:
    """A grown tree, the price of a leaf that does best on rows that did not shape the tree, and its loss on them."""
    random, rows = np.random.default_rng([data.seed, 1]), len(data)
    if rows > _FOLDS_UP_TO:
        held = np.unique(random.integers(rows, size=min(_MOST_HELD, round(_HELD_SHARE * rows))))
        tree = target.splits(grower, partial(_without, held))
        sums, held_sums = target.tally(tree, grower, partial(_without, held)), target.tally_of(tree, grower, held)
        alphas, judge = float(tree.gain.sum()) * _ALPHAS, f"{len(held):,} training rows set aside"
        total = pruning.losses_by_alpha(described(tree, sums), held_sums, alphas)
        tree = described(tree, sums + held_sums)
    else:
        tree, folds = target.grow(grower), random.permutation(rows) % _FOLDS
        alphas, total, judge = float(tree.gain.sum()) * _ALPHAS, np.zeros(len(_ALPHAS)), "cross-validation"
        for fold in range(min(_FOLDS, rows)):
            trial = target.grow(grower, partial(_without, held := np.flatnonzero(folds == fold)))
            total += pruning.losses_by_alpha(trial, target.tally_of(trial, grower, held), alphas)
            data.executor.report((fold + 1) / _FOLDS, f"fold {fold + 1}")
    best = np.flatnonzero(total == total.min())
    alpha = float(f"{alphas[best[len(best) // 2]] * target.spread**2:.3g}")
    notes.append(f"The price of a leaf is prune := {alpha:g}, chosen by {judge}.")
    return tree, alpha / target.spread / target.spread, total.min()


def _without(rows: np.ndarray, sheet: Sheet) -> Sheet:
    repeats = sheet.repeats.copy()
    repeats[sheet.own(rows)] = 0
    return sheet._replace(repeats=repeats)
