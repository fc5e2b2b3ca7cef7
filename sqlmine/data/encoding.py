"""A model's features, and where each of them lands in `Inputs`."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Literal

import numpy as np

from sqlmine.data.inputs import Shape
from sqlmine.data.vocabulary import Vocabulary

# Timestamps are seconds since 1970 and durations are seconds.
FeatureKind = Literal["number", "boolean", "timestamp", "duration", "list", "category"]

MAX_SEQUENCE = 20_000  # numbers in one list


@dataclass(frozen=True, eq=False)
class Feature:
    name: str
    type: str  # the column's SQL type in training
    kind: FeatureKind
    width: int = 1  # how many numbers it gives: a list's length, and 0 for a category
    vocabulary: Vocabulary | None = None
    # Training met text among its numbers, so such text means unknown and is no error. Of a list: any length will do.
    tolerant: bool = False

    @property
    def is_sequence(self) -> bool:
        """A model's sequences are its last features, and all as wide as the longest list in training."""
        return self.kind == "list" and self.tolerant


class Encoding:
    def __init__(self, features: list[Feature], tells_unseen: bool = False) -> None:
        self.features = features
        self.tells_unseen = tells_unseen  # a category that training never saw reads as UNSEEN, and not as UNKNOWN
        self.vocabularies = [feature.vocabulary for feature in features if feature.vocabulary is not None]
        numbers = list(accumulate((feature.width for feature in features), initial=0))
        categories = list(accumulate((feature.kind == "category" for feature in features), initial=0))
        self.numbers = numbers[-1]
        # Each feature's first row in Inputs.numbers, or its row in Inputs.codes.
        self.slots = [(categories if f.kind == "category" else numbers)[i] for i, f in enumerate(features)]

    def shape(self, outputs: int) -> Shape:
        return Shape(self.numbers, tuple(len(vocabulary) for vocabulary in self.vocabularies), outputs)

    @cached_property
    def owners(self) -> list[Feature]:
        """The feature of each row of `Inputs.numbers`."""
        return [feature for feature in self.features for _ in range(feature.width)]

    def inputs_of(self, kept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From a mask of the features, those of `Inputs.numbers` and of `Inputs.codes`."""
        widths = np.array([feature.width for feature in self.features])
        return np.repeat(kept, widths), kept[widths == 0]

    def stretched(self, width: int) -> Encoding:
        """For a batch with longer sequences than training met."""
        features = [replace(f, width=max(f.width, width)) if f.is_sequence else f for f in self.features]
        return Encoding(features, self.tells_unseen)

    def origins(self, numbers: int) -> np.ndarray:
        """For each of the `numbers` of a batch that may be stretched, the nearest that this encoding has."""
        repeats = np.ones(self.numbers, np.int64)
        if ends := [slot + f.width - 1 for f, slot in zip(self.features, self.slots, strict=True) if f.is_sequence]:
            repeats[ends] += (numbers - self.numbers) // len(ends)
        return np.repeat(np.arange(self.numbers), repeats)

    @cached_property
    def hash_tables(self) -> tuple[np.ndarray, list[int]]:
        """Every vocabulary's table in one array, so that one kernel call reads a batch, and their bounds in it."""
        tables = [vocabulary.table for vocabulary in self.vocabularies]
        return np.concatenate([np.empty((0, 2), np.int64), *tables]), list(accumulate(map(len, tables), initial=0))
