"""Runs whole trainings as the items of one job."""

from collections.abc import Callable, Sequence
from functools import partial

from sqlmine.data.executor import Executor
from sqlmine.errors import ResourceError, SqlmineError


def separately[Item, Result](
    work: Callable[[Item, Executor], Result], items: Sequence[Item], executor: Executor, side_by_side: bool, noun: str
) -> list[Result | str]:
    """Each item's result, or why it has none. On a cluster or side by side each gets one thread, else all."""

    def run(item: Item) -> Result | str:
        with executor.inner(1 if side_by_side else executor.threads) as inner:
            return or_fault(work, item, inner)

    if cluster := executor.cluster:
        indices = [(index,) for index in range(len(items))]
        results = cluster.results(cluster.map(partial(_on_worker, work, items), indices), executor)
    else:
        results = executor.each(run, list(items), ahead=len(items)) if side_by_side else map(run, items)
    finished = []
    for result in results:
        finished.append(result)
        executor.report(len(finished) / len(items), f"{len(finished):,} of {len(items):,} {noun}")
    return finished


def or_fault[Item, Result](work: Callable[[Item, Executor], Result], item: Item, executor: Executor) -> Result | str:
    try:
        return work(item, executor)
    except ResourceError:
        raise
    except SqlmineError as error:
        executor.check()
        return error.args[0]


def _on_worker[Item, Result](
    work: Callable[[Item, Executor], Result], items: Sequence[Item], executor: Executor, index: int
) -> Result | str:
    return or_fault(work, items[index], executor)
