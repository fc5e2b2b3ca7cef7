"""How a fuzzy system is stored."""

import pyarrow as pa

from sqlmine.forms.space_tables import SPACE_TABLES
from sqlmine.forms.stored import DOUBLES, Table

SET_NAMES = {
    2: ("low", "high"),
    3: ("low", "medium", "high"),
    4: ("very low", "low", "high", "very high"),
    5: ("very low", "low", "medium", "high", "very high"),
}
MAX_RULES = 64

# A coordinate x on the axis belongs to each of its sets by exp(-((x - centre) / width) ^ 2 / 2). Centres rise.
PREMISES = Table(
    "fuzzy_premises", {"premise": pa.int32(), "axis": pa.int32(), "width": pa.float64(), "centres": DOUBLES}
)
# There is a rule for each way to take one set of every premise, the last premise's changing fastest. It fires by the
# product of their memberships. `rows` counts the training rows in which it fires most.
RULES = Table("fuzzy_rules", {"rule": pa.int32(), "rows": pa.int64()})
# An output is the mean over the rules, weighted by their firing, of constant + slopes . coordinates.
CONSEQUENTS = Table(
    "fuzzy_consequents",
    {"rule": pa.int32(), "output": pa.int32(), "constant": pa.float64(), "slopes": DOUBLES},
    keys=2,
)

TABLES = (*SPACE_TABLES, PREMISES, RULES, CONSEQUENTS)
