"""train_auto."""

import time
from dataclasses import replace
from functools import partial
from typing import Any

from sqlmine.data.executor import Executor
from sqlmine.errors import SqlmineError
from sqlmine.functions.grouping import combined
from sqlmine.functions.recipes import Recipe
from sqlmine.functions.session import Statement
from sqlmine.functions.training import training_of, training_sql
from sqlmine.functions.validation import AUTO, SEARCHING
from sqlmine.functions.validation.materials import for_each_group
from sqlmine.learners import ALGORITHMS
from sqlmine.learners.base import Algorithm
from sqlmine.options import Options, checked, with_defaults
from sqlmine.training.auto import Search
from sqlmine.training.options import options_of
from sqlmine.training.outcome import Outcome
from sqlmine.training.trials import Material


def train_auto(statement: Statement, name: object, source: object, **given: Any) -> str:
    """Planner."""
    search, recipe = with_defaults(SEARCHING, checked(SEARCHING, given)), Recipe(AUTO, checked(options_of(AUTO), given))
    if search["algorithms"] == []:
        raise SqlmineError("algorithms cannot be empty. List some, or leave it out.")
    database, name = statement.catalog.destination(name, statement.database)
    return training_sql(statement, recipe, database, name, source, partial(_AutoTraining, search))


class _AutoTraining:
    """With `per`, one candidate is chosen for all the groups, since a model's members share their algorithm."""

    def __init__(self, search: Options, auto: Algorithm, source: object, options: Options, executor: Executor) -> None:
        self._search, self._deadline, self._executor = search, time.monotonic() + search["seconds"], executor
        self._training = training_of(auto, source, options, executor)
        self.feed = self._training.feed

    def fit(self) -> Outcome:
        groups, read, notes = for_each_group(self._training, Material.with_holdout, self._executor)
        materials = [each for each in read if isinstance(each, Material)]
        if groups and not materials:
            return combined(groups, list(map(str, read)), notes)  # raises
        algorithms = [ALGORITHMS[name] for name in dict.fromkeys(self._search["algorithms"] or [])]
        choice, said = Search(materials, algorithms, self._search["metric"], self._deadline).run(self._executor)
        trained = iter(choice.outcomes)
        results = [each if isinstance(each, str) else next(trained) for each in read]
        outcome = combined(groups, results, notes) if groups else results[0]
        assert isinstance(outcome, Outcome)
        return replace(outcome, notes=[*said, *outcome.notes], choice=choice.candidate)
