"""Which features make up an image or a sequence, and whether they fit its shape."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

from sqlmine.data.encoding import Feature
from sqlmine.errors import SqlmineError, listed, shown

ANY_STEPS = -1

_MAKE_A_LIST = "Make one with list(... ORDER BY ...), with flatten() from nested lists, or with ::DOUBLE[] from text"


class Layout(NamedTuple):
    """Lists are the parts of the whole, a channel or more each. Without lists, the columns of numbers are its cells."""

    whole: Literal["image", "sequence"]
    shape: list[int] | None  # as the user gave it

    @property
    def size(self) -> int:
        """How many numbers the shape holds, or 0 if it does not say."""
        return max(0, math.prod(self.shape)) if self.shape else 0

    def parts(self, features: Sequence[Feature]) -> list[Feature]:
        if lists := [feature for feature in features if feature.kind == "list"]:
            return lists
        if not self.shape:
            example = "[28, 28]" if self.whole == "image" else "[steps]"
            raise SqlmineError(
                f"no feature is a list of numbers, to be read as the {self.whole}. "
                f"{_MAKE_A_LIST}, or give shape := {example} to read the columns of numbers."
            )
        return [feature for feature in features if feature.kind in ("number", "boolean")]

    def sides(self, parts: Sequence[Feature]) -> tuple[int, ...]:
        """An image's height, width and channels, or a sequence's most steps and the values in each."""
        lists = [part for part in parts if part.kind == "list"]
        found, sources = sum(part.width for part in parts), max(1, len(lists))
        if other := next((each for each in lists if each.width != lists[0].width), None):
            raise SqlmineError(
                f"{shown(lists[0].name)} holds lists of {lists[0].width:,} numbers, and {shown(other.name)} of "
                f"{other.width:,}. The channels of one {self.whole} must be alike, so exclude one of them."
            )
        sides = self._image(found // sources, sources) if self.whole == "image" else self._sequence(found, sources)
        shorter = any(each.is_sequence for each in lists) and found < math.prod(sides) and found % sides[-1] == 0
        if not found or sides[-1] % sources or (found != math.prod(sides) and not shorter):
            raise SqlmineError(self._misfit(sides, parts, lists))
        return sides

    def _image(self, length: int, lists: int) -> tuple[int, ...]:
        side = math.isqrt(length)
        shape = self.shape or ([side, side] if side * side == length else [length])
        return tuple({1: [1, *shape, lists], 2: [*shape, lists], 3: shape}[len(shape)])

    def _sequence(self, found: int, lists: int) -> tuple[int, ...]:
        steps, values, *_ = [*(self.shape or [ANY_STEPS]), lists]
        return -(-found // values) if steps == ANY_STEPS else steps, values

    def _misfit(self, sides: tuple[int, ...], parts: Sequence[Feature], lists: list[Feature]) -> str:
        names = listed((part.name for part in parts), 3)
        if lists:
            most = "up to " * lists[0].is_sequence
            has = f"the lists in {names} hold {most}{lists[0].width:,}{' each' * (len(lists) > 1)}. Correct the shape."
        elif len(parts) > 1:
            has = f"the source has {len(parts):,} columns of numbers: {names}. "
            has += "Correct the shape, or choose the columns with features or exclude."
        else:
            has = f"the source has {f'1, in {names},' if parts else '0'} and no list of numbers. {_MAKE_A_LIST}."
        if self.shape and ANY_STEPS in self.shape:
            return f"shape := {self.shape} takes {sides[-1]:,} numbers for each step, and {has}"
        return f"shape := {self.shape} takes {math.prod(sides):,} numbers, and {has}"
