"""A model's features, and where each of them lands in `Inputs`."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Literal

import numpy as np

from sqlmine.data.inputs import Shape
from sqlmine.data.vocabulary import Vocabulary

# Timestamps are seconds since 1970 and durations are seconds.
FeatureKind = Literal["number", "boolean", "timestamp", "duration", "list", "category"]


@dataclass(frozen=True, eq=False)
class Feature:
    name: str
    type: str  # the column's SQL type in training
    kind: FeatureKind
    width: int = 1  # how many numbers it gives: a list's length, and 0 for a category
    vocabulary: Vocabulary | None = None
    tolerant: bool = False  # training met text among its numbers, so such text means unknown and is no error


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
    def hash_tables(self) -> tuple[np.ndarray, list[int]]:
        """Every vocabulary's table in one array, so that one kernel call reads a batch, and their bounds in it."""
        tables = [vocabulary.table for vocabulary in self.vocabularies]
        return np.concatenate([np.empty((0, 2), np.int64), *tables]), list(accumulate(map(len, tables), initial=0))
