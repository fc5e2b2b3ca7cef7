"""How a manifold is stored."""

import pyarrow as pa

from sqlmine.forms.reducer_tables import REDUCER_TABLES
from sqlmine.forms.space_tables import SPACE_TABLES
from sqlmine.forms.stored import DOUBLES, Table

METHODS = ("isomap", "lle")
MAX_POINTS, MAX_NEIGHBOURS = 3000, 200

# isomap: a coordinate is its bias plus the sum over all points of weight * (the shortest path to the point) ^ 2.
# lle: it is its bias plus a blend of the neighbours' weights, in the shares in which they best rebuild the row.
SETTINGS = Table(
    "manifold_settings",
    {"method": pa.string(), "neighbours": pa.int32(), "points": pa.int32(), "biases": DOUBLES},
    keys=0,
)
# A point has a coordinate on every axis of the space, and a weight for each component. Paths follow the links, either
# way, to other points.
POINTS = Table(
    "manifold_points",
    {
        "point": pa.int32(),
        "coordinates": DOUBLES,
        "weights": DOUBLES,
        "links": pa.list_(pa.int32()),
        "lengths": DOUBLES,
    },
)

TABLES = (*SPACE_TABLES, *REDUCER_TABLES, SETTINGS, POINTS)
