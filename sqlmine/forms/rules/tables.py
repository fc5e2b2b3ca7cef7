"""How itemsets and rules are stored."""

import pyarrow as pa

from sqlmine.forms.stored import Table

MAX_ITEMSETS = 50_000_000  # their rules can then be numbered in 32 bits
MAX_SIZE = MAX_ITEMSETS.bit_length()  # an itemset of n items has 2^n - 1 frequent subsets
NO_PREFIX = -1

# An itemset is its prefix, which is an earlier itemset, and one higher item. Rows rise by prefix, then by item.
# So smaller itemsets come first, and itemset i is item i alone.
ITEMSETS = Table("itemsets", {"itemset": pa.int32(), "prefix": pa.int32(), "item": pa.int32(), "count": pa.int64()})
# A row for each itemset that is an antecedent: the items that it implies, and the baskets behind each of those rules.
RULES = Table("rules", {"antecedent": pa.int32(), "consequents": pa.list_(pa.int32()), "counts": pa.list_(pa.int32())})

TABLES = (ITEMSETS, RULES)
