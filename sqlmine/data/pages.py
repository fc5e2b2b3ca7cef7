"""What a learner derives from its rows and walks many times: in memory, on disk past the budget, or on a cluster."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa

from sqlmine.data.executor import Executor
from sqlmine.data.spill import Kept, Spill

# Gives a page's rows by hand, and where each hand starts and the last ends.
type Split[Page, Other] = Callable[[Page], tuple[Other, np.ndarray]]
# Takes a hand's number, and its parts in the pages' order.
type Finish[Other, Result] = Callable[[int, Iterable[Other], Executor], Result]

_HAND_SHARE = 0.25  # of the budget: pages leave it free, for the hands that are being finished
_HAND_BYTES = 1 << 26


class Pages[Page](ABC):
    """A page is a NamedTuple of NumPy arrays, Arrow struct arrays and small values.

    On a cluster, each function goes to the workers: it must depend on nothing but its arguments.
    """

    @abstractmethod
    def reduce[Result](self, work: Callable[[Page], Result], merge: Callable[[Result, Result], Result]) -> Result:
        """Merge the pages' results in order."""

    @abstractmethod
    def map[Other](self, work: Callable[[Page], Other]) -> Pages[Other]:
        """A new page for each."""

    @abstractmethod
    def update(self, work: Callable[[Page], Page]) -> None:
        """`work` returns the page with some arrays replaced by others of their shape. It changes none in place."""

    @abstractmethod
    def deal[Other, Result](
        self, split: Split[Page, Other], finish: Finish[Other, Result], hands: int, side_by_side: bool = True
    ) -> Iterator[Result]:
        """Split each page into a part for each hand, and finish each hand. Side by side, each gets one thread."""


class LocalPages[Page](Pages[Page]):
    def __init__(self, pages: list[Kept[Page]], executor: Executor) -> None:
        self._pages, self._executor = pages, executor

    def reduce[Result](self, work: Callable[[Page], Result], merge: Callable[[Result, Result], Result]) -> Result:
        return reduce(merge, self._each(work))

    def map[Other](self, work: Callable[[Page], Other]) -> LocalPages[Other]:
        return LocalPages(list(self._each(lambda page: kept(work(page), self._executor.spill))), self._executor)

    def update(self, work: Callable[[Page], Page]) -> None:
        def overwrite(page: Any) -> None:
            for old, new in zip(page, work(page), strict=True):  # type: ignore[call-overload]
                if new is not old:
                    old[...] = new

        list(self._each(overwrite))

    def deal[Other, Result](
        self, split: Split[Page, Other], finish: Finish[Other, Result], hands: int, side_by_side: bool = True
    ) -> Iterator[Result]:
        """A part exists only while its hand is finished: pages times hands grows with the square of the rows."""
        executor = self._executor

        def of_page(page: Page) -> tuple[Kept[Other], np.ndarray]:
            rows, bounds = split(page)
            return kept(rows, executor.spill), bounds.astype(np.int32)

        dealt = list(self._each(of_page))

        def of_hand(hand: int) -> Result:
            with executor.inner(1 if side_by_side else executor.threads) as inner:
                return finish(hand, parts_of(dealt, hand), inner)

        return executor.each(of_hand, list(range(hands))) if side_by_side else map(of_hand, range(hands))

    def _each[Result](self, work: Callable[[Page], Result]) -> Iterator[Result]:
        return self._executor.each(lambda page: work(page.open()), self._pages, ahead=self._executor.threads + 1)


def parts_of(dealt: Iterable[tuple[Kept[Any], np.ndarray]], hand: int) -> Iterator[Any]:
    """They are copies, since each view of a spilled page holds a file descriptor."""

    def copied(view: Any) -> Any:
        return view.copy() if isinstance(view, np.ndarray) else pa.concat_arrays([view])

    for rows, bounds in dealt:
        if (start := bounds[hand]) < (end := bounds[hand + 1]):
            page = rows.open()
            yield page._make(copied(member[start:end]) for member in page)


def hand_bytes(executor: Executor) -> int:
    """The memory that finishing one hand should take."""
    return int(min(_HAND_BYTES, _HAND_SHARE * executor.spill.allowance.memory / executor.threads))


def kept(page: Any, spill: Spill) -> Kept[Any]:
    """What is written to the opened page's arrays lasts."""

    def keep(member: Any) -> Kept[Any]:
        if isinstance(member, np.ndarray):
            return spill.keep_array(member, 1 - _HAND_SHARE)
        return spill.keep(member, 1 - _HAND_SHARE) if isinstance(member, pa.StructArray) else Kept.as_it_is(member)

    members, make = list(map(keep, page)), page._make
    return Kept(lambda: make(member.open() for member in members), any(member.spilled for member in members))
