"""The user's words for the terms of a design."""

from collections import Counter

from sqlmine.data.encoding import Encoding
from sqlmine.forms.linear.design import Design

INTERCEPT = "(intercept)"


def input_names(encoding: Encoding) -> list[str]:
    """For each row of `Inputs.numbers`, then of `Inputs.codes`."""
    features = encoding.features
    numbers = [f"{f.name}[{i + 1}]" if f.kind == "list" else f.name for f in features for i in range(f.width)]
    return numbers + [f.name for f in features if f.kind == "category"]


def input_kinds(encoding: Encoding) -> list[str]:
    """In the same order."""
    return [*(f.kind for f in encoding.owners), *["category"] * len(encoding.vocabularies)]


def level_names(name: str, values: list[str]) -> list[str]:
    """For a category's unknown value, each of these values, and all others."""
    return [f"{name} is unknown", *(f"{name} = {value}" for value in values), f"{name} is another value"]


def term_names(design: Design, encoding: Encoding) -> list[str]:
    inputs = input_names(encoding)
    names = [
        " * ".join(inputs[number] + f"^{power}" * (power > 1) for number, power in Counter(monomial).items())
        for monomial in design.monomials[1:]
    ]
    names += [f"{inputs[number]} is unknown" for number in design.flags]
    for name, vocabulary, levels in zip(inputs[encoding.numbers :], encoding.vocabularies, design.levels, strict=True):
        names += level_names(name, vocabulary.values[:levels].to_pylist())
    return [INTERCEPT, *names]
