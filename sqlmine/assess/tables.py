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
