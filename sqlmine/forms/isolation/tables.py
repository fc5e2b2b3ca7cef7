"""How an isolation forest is stored."""

import pyarrow as pa

from sqlmine.forms.stored import Table
from sqlmine.forms.trees.tables import TABLES as TREE_TABLES

# A number's excess is how many spans it lies below `low` or above `high`. The trees' output is divided by 1 plus the
# row's excesses.
FENCES = Table("isolation_fences", {"number": pa.int32()} | dict.fromkeys(["low", "high", "span"], pa.float64()))

TABLES = (*TREE_TABLES, FENCES)
