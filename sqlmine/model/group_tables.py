"""How the groups of a model trained with `per` are stored."""

import pyarrow as pa

from sqlmine.forms.stored import Table

GROUP_COLUMNS = Table(
    "group_columns", {"position": pa.int32(), "name": pa.string(), "type": pa.string(), "matching": pa.string()}
)
GROUPS = Table("groups", {"group": pa.int32(), "values": pa.list_(pa.string())})

GROUP_TABLES = (GROUP_COLUMNS, GROUPS)
