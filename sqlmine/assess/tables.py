"""What is kept of the rows that a model was judged on: their target and their scores, never their features."""

import pyarrow as pa

from sqlmine.forms.stored import Table

MAX_ASSESSED_TRAINING_ROWS = 50_000

EVALUATION = pa.schema(
    {"metric": pa.string(), "value": pa.float64(), "baseline": pa.float64(), "data": pa.string(), "rows": pa.int64()}
)
# Without a target, only a holdout is kept: `actual` is NULL, and the one score is the cluster or the outlier score.
ASSESSED_ROWS = Table(
    "assessed_rows", {"source_row": pa.int64(), "actual": pa.float64(), "scores": pa.list_(pa.float64())}
)
# Only of a model with a target and a `weight`.
ASSESSED_WEIGHTS = Table("assessed_weights", {"source_row": pa.int64(), "weight": pa.float64()}, optional=True)
# The extremes of each number in training. One that was never known has no row.
RANGES = Table("ranges", {"number": pa.int32(), "lowest": pa.float64(), "highest": pa.float64()}, optional=True)
# From a regression's holdout: a prediction misses by no more than `margin` with at least the probability `level`.
MARGINS = Table("margins", {"level": pa.float64(), "margin": pa.float64()}, optional=True)
