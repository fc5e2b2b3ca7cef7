"""A model of baskets as rows. Its nodes are the root, then each itemset, then each rule."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sqlmine.data import text
from sqlmine.data.text import key_sql
from sqlmine.forms.content import CONTENT
from sqlmine.forms.rules.form import Rules
from sqlmine.model.baskets.items import Items
from sqlmine.sql import literal, quoted

_TEXT = pa.large_string()  # all the captions of a large model pass 2 GB
_NODES = pa.schema(field.with_type(_TEXT) if field.type == pa.string() else field for field in CONTENT)


def itemset_rows(form: Rules, items: Items) -> pa.Table:
    """The smallest first, and among them the commonest."""
    sizes, counts = form.itemsets.sizes(), form.itemsets.baskets
    order = np.lexsort((-counts, sizes))
    columns = {"size": sizes[order], "count": counts[order], "support": counts[order] / form.baskets, "node": 1 + order}
    return pa.table({"items": items.lists(*form.itemsets.members(order)), **columns})


def rule_rows(form: Rules, items: Items) -> pa.Table:
    """The best first."""
    rules = form.ranking
    return pa.table(
        {
            "antecedent": items.lists(*form.itemsets.members(form.antecedents[rules])),
            "consequent": items.take(form.consequents[rules]),
            "count": form.counts[rules],
            **form.measures(rules),
            "node": 1 + form.sizes.itemsets + rules,
        }
    )


def items_of(form: Rules, node: int) -> np.ndarray:
    """What a basket must hold to be in a node."""
    if node <= form.sizes.itemsets:
        return form.itemsets.members(np.arange(max(node - 1, 0), node))[0]
    rule = node - 1 - form.sizes.itemsets
    return np.append(items_of(form, 1 + form.antecedents[rule]), form.consequents[rule])


def nodes(form: Rules, items: Items, list_column: str | None) -> pa.Table:
    """A node has a predicate only where one row holds a whole basket, in `list_column`."""
    sizes, itemsets, antecedents = form.sizes, form.itemsets, form.antecedents
    members, starts = _alphabetical(items, *itemsets.members(np.arange(sizes.itemsets)))

    def spelled(words: pa.Array, arrow: str) -> tuple[pa.Array, pa.Array]:
        """Each itemset, and each rule."""
        lists = pa.LargeListArray.from_arrays(starts, words.take(members))
        sets = pc.binary_join(lists, pa.scalar(", ", _TEXT))
        return sets, _joined(sets.take(antecedents), arrow, words.take(form.consequents))

    captions, predicates = spelled(items.values.cast(_TEXT), " -> "), [None, None]
    if list_column is not None:
        held, keys, cast = quoted(list_column), items.values, f"::{items.type}[]"
        if items.matching != "verbatim" and items.matching != "time":
            held = f"list_transform({held}, lambda item: {key_sql('item::VARCHAR', items.matching)})"
            keys, cast = text.category_keys(keys, items.matching), ""
        literals = spelled(pa.array(map(literal, keys.to_pylist()), _TEXT), ", ")
        predicates = [_joined(f"list_has_all({held}, [", each, f"]{cast})") for each in literals]

    support, measures = itemsets.baskets / form.baskets, form.measures(np.arange(sizes.rules))
    totals = {name: np.array([float(size)]) for name, size in sizes._asdict().items()}
    parts = [
        ("model", None, ["All baskets"], list_column and ["true"], [form.baskets], totals, None),
        ("itemset", itemsets.prefix + 1, captions[0], predicates[0], itemsets.baskets, {"support": support}, support),
        ("rule", antecedents + 1, captions[1], predicates[1], form.counts, measures, measures["lift"]),
    ]
    firsts = 0, 1, 1 + sizes.itemsets
    return pa.concat_tables(_nodes(first, *part) for first, part in zip(firsts, parts, strict=True))


def _alphabetical(items: Items, members: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    order = pc.sort_indices(items.values).to_numpy()
    itemsets = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    return order[np.sort(itemsets << 32 | np.argsort(order)[members]).astype(np.int32)], starts


def _nodes(
    first: int, kind: str, parent: Any, caption: Any, rule: Any, support: Any, measures: dict[str, Any], score: Any
) -> pa.Table:
    count = len(caption)
    names = pa.array(list(measures)).take(np.tile(np.arange(len(measures), dtype=np.int8), count))
    values = np.column_stack(list(measures.values())).ravel()
    distribution = pa.MapArray.from_arrays(np.arange(count + 1) * len(measures), names, values)
    columns = [np.arange(first, first + count), parent, pa.repeat(kind, count), caption, rule, support, distribution]
    return pa.table([pa.nulls(count) if each is None else each for each in [*columns, score]], _NODES)


def _joined(*parts: str | pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(*(pa.scalar(p, _TEXT) if isinstance(p, str) else p for p in (*parts, "")))
