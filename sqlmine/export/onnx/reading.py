"""data/reader.py in ONNX, which cannot trim text or lower it, but can match it with patterns."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from onnx import TensorProto, helper

from sqlmine.data import text
from sqlmine.data.columns import BLANKS
from sqlmine.data.encoding import Feature
from sqlmine.errors import shown
from sqlmine.export.graph import UntranslatableError, Values
from sqlmine.export.letters import capitals
from sqlmine.export.onnx.arithmetic import OnnxArithmetic

OUTPUTS = ("prediction", "confidence", "probability", "probabilities", "score")

_MOST_VALUES = 20_000  # of a category
_BITS = 9  # a pattern lists up to 2 ** (_BITS - 1) values
_PLAIN_NUMBER = re.compile(r"(-?)([0-9]+)(\.[0-9]*[1-9])?")
_TRUTH_WORDS = {"1": text.TRUE_WORDS, "0": text.FALSE_WORDS}


class OnnxGraph(OnnxArithmetic):
    def __init__(self) -> None:
        super().__init__()
        self._features: dict[str, str] = {}  # that each input is for

    def numbers(self, feature: Feature) -> Values:
        if feature.kind == "number" and feature.type.startswith("VARCHAR"):
            numbers = self._parsed(feature, self._input(feature, TensorProto.STRING))
        else:
            numbers = self._input(feature, TensorProto.DOUBLE)
        finite = self.node("Where", self.node("IsInf", numbers), np.array(np.nan), numbers)
        return Values(self, finite, feature.width)

    def position(self, feature: Feature) -> Values:
        """Each pattern finds one bit of the position, so a row meets few of them."""
        vocabulary = feature.vocabulary
        assert vocabulary is not None
        if vocabulary.bands:
            return self.raw_number(feature).if_known(0, len(vocabulary) + 1)
        if len(vocabulary) > _MOST_VALUES:
            raise UntranslatableError(
                f"{shown(feature.name)} has {len(vocabulary):,} values, and the limit is {_MOST_VALUES:,}. "
                "Group the rare ones, or leave it out."
            )
        keys = text.category_keys(vocabulary.values, vocabulary.matching).to_pylist()
        spellings = [_spellings(key, vocabulary.matching) for key in [*keys, ""]]
        texts, patterns, weights = self._input(feature, TensorProto.STRING), [], []
        for first in range(0, len(spellings), 2**_BITS - 1):
            run = spellings[first : first + 2**_BITS - 1]
            for bit in range(len(run).bit_length()):
                patterns.append([pattern for number, pattern in enumerate(run, 1) if number >> bit & 1])
                weights.append(1 << bit)
            if first:
                patterns.append(run)
                weights.append(first)
        found = self.node("Concat", *(self._matches(texts, each) for each in patterns), axis=1)
        return Values(self, self.cast(found), len(weights)) @ np.array(weights)[:, None]

    def raw_number(self, feature: Feature) -> Values:
        return self.numbers(replace(feature, type="DOUBLE", kind="number", width=1))

    def _input(self, feature: Feature, element: int) -> str:
        """As [rows, width]."""
        name = "source_" * (feature.name in OUTPUTS) + feature.name
        if self._features.setdefault(name, feature.name) != feature.name:
            raise UntranslatableError(f"two of its inputs would be called {shown(name)}. Rename one, and train again.")
        shape = ["rows", feature.width] if feature.kind == "list" else ["rows"]
        about = {"timestamp": ", as seconds since 1970", "duration": ", as seconds"}.get(feature.kind, "")
        self.inputs[name] = helper.make_tensor_value_info(name, element, shape, feature.kind + about)
        return name if feature.kind == "list" else self.node("Unsqueeze", name, np.array([1]))

    def _parsed(self, feature: Feature, texts: str) -> str:
        """`text.parse`. The cast fails on the text that stands in for a stray one."""
        others: str | np.ndarray = np.array("NaN", object)
        if not feature.tolerant:
            unknown = self._matches(texts, [f"(?i:{_inner(text.INFINITE)})", *map(_spellings, text.UNKNOWN_WORDS)])
            others = self.node("Where", unknown, others, np.array("stray", object))
        is_number = self._matches(texts, [f"(?i:{_inner(text.NUMBER)})"])
        numbers = self.node("Where", is_number, texts, others)
        cast = self.cast(numbers)
        self.nodes[-1].name = f"{feature.name} must be a number ({cast})"  # what a runtime's error shows
        return cast

    def _matches(self, texts: str, patterns: Iterable[str]) -> str:
        padding = f"[{_escaped(BLANKS)}]*"
        return self.node("RegexFullMatch", texts, pattern=f"{padding}(?:{'|'.join(patterns)}){padding}")


def _spellings(key: str, matching: text.Matching = "text") -> str:
    """A pattern for the trimmed texts that `text.category_keys` turns into a key."""
    if matching == "exact":
        return _escaped(key)
    if matching == "number" and (number := _PLAIN_NUMBER.fullmatch(key)):
        sign, whole, fraction = number.groups()
        digits = rf"\+?{sign}0*{whole}" + (rf"\{fraction}0*" if fraction else r"(?:\.0*)?")
        return "|".join([digits, *map(_spellings, _TRUTH_WORDS.get(key, ()))])
    return "".join(f"[{_escaped(each + capitals(each))}]" if capitals(each) else _escaped(each) for each in key)


def _escaped(characters: str) -> str:
    return "".join(each if each.isascii() and each.isalnum() else rf"\x{{{ord(each):x}}}" for each in characters)


def _inner(pattern: str) -> str:
    return pattern.removeprefix("^").removesuffix("$")
