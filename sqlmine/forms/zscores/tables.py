"""How z-scores are stored: a space whose origins are the columns' centres, and the rare pairs of values."""

import pyarrow as pa

from sqlmine.forms.space_tables import SPACE_TABLES
from sqlmine.forms.stored import Table

SETTINGS = Table("zscore_settings", {"pairs": pa.int32()}, keys=0)
# Values are counted over all levels of the space.
PAIRS = Table("zscore_pairs", {"first": pa.int32(), "second": pa.int32(), "z": pa.float64()}, keys=2)

TABLES = (*SPACE_TABLES, SETTINGS, PAIRS)
