"""SQL expressions that share their parts, so that nothing is written or calculated twice."""

import re
from collections import Counter

from sqlmine.export.graph import UntranslatableError

_REFERENCE = re.compile(r"\0(\d+)\0")  # no SQL holds a NUL
_DEEPEST, _MOST_STAGES = 100, 150  # terms and stages inside one another. DuckDB allows 1,000 levels in all.

Stage = dict[str, str]  # names, and their expressions over the names of the stage before


class Terms:
    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}
        self._inputs: set[int] = set()

    def add(self, sql: str) -> str:
        """A reference that can stand in later SQL. The term may be calculated for rows that do not reach it there."""
        return _reference(self._numbers.setdefault(sql, len(self._numbers)))

    def add_input(self, sql: str) -> str:
        """A term that reads the row, which only the first stage sees."""
        reference = self.add(sql)
        self._inputs.add(self._numbers[sql])
        return reference

    def staged(self, results: dict[str, str]) -> list[Stage]:
        """The last stage gives the results. Each of the others hands on all that later ones need."""
        *named, last = self._layers(list(results.values()))
        if len(named) > _MOST_STAGES:
            raise UntranslatableError("its calculation has too many steps in a row. Train a smaller one.")
        stages = [dict(zip(results, last.values(), strict=True))]
        for layer in reversed(named):
            needed = sorted({term for sql in stages[-1].values() for term in _parts(sql)})
            stages.append({f"sqlmine_{term}": layer.get(term, _reference(term)) for term in needed})
        return [{name: _REFERENCE.sub(r"sqlmine_\1", sql) for name, sql in each.items()} for each in reversed(stages)]

    def _layers(self, results: list[str]) -> list[dict[int, str]]:
        """The terms that need a name, each as early as it can be, and then the results. Others are written in place."""
        texts, count = [*self._numbers, *results], len(self._numbers)
        parts, uses = list(map(_parts, texts)), Counter(range(count, len(texts)))
        for term in reversed(range(len(texts))):
            uses.update(parts[term] if uses[term] else ())

        layers: list[dict[int, str]] = []
        ready, depths = [0] * len(texts), [0] * len(texts)  # after how many layers each term can be used
        for term in sorted(uses):
            texts[term] = _REFERENCE.sub(lambda found: texts[int(found[1])], texts[term])
            ready[term] = max((ready[part] for part in parts[term]), default=0)
            depths[term] = 1 + max((depths[part] for part in parts[term]), default=0)
            if term < count and (uses[term] > 1 or depths[term] > _DEEPEST or term in self._inputs):
                if ready[term] == len(layers):
                    layers.append({})
                layers[ready[term]][term] = texts[term]
                texts[term], ready[term], depths[term] = _reference(term), ready[term] + 1, 0
        return [*layers, dict(enumerate(texts[count:]))]


def _reference(term: int) -> str:
    return f"\0{term}\0"


def _parts(sql: str) -> list[int]:
    return list(map(int, _REFERENCE.findall(sql)))
