"""Models whose outputs are weighted sums."""

from sqlmine.learners.base import Algorithm
from sqlmine.options import FLAG, Option, whole

LINEAR = Algorithm(
    name="linear",
    module="sqlmine.learners.linear.regression",
    help="Fits a linear or polynomial regression.",
    tasks=("regression",),
    options=(
        Option("degree", whole(1, 20), "Adds the powers and products of the numbers, up to this degree.", 1),
        Option("intercept", FLAG, "Whether there is a constant term.", True),
    ),
)

ENTRIES = (LINEAR,)
