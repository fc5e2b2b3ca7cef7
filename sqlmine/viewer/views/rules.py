"""Association rules, and the itemsets behind them."""

from collections.abc import Iterator

from sqlmine.viewer import cards
from sqlmine.viewer.cards import Card, axis, card, cut, shortened
from sqlmine.viewer.reading import Found, Subject
from sqlmine.viewer.views.graph import Arrow, graph

_PAGE_RULES, _MOST_ARROWS, _MOST_ITEMS = 2000, 60, 30
_RULE = "antecedent::VARCHAR[] AS given, consequent::VARCHAR AS implied, count, support, confidence, lift"


def item_graph(subject: Subject) -> Iterator[Card]:
    """From the simplest rules, and of those the ones with the highest lift."""
    found = subject.rows("rules", columns=_RULE, order="len(antecedent) ASC, lift DESC", limit=5 * _MOST_ARROWS)
    rules = [rule for rule in found if len(rule["given"]) == len(found[0]["given"])]
    arrows: dict[tuple[str, str], Arrow] = {}
    items: dict[str, None] = {}
    for rule in rules:
        text = f"{', '.join(rule['given'])} → {rule['implied']}"
        text += f"\n{rule['confidence']:.0%} confidence, lift {rule['lift']:.3g}"
        grown = items | dict.fromkeys([*rule["given"], rule["implied"]])
        if len(grown) <= _MOST_ITEMS and len(arrows) < _MOST_ARROWS:
            items = grown
            for item in rule["given"]:
                arrows.setdefault((item, rule["implied"]), Arrow(item, rule["implied"], rule["confidence"], text))
    if arrows:
        supports = {row["names"][0]: row["support"] for row in _itemsets(subject, "size = 1", 1_000_000)}
        sizes = {item: supports[item] / max(supports.values()) for item in items}
        note = "The simplest rules with the highest lift. A larger item is commoner, and a darker arrow more confident."
        yield card(
            "Item graph",
            graph(sizes, list(arrows.values())),
            note=note + cut(len(items), len(supports), "items"),
            wide=True,
        )


def rule_table(subject: Subject) -> Iterator[Card]:
    found = subject.rows("rules", columns=_RULE, order="lift DESC, count DESC", limit=int(_PAGE_RULES * subject.room))
    if not found:
        yield card(
            "Rules", note="The model has no rules. Train it with a lower min_support or min_confidence.", wide=True
        )
        return
    columns = [("If the basket has", "text"), ("It also has", "text"), ("Baskets", "count"), ("Support", "share")]
    columns += [("Confidence", "share"), ("Lift", "number")]
    figures = ("count", "support", "confidence", "lift")
    rows = [[shortened(", ".join(r["given"]), 200), shortened(r["implied"], 100), *map(r.get, figures)] for r in found]
    note = "The highest lift first. Click a heading to sort." + cut(len(found), found.total, "rules")
    yield card("Rules", cards.table(columns, rows), note=note, wide=True)


def itemsets(subject: Subject) -> Iterator[Card]:
    for title, things, where in (("Commonest items", "items", "size = 1"), ("Commonest together", "sets", "size > 1")):
        if found := _itemsets(subject, where, cards.BARS):
            labels = [", ".join(names) for names in found.column("names")]
            hover = [f"{label}\n{count:,} baskets" for label, count in zip(labels, found.column("count"), strict=True)]
            drawn = cards.bars(labels, found.numbers("support"), axis("Share of baskets", tickformat="~%"), hover=hover)
            yield card(title, drawn, note=f"The most frequent {things}." + cut(len(found), found.total, things))


def _itemsets(subject: Subject, where: str, limit: int) -> Found:
    columns = "items::VARCHAR[] AS names, count, support"
    return subject.rows("itemsets", columns=columns, where=where, order="count DESC", limit=limit)
