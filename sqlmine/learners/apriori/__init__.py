"""Frequent itemsets and association rules."""

from sqlmine.forms.rules.tables import MAX_ITEMSETS
from sqlmine.learners.base import Algorithm
from sqlmine.options import COLUMN, PROBABILITY, Option, number, whole

APRIORI = Algorithm(
    name="apriori",
    module="sqlmine.learners.apriori.fit",
    help="Finds the items that often share a basket, and the rules by which some items imply another.",
    tasks=("association",),
    family="baskets",
    options=(
        Option("basket", COLUMN, "The column that says which basket a row is in. Leave it out if each row is one."),
        Option("item", COLUMN, "The column of items, or of lists of items."),
        Option(
            "min_support",
            number("a share of the baskets, above 0 and at most 1", lambda share: 0 < share <= 1),
            "The least share of baskets that must hold an itemset.",
            0.01,
        ),
        Option(
            "min_confidence",
            PROBABILITY,
            "The least share of the baskets with a rule's antecedent that must also hold its consequent.",
            0.5,
        ),
        Option("max_size", whole(1, 2**31 - 1), "The most items in an itemset or a rule. By default no limit."),
        Option("max_itemsets", whole(1, MAX_ITEMSETS), "Finding more itemsets than this is an error.", 5_000_000),
    ),
)

ENTRIES = (APRIORI,)
