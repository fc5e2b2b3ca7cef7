"""How a mixture is stored. Its components' means and shares are the clusters' centres."""

import pyarrow as pa

from sqlmine.forms.space_tables import SEGMENT_TABLES
from sqlmine.forms.stored import DOUBLES, Table

COMPONENTS = Table("mixture_components", {"cluster": pa.int32(), "weight": pa.float64()})
# Of the numbers' coordinates in the space.
COVARIANCES = Table(
    "mixture_covariances", {"cluster": pa.int32(), "number": pa.int32(), "covariances": DOUBLES}, keys=2
)

TABLES = (*SEGMENT_TABLES, COMPONENTS, COVARIANCES)
