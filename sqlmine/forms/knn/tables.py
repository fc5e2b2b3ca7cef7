"""How k nearest neighbours are stored."""

import pyarrow as pa

from sqlmine.forms.space_tables import SPACE_TABLES
from sqlmine.forms.stored import DOUBLES, Table

WEIGHTINGS = ("uniform", "distance")
MAX_NEIGHBOURS = 1000

SETTINGS = Table("knn_settings", {"k": pa.int32(), "weighting": pa.string(), "points": pa.int32()}, keys=0)
# A point has a coordinate on every axis of the space. Its target is a class's code or a number.
POINTS = Table(
    "knn_points", {"point": pa.int32(), "coordinates": DOUBLES, "target": pa.float64(), "weight": pa.float64()}
)

TABLES = (*SPACE_TABLES, SETTINGS, POINTS)
