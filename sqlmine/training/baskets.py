"""One training on baskets, from their items to a model and what the user should know of it."""

import math
from importlib import import_module

import numpy as np
import pyarrow as pa

from sqlmine.data.baskets import BasketBuilder, Baskets, Skipped
from sqlmine.data.columns import Column
from sqlmine.data.executor import Executor
from sqlmine.data.spill import Spill
from sqlmine.data.vocabulary import learn_vocabulary
from sqlmine.errors import SqlmineError, shown
from sqlmine.forms.rules.form import Rules
from sqlmine.forms.rules.tables import MAX_SIZE
from sqlmine.learners.base import Algorithm
from sqlmine.model.baskets.items import Items, Leniency
from sqlmine.model.baskets.model import BasketModel
from sqlmine.options import Options
from sqlmine.training.outcome import Outcome

_LONG = 10_000  # items in a basket. Shorter ones cost the search little memory.


def train_on_baskets(
    algorithm: Algorithm,
    builder: BasketBuilder,
    basket: Column | None,
    item: Column,
    rows_without_basket: int,
    options: Options,
    executor: Executor,
) -> Outcome:
    """`item` has the type of one item, also where its column holds lists."""
    unplaced = f"{shown((basket or item).name)} is NULL{' or blank' if basket and basket.kind == 'text' else ''}"
    if not builder:
        fault = f"{unplaced} in every row" if rows_without_basket else "the source has no rows"
        raise SqlmineError(f"{fault}. Check the source's name, its columns and its WHERE clause.")
    baskets, skipped = builder.finish()
    notes = [f"Skipped {rows_without_basket} rows where {unplaced}."] if rows_without_basket else []
    matching: Leniency = "time" if item.kind == "timestamp" else "verbatim"
    if item.kind in ("text", "label"):
        baskets, skipped, matching = _as_categories(baskets, skipped, item, executor.spill, notes)
    notes += _skipping_notes(skipped, item)
    if not len(baskets.values):
        raise SqlmineError(f"{shown(item.name)} holds no items: it is NULL, blank or empty in every row.")

    _require_few_subsets(baskets, options)
    frequent = baskets.keeping(baskets.counts / baskets.total >= options["min_support"])
    form: Rules = import_module(algorithm.module).fit(frequent, options, executor)
    notes += _result_notes(form, baskets.counts, baskets.total - skipped.empty_baskets, options)
    items = Items(frequent.values.cast(pa.string()), item.type, matching)
    model = BasketModel(basket.name if basket else "", item.name, items, form)
    return Outcome(model, baskets.total, 0, {name: float(n) for name, n in form.sizes._asdict().items()}, notes, [])


def _require_few_subsets(baskets: Baskets, options: Options) -> None:
    """Every subset of what enough baskets share is frequent. The search would find that out, but with gigabytes."""
    long = [
        piece.items[piece.entries[piece.starts[basket] : piece.starts[basket + 1]]]
        for piece in baskets.each_piece()
        for basket in np.flatnonzero(np.diff(piece.starts) > _LONG)
    ]
    enough = next((n for n in range(1, len(long) + 1) if n / baskets.total >= options["min_support"]), 0)
    if not enough:
        return
    longest = sorted(long, key=len, reverse=True)[:enough]
    shared = np.count_nonzero(np.bincount(np.concatenate(longest)) == enough)
    sizes = range(1, min(options["max_size"] or MAX_SIZE, MAX_SIZE) + 1)
    if sum(math.comb(shared, size) for size in sizes) > options["max_itemsets"]:
        raise SqlmineError(
            f"the same {shared:,} items are in at least {enough:,} of the {baskets.total:,} baskets, which makes more "
            f"than max_itemsets = {options['max_itemsets']:,} itemsets. Check the column of baskets, or raise "
            f"min_support from {options['min_support']}."
        )


def _skipping_notes(skipped: Skipped, item: Column) -> list[str]:
    notes = (
        f"Skipped {skipped.null_items} NULL items in {shown(item.name)}.",
        f"{skipped.repeats} items are repeats within their basket, and each counts once.",
        f"{skipped.empty_baskets} baskets have no items. They still count in every support.",
    )
    return [note for note, count in zip(notes, skipped, strict=True) if count]


def _as_categories(
    baskets: Baskets, skipped: Skipped, item: Column, spill: Spill, notes: list[str]
) -> tuple[Baskets, Skipped, Leniency]:
    """Merge the spellings of each item, and drop the blank ones."""
    vocabulary = learn_vocabulary(baskets.values, baskets.counts)
    if len(vocabulary) < len(baskets.values) or vocabulary.matching == "exact":
        notes += vocabulary.spelling_notes(item.name, baskets.values)
        items = vocabulary.encode(baskets.values)
        if blanks := baskets.counts[items < 0].sum():
            notes.append(f"Skipped {blanks} blank items in {shown(item.name)}.")
        baskets, skipped = baskets.merged(vocabulary.values, items, skipped, spill)
    return baskets, skipped, vocabulary.matching


def _result_notes(form: Rules, item_counts: np.ndarray, filled_baskets: int, options: Options) -> list[str]:
    sizes, largest = form.sizes, len(form.itemsets.size_starts()) - 1
    if item_counts.sum() == filled_baskets:
        return ["There are no rules, since no basket has more than one item. Check the columns that were named."]
    if not sizes.items:
        most = item_counts.max()
        return [f"No item reaches min_support: the commonest is in {most} of {sizes.baskets} baskets. Lower it."]
    notes = []
    if largest == options["max_size"]:
        notes.append(f"Itemsets of more than max_size = {largest} items were not looked for.")
    elif largest == 1:
        notes.append("There are no rules, since no two items together reach min_support. Lower it.")
    if largest > 1 and not sizes.rules:
        notes.append("There are no rules, since none reaches min_confidence. Lower it.")
    return notes
