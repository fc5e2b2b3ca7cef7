"""Reads a source as training would, to train on it many times."""

from collections.abc import Callable
from functools import partial
from typing import cast

from sqlmine.data.executor import Executor
from sqlmine.functions.families import Training
from sqlmine.functions.grouping import GroupedTraining
from sqlmine.functions.row_family import RowTraining
from sqlmine.model.groups import Groups
from sqlmine.training.trials import Material


def for_each_group[Result](
    training: Training, work: Callable[[Material, Executor], Result], executor: Executor
) -> tuple[Groups | None, list[Result | str], list[str]]:
    """As `GroupedTraining.each`. Without groups there is one result, and a fault is raised."""
    prepared = partial(_prepared, work)
    if isinstance(training, GroupedTraining):
        return training.each(prepared)
    return None, [prepared(training, executor)], []


def _prepared[Result](work: Callable[[Material, Executor], Result], training: Training, executor: Executor) -> Result:
    return work(Material.of(*cast(RowTraining, training).lesson(), executor), executor)
