"""How a local outlier factor is stored."""

import pyarrow as pa

from sqlmine.forms.space_tables import POINTS, SPACE_TABLES
from sqlmine.forms.stored import Table

SETTINGS = Table("lof_settings", {"k": pa.int32()}, keys=0)
DENSITIES = Table("lof_densities", {"point": pa.int32(), "k_distance": pa.float64(), "density": pa.float64()})

TABLES = (*SPACE_TABLES, POINTS, SETTINGS, DENSITIES)
