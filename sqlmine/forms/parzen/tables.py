"""How a Parzen window is stored."""

import pyarrow as pa

from sqlmine.forms.space_tables import POINTS, SPACE_TABLES
from sqlmine.forms.stored import Table

SETTINGS = Table("parzen_settings", {"bandwidth": pa.float64()}, keys=0)
WEIGHTS = Table("parzen_weights", {"point": pa.int32(), "weight": pa.float64()})

TABLES = (*SPACE_TABLES, POINTS, SETTINGS, WEIGHTS)
