"""A space's axes in the user's words."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlmine.data.encoding import Encoding, Feature
from sqlmine.forms.content import Terms
from sqlmine.forms.space import Space


class Axis(NamedTuple):
    feature: Feature
    name: str  # of the feature, or of an item of a list
    input: int  # counting numbers first, and then categories
    code: int = -1  # of a category's value
    value: str = ""

    @property
    def term(self) -> str:
        """As a factor in a formula."""
        return self.name if self.code < 0 else f"({self.name} = {self.value})"


def axes_of(encoding: Encoding, space: Space) -> list[Axis]:
    numbers, levels = [], []
    for feature, slot in zip(encoding.features, encoding.slots, strict=True):
        for item in range(feature.width):
            numbers.append(Axis(feature, feature.name + f"[{item + 1}]" * (feature.kind == "list"), slot + item))
        if feature.vocabulary is not None:
            values = feature.vocabulary.values[: space.starts[slot + 1] - space.starts[slot] - 1].to_pylist()
            levels += [Axis(feature, feature.name, space.numbers + slot, *v) for v in enumerate([*values, "(other)"])]
    return numbers + levels


def output_names(terms: Terms) -> list[str]:
    """What each output is, before the link."""
    if terms.link == "logistic":
        return [f"log-odds({terms.classes[1]})"]
    return [f"score({name})" for name in terms.classes] or [terms.target]


def formula(constant: float, products: Iterable[tuple[float, str]], digits: int = 4) -> str:
    """A sum of weighted terms."""
    rest = (f" {'-' if weight < 0 else '+'} {abs(weight):.{digits}g} * {term}" for weight, term in products if weight)
    return f"{constant:.{digits}g}{''.join(rest)}"
