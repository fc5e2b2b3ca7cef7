"""Letter case as sqlmine sees it, for engines that have their own idea of it or none."""

from collections import defaultdict
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc

_WITH_CASE = (*range(0xD800), *range(0xE000, 0x1F000))


@cache
def _capitals() -> dict[str, str]:
    letters = pa.array(map(chr, _WITH_CASE))
    lowered = pc.utf8_lower(letters)
    differ = pc.not_equal(letters, lowered)
    found: defaultdict[str, str] = defaultdict(str)
    for capital, small in zip(letters.filter(differ).to_pylist(), lowered.filter(differ).to_pylist(), strict=True):
        found[small] += capital
    return dict(found)


def capitals(letter: str) -> str:
    """The other characters that become this one in lower case."""
    return _capitals().get(letter, "")
