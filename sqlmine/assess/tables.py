"""What is kept of the rows that a model was judged on: their target and their scores, never their features."""

import pyarrow as pa

from sqlmine.forms.stored import Table

ASSESSED_ROWS = Table(
    "assessed_rows", {"source_row": pa.int64(), "actual": pa.float64(), "scores": pa.list_(pa.float64())}
)
