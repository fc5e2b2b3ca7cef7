"""An eigenmap is stored as a kernel machine with an output for each component."""

from sqlmine.forms.kernel import tables as kernel
from sqlmine.forms.reducer_tables import REDUCER_TABLES

TABLES = (*kernel.TABLES, *REDUCER_TABLES)
