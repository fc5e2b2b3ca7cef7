"""How a reducer's components are described. Every reducer's form has these tables."""

import pyarrow as pa

from sqlmine.forms.stored import DOUBLES, Table

# What a component's score is, and how a caption words it.
MEASURES = {
    "explained_variance": "{:.1%} of the variance",
    "explained_separation": "{:.1%} of the variance between classes",
    "correlation": "correlation {:.3f}",
}

REDUCERS = Table(
    "reducers", {"measure": pa.string(), "rows": pa.int64(), "components": pa.int32(), "variables": pa.int32()}, keys=0
)
COMPONENTS = Table("reducer_components", {"component": pa.int32(), "variance": pa.float64(), "score": pa.float64()})
# A variable is a number or one value of a category, with a loading for each component. `input` counts the model's
# numbers and then its categories; it is -1 for a column that only guided the fit.
LOADINGS = Table(
    "reducer_loadings", {"variable": pa.int32(), "name": pa.string(), "input": pa.int32(), "loadings": DOUBLES}
)

REDUCER_TABLES = (REDUCERS, COMPONENTS, LOADINGS)
