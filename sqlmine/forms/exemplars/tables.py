"""How clusters of kept points are stored."""

import pyarrow as pa

from sqlmine.forms.space_tables import SEGMENT_TABLES
from sqlmine.forms.stored import DOUBLES, Table

# A row that is farther than `reach` from every point is noise. With a reach of 0, no row is.
SETTINGS = Table("exemplar_settings", {"points": pa.int32(), "reach": pa.float64()}, keys=0)
# A point has a coordinate on every axis of the space.
POINTS = Table("exemplar_points", {"point": pa.int32(), "cluster": pa.int32(), "coordinates": DOUBLES})

TABLES = (*SEGMENT_TABLES, SETTINGS, POINTS)
