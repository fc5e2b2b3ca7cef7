"""How a space, and the clusters in it, are stored. Several forms share these tables."""

import pyarrow as pa

from sqlmine.forms.stored import DOUBLES, Table

NOISE = -1  # the number of the cluster of rows that belong to no other

# A number's coordinate is (value - origin) / scale. `mean` is a coordinate.
NUMBERS = Table("space_numbers", {"number": pa.int32()} | dict.fromkeys(["origin", "scale", "mean"], pa.float64()))
# A category has an axis for each of its commonest values, by code, and a last one for all other values.
CATEGORIES = Table("space_categories", {"category": pa.int32(), "heights": DOUBLES, "shares": DOUBLES})
SPACE_TABLES = (NUMBERS, CATEGORIES)

# A detector's output is an outlier score, and not each cluster's membership.
SEGMENTATIONS = Table("segmentations", {"clusters": pa.int32(), "detector": pa.bool_()}, keys=0)
# `numbers` are in the user's units, and `shares` has an item for each axis of each category.
CENTRES = Table("cluster_centres", {"cluster": pa.int32(), "numbers": DOUBLES, "shares": DOUBLES})
# The columns are those of `segments.Census`.
CENSUSES = Table(
    "cluster_censuses",
    {"cluster": pa.int32(), "size": pa.int64()}
    | dict.fromkeys(["median_distance", "sse", "total_sse"], pa.float64())
    | dict.fromkeys(["known", "means", "deviations", "shares"], DOUBLES),
)
SEGMENT_TABLES = (*SPACE_TABLES, SEGMENTATIONS, CENTRES, CENSUSES)

# Training rows that a model keeps: each number's coordinate, then each category's axis among all levels, or -1.
POINTS = Table("space_points", {"point": pa.int32(), "coordinates": DOUBLES})
