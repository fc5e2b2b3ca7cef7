"""How a self-organising map is stored."""

import pyarrow as pa

from sqlmine.forms.space_tables import SEGMENT_TABLES
from sqlmine.forms.stored import Table

# The units are the clusters, a row of the grid after another.
MAPS = Table("som_maps", {"height": pa.int32(), "width": pa.int32()}, keys=0)

TABLES = (*SEGMENT_TABLES, MAPS)
