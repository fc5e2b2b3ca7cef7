"""A projection is stored as a linear model with an output for each component."""

from sqlmine.forms.linear import tables as linear
from sqlmine.forms.reducer_tables import REDUCER_TABLES

TABLES = (*linear.TABLES, *REDUCER_TABLES)
