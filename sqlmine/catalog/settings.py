"""What DuckDB's settings allow a job."""

import math

from sqlmine.catalog.catalog import Catalog
from sqlmine.data.spill import Allowance

_SHARE = 0.5  # of memory_limit: DuckDB needs its own part to read the source


def allowance(catalog: Catalog) -> Allowance:
    memory, disk = (
        f"try(parse_formatted_bytes(current_setting('{name}')))" for name in ("memory_limit", "max_temp_directory_size")
    )
    with catalog.reading() as transaction:
        [(limit, directory, room)] = transaction.run(f"SELECT {memory}, current_setting('temp_directory'), {disk}")
    return Allowance(_SHARE * (limit or math.inf), directory or "", math.inf if room is None else room)
