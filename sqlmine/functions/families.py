"""What differs between families of algorithms: those that read rows, baskets or series."""

from importlib import import_module
from typing import Any, Protocol, cast

from sqlmine.data.blocks import Blocks
from sqlmine.data.columns import Columns
from sqlmine.data.executor import Executor
from sqlmine.functions.jobs import Feed
from sqlmine.functions.session import Statement
from sqlmine.learners import ALGORITHMS
from sqlmine.learners.base import Algorithm
from sqlmine.options import Options
from sqlmine.training.outcome import Outcome

_MODULES = {
    "rows": "sqlmine.functions.row_family",
    "baskets": "sqlmine.functions.baskets.family",
    "series": "sqlmine.functions.series.family",
}


class Training(Protocol):
    @property
    def feed(self) -> Feed: ...

    def fit(self) -> Outcome:
        """Called once the whole source has been fed."""


class Family(Protocol):
    """A module."""

    def training(self, algorithm: Algorithm, source: object, options: Options, executor: Executor) -> Training:
        """Called while planning, with every option present."""

    def settled_options(self, model: Any) -> Options:
        """What training decided by itself and `retrain` must keep."""

    def shared_options(
        self,
        algorithm: Algorithm,
        options: Options,
        columns: Columns,
        blocks: Blocks,
        executor: Executor,
        notes: list[str],
    ) -> Options:
        """With `per`, what is decided from all the rows and not by each group. Unless the algorithm declares `per`."""

    def cases(self, statement: Statement, model: object, source: object, node: int, options: Options) -> str:
        """The SQL of model_cases."""

    def evaluate(self, statement: Statement, model: object, source: object, label: object) -> str:
        """The SQL of evaluate."""


def family_of(algorithm: Algorithm | str) -> Family:
    entry = ALGORITHMS[algorithm] if isinstance(algorithm, str) else algorithm
    return cast(Family, import_module(_MODULES[entry.family]))
