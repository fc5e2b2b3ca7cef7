"""Runs whole trainings as the items of one job."""

from collections.abc import Callable, Sequence
from itertools import count

from sqlmine.data.executor import Executor, Item, Result
from sqlmine.errors import SqlmineError


def separately(
    work: Callable[[Item, Executor], Result], items: Sequence[Item], executor: Executor, side_by_side: bool, noun: str
) -> list[Result | str]:
    """Each item's result, or why it has none. Side by side each gets one thread, and in turn all of them."""
    finished = count(1)

    def run(item: Item) -> Result | str:
        inner = executor.inner(1 if side_by_side else executor.threads)
        try:
            return work(item, inner)
        except SqlmineError as error:
            return error.args[0]
        finally:
            inner.close()
            done = next(finished)
            executor.report(done / len(items), f"{done:,} of {len(items):,} {noun}")

    return list((executor.map if side_by_side else map)(run, items))
