"""What the tree learners refuse, and the settings that they share."""

import math

from sqlmine.data.dataset import Dataset
from sqlmine.errors import SqlmineError, listed
from sqlmine.forms.trees.ruler import BINS
from sqlmine.learners.trees.bins import MAX_LEVELS, Bins, make_bins
from sqlmine.options import Options

MAX_ROWS = 250_000_000
MAX_ROW_CLASSES = 500_000_000  # scores, one for each row and class
MAX_TARGET, MIN_TARGET_RANGE = 1e150, 1e-100  # so that squares stay within a DOUBLE
MAX_FINE_CELLS = 2_000_000_000  # rows times the further columns that `bins` asks for
ENSEMBLE_EXACT_ROWS = 2000

_MODEL_NUMBERS, _NODE_NUMBERS = 200_000_000, 9
_EXACT_CELLS = 500_000


def most_nodes(width: int) -> int:
    return _MODEL_NUMBERS // (_NODE_NUMBERS + width)


def leaf_that_fits(rows: int, trees: int, width: int) -> int:
    """The least min_leaf with which no trees can have too many nodes."""
    return math.ceil(2 * rows * trees / most_nodes(width))


def too_many_nodes(subject: str, nodes: int, width: int) -> SqlmineError:
    return SqlmineError(
        f"{subject} {nodes:,} nodes, which would exhaust memory: the limit for this target is {most_nodes(width):,}. "
        "Lower max_depth, raise min_leaf, or use fewer trees."
    )


def check_size(nodes: int, grown: int, planned: int, width: int) -> None:
    """Judge the whole model by its first trees, so that the user hears of it early."""
    if (expected := nodes * planned // grown) > most_nodes(width):
        raise too_many_nodes(f"{planned:,} trees would have about", expected, width)


def check_scores(data: Dataset) -> None:
    if len(data) * data.classes > MAX_ROW_CLASSES:
        raise SqlmineError(
            f"{len(data):,} rows of {data.classes} classes would exhaust memory: the limit for their product is "
            f"{MAX_ROW_CLASSES:,}. Group the rare classes, or train on a sample."
        )


def checked_bins(data: Dataset, options: Options, exact_rows: int, notes: list[str]) -> Bins:
    """By default, a table of up to `exact_rows` gets a bin for every value."""
    if len(data) > MAX_ROWS:
        raise SqlmineError(f"the source has {len(data):,} rows, and the limit is {MAX_ROWS:,}. Train on a sample.")
    finest = min(options["bins"] or BINS, len(data.summary.sample_rows))
    if len(data) * data.encoding.numbers * ((finest - 1) // BINS) > MAX_FINE_CELLS:
        raise SqlmineError(
            f"bins := {options['bins']} for {data.encoding.numbers:,} numbers in {len(data):,} rows would exhaust "
            "memory. Lower it, or leave it out."
        )
    if many := [f.name for f in data.encoding.features if f.vocabulary and len(f.vocabulary) > MAX_LEVELS]:
        notes.append(f"Splits tell apart the {MAX_LEVELS:,} commonest values of {listed(many)}. The rest are unknown.")
    exact = len(data) <= exact_rows and len(data) * data.encoding.numbers <= _EXACT_CELLS
    most = options["bins"] or (len(data) if exact else BINS)
    if options["bins"] is None and not exact and data.encoding.numbers:
        notes.append(f"Thresholds are chosen among up to {BINS} bins of each number.")
    return make_bins(data, most)
