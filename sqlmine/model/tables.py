"""The tables that every model has, beside those of its form."""

import pyarrow as pa

from sqlmine.forms.stored import Table

FEATURES = Table(
    "features",
    {
        "feature": pa.int32(),
        "name": pa.string(),
        "type": pa.string(),
        "kind": pa.string(),
        "size": pa.int32(),  # how many categories, or how many numbers
        "matching": pa.string(),
        "tolerant": pa.bool_(),
    },
)
CATEGORIES = Table(
    "categories", {"feature": pa.int32(), "code": pa.int32(), "value": pa.string(), "rows": pa.int64()}, keys=2
)
HEADS = Table(
    "heads",
    {
        "task": pa.string(),
        "link": pa.string(),
        "target": pa.string(),
        "type": pa.string(),
        "matching": pa.string(),
        "classes": pa.int32(),
        "positive": pa.int32(),
        "threshold": pa.float64(),
        "mean": pa.float64(),
    },
    keys=0,
)
CLASSES = Table("classes", {"code": pa.int32(), "value": pa.string(), "rows": pa.int64()})
# How each number was spread in training, at evenly spaced ranks. Empty if it was never known.
PROFILES = Table("profiles", {"number": pa.int32(), "quantiles": pa.list_(pa.float64()), "unknown_share": pa.float64()})
# A number that all but follows from others, as a linear function of them. See model/ties.py for the units.
TIES = Table(
    "ties",
    {"number": pa.int32(), "intercept": pa.float64(), "slopes": pa.list_(pa.float64()), "deviation": pa.float64()},
    optional=True,
)

TABLES = (FEATURES, CATEGORIES, PROFILES, TIES, HEADS, CLASSES)
