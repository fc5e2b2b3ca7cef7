"""The tables that a model of series has, beside those of its form."""

import pyarrow as pa

from sqlmine.forms.stored import DOUBLES, Table
from sqlmine.model.group_tables import GROUP_TABLES

# Texts are empty where they do not apply.
SERIES_LAYOUTS = Table(
    "series_layouts",
    dict.fromkeys(
        ["time_column", "time_type", "notation", "time_zone", "value_column", "aggregate", "fill"], pa.string()
    )
    | {"regressors": pa.list_(pa.string()), "logged": pa.bool_()},
    keys=0,
)
# `series` is the group's number. Its clock is described by data.series.clocks.Clocks.
SERIES = Table(
    "series",
    {"series": pa.int32(), "status": pa.string(), "unit": pa.string(), "step": pa.int64(), "start": pa.int64()}
    | {"day": pa.int32(), "local": pa.bool_(), "period": pa.int32(), "holdout": pa.int32()}
    | dict.fromkeys(["log_likelihood", "aic", "bic"], pa.float64())
    | {"observations": DOUBLES, "regressors": DOUBLES},  # step by step; NULL is missing
)

TABLES = (*GROUP_TABLES, SERIES_LAYOUTS, SERIES)
