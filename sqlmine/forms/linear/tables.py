"""How a linear model is stored."""

import pyarrow as pa

from sqlmine.forms.stored import DOUBLES, Table

# A number enters as `(value - center) / scale`, or as 0 if it is unknown.
NUMBERS = Table("linear_numbers", {"number": pa.int32(), "center": pa.float64(), "scale": pa.float64()})
# The commonest `levels` values of a category have terms of their own; the rest share one.
CATEGORIES = Table("linear_categories", {"category": pa.int32(), "levels": pa.int32()})
# An output is the sum of the terms, each times its weight. They come in the order that `Design` describes.
TERMS = Table(
    "linear_terms",
    {
        "term": pa.int32(),
        "kind": pa.string(),  # constant, number, product, unknown or level
        "numbers": pa.list_(pa.int32()),  # those that it multiplies, or the one that it flags as unknown
        "mean": pa.float64(),  # over the training rows
        "weights": DOUBLES,  # one for each output
        # What `coefficients` shows, in the user's units. A list is empty where there is nothing to show.
        "estimates": DOUBLES,
        "std_errors": DOUBLES,
        "p_values": DOUBLES,
    },
)

TABLES = (NUMBERS, CATEGORIES, TERMS)
