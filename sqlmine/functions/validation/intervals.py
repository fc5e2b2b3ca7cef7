"""predict_interval."""

from functools import partial

import numpy as np
import pyarrow as pa

from sqlmine.assess.assessment import Assessment
from sqlmine.assess.margins import Margins
from sqlmine.assess.tables import ASSESSED_ROWS, MARGINS
from sqlmine.catalog.schema import DESCRIPTION
from sqlmine.errors import SqlmineError, shown
from sqlmine.forms.stored import lists_of
from sqlmine.functions.matching import Batch
from sqlmine.functions.outputs import Output
from sqlmine.functions.session import Statement
from sqlmine.functions.subjects import Subject, subjects
from sqlmine.functions.validation import LEVEL
from sqlmine.model.model import Model


def intervals(statement: Statement, model: object) -> list[Output]:
    """For each member: the output of a row's lower and upper bound."""
    version, members = statement.version(model), subjects(statement, model, Model)
    if (task := members[0].model.task) != "regression":
        advice = " Use predict_histogram." * bool(len(members[0].model.head.classes))
        raise SqlmineError(f"predict_interval needs a regression, and the model {shown(model)} is a {task}.{advice}")
    margins = statement.remembered((version, "margins"), lambda: list(map(_margins_of, members)))
    if not any(len(own.levels) for own in margins):
        raise SqlmineError(
            f"predict_interval needs the errors of a holdout, and the model {shown(version)} has none. "
            "Train it again with holdout := 0.2."
        )
    return [partial(_bounds, member.model, own) for member, own in zip(members, margins, strict=True)]


def _margins_of(subject: Subject[Model]) -> Margins:
    """Empty without a holdout: the errors of training rows are too small to vouch for others."""
    with subject.stored() as read:
        margins = Margins.from_tables(read([MARGINS]))
        if len(margins.levels) or not DESCRIPTION.read(read([DESCRIPTION])).only("holdout_rows"):
            return margins
        return Margins.of(Assessment.from_tables(read([ASSESSED_ROWS]), subject.model.head))  # stored without margins


def _bounds(model: Model, margins: Margins, batch: Batch, given: pa.Array) -> pa.Array:
    levels = given.to_numpy(zero_copy_only=False)
    for level in (levels.min(), levels.max()):
        LEVEL.check(float(level))
    if not len(margins.levels):
        return pa.nulls(len(levels), pa.list_(pa.float64()))
    predictions, margin = model.predictions(batch.inputs), margins.at(levels)
    return lists_of(np.column_stack([predictions - margin, predictions + margin]))
