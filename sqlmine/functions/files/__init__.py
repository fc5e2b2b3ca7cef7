"""Scoring from files into files."""

from sqlmine.functions.declare import table_function
from sqlmine.functions.scalars import MATCHING
from sqlmine.training.options import DISTRIBUTED

FUNCTIONS = (
    table_function(
        "predict_files",
        ("model", "source", "destination"),
        "files.predicting",
        "Scores Parquet files into a new folder of them, or into one new file.",
        *MATCHING,
        DISTRIBUTED,
    ),
)
