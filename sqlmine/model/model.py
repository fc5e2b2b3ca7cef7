"""A model, and its way into and out of tables."""

from dataclasses import dataclass
from typing import Self, get_args

import numpy as np
import pyarrow as pa

from sqlmine.data.encoding import Encoding, Feature, FeatureKind
from sqlmine.data.inputs import Inputs
from sqlmine.data.text import Matching
from sqlmine.data.vocabulary import Vocabulary
from sqlmine.errors import DamagedError, shown
from sqlmine.forms import form_class
from sqlmine.forms.base import Form, Link
from sqlmine.forms.reducer import Reducer
from sqlmine.forms.segments import Segments
from sqlmine.forms.stored import StoredRows, Tables
from sqlmine.model import explain
from sqlmine.model.base import StoredModel
from sqlmine.model.head import CLASS_LINKS, NO_CLASS, Head, plain_type
from sqlmine.model.profile import Profile
from sqlmine.model.tables import CATEGORIES, CLASSES, FEATURES, HEADS


@dataclass(frozen=True)
class Model(StoredModel):
    encoding: Encoding
    profile: Profile
    form: Form
    head: Head

    @property
    def form_name(self) -> str:
        return self.form.name

    @property
    def task(self) -> str:
        return self.head.task

    @property
    def typed_values(self) -> list[tuple[str, pa.Array]]:
        return [(self.head.type, self.head.classes.values[: None if self.head.has_target else 0])]

    @property
    def segments(self) -> Segments | None:
        """The form, if the model's task is clustering."""
        return self.form if self.task == "clustering" and isinstance(self.form, Segments) else None

    def predictions(self, inputs: Inputs) -> np.ndarray:
        """Each row's class code, number or cluster, or 1 for an outlier."""
        return self.segments.nodes(inputs) if self.segments else self.head.predictions(self.scores(inputs))

    def scores(self, inputs: Inputs) -> np.ndarray:
        return self.head.scores(self.form.score(inputs))

    def content(self) -> pa.Table:
        return explain.content(self)

    def to_tables(self) -> Tables:
        return (
            _encoding_tables(self.encoding) | self.profile.to_tables() | _head_tables(self.head) | self.form.to_tables()
        )

    @classmethod
    def from_tables(cls, tables: Tables, form: str) -> Self:
        encoding, head = _read_encoding(tables), _read_head(tables)
        encoding.tells_unseen = head.task == "outliers"
        profile = Profile.from_tables(tables, encoding.numbers)
        if not issubclass(kind := form_class(form), Form):
            raise DamagedError(f"a model of rows cannot have the form {shown(form)}")
        model = cls(encoding, profile, kind.from_tables(tables, encoding.shape(head.outputs)), head)
        if not _head_fits(head, model.form):
            raise DamagedError(f"the form {shown(form)} does not give what {HEADS.name} and {CLASSES.name} describe")
        sequences = [
            (slot, f.width) for f, slot in zip(encoding.features, encoding.slots, strict=True) if f.is_sequence
        ]
        FEATURES.read(tables).require(not sequences or sequences == model.form.sequences(encoding.numbers), "tolerant")
        return model


def _head_fits(head: Head, form: Form) -> bool:
    if not isinstance(form, Segments):
        return head.task != "clustering" and (head.task == "reduction") == isinstance(form, Reducer)
    if form.detector:
        return head.task == "outliers"
    return head.task == "clustering" and head.classes.values.to_pylist() == list(map(str, form.numbers))


def _vocabulary_columns(vocabulary: Vocabulary) -> dict[str, pa.Array | np.ndarray]:
    return {"code": np.arange(len(vocabulary)), "value": vocabulary.values, "rows": vocabulary.counts}


def _read_vocabulary(rows: StoredRows, size: int, matching: Matching) -> Vocabulary:
    vocabulary = Vocabulary(rows.counted("code", size).array("value"), rows.numbers("rows"), matching)
    rows.require(vocabulary.counts >= 0, "rows")
    rows.require(np.array_equal(vocabulary.encode(vocabulary.values), np.arange(size)), "value")
    return vocabulary


def _encoding_tables(encoding: Encoding) -> Tables:
    features = encoding.features
    categories = [
        CATEGORIES.of(feature=np.full(len(f.vocabulary), i), **_vocabulary_columns(f.vocabulary))[CATEGORIES.name]
        for i, f in enumerate(features)
        if f.vocabulary is not None
    ]
    return {CATEGORIES.name: pa.concat_tables([CATEGORIES.schema.empty_table(), *categories])} | FEATURES.of(
        feature=np.arange(len(features)),
        name=[f.name for f in features],
        type=[f.type for f in features],
        kind=[f.kind for f in features],
        size=[f.width if f.vocabulary is None else len(f.vocabulary) for f in features],
        matching=["exact" if f.vocabulary is None else f.vocabulary.matching for f in features],
        tolerant=[f.tolerant for f in features],
    )


def _read_encoding(tables: Tables) -> Encoding:
    stored, categories = FEATURES.read(tables).counted("feature"), CATEGORIES.read(tables)
    names, kinds = stored.names("name"), stored.values("kind", get_args(FeatureKind))
    stored.require(len(names) > 0, "name")
    columns = stored.values("type"), stored.values("size"), stored.values("matching", get_args(Matching))
    features = []
    for i, (sql_type, size, matching, tolerant) in enumerate(zip(*columns, stored.values("tolerant"), strict=True)):
        if kinds[i] == "category":
            vocabulary = _read_vocabulary(categories.where("feature", i), size, matching)
            features.append(Feature(names[i], sql_type, "category", 0, vocabulary))
        else:
            stored.require(size == 1 or (kinds[i] == "list" and size > 0), "size")
            features.append(Feature(names[i], sql_type, kinds[i], size, tolerant=tolerant))
    encoding = Encoding(features)
    categories.require(sum(map(len, encoding.vocabularies)) == len(categories), "feature")
    return encoding


def _head_tables(head: Head) -> Tables:
    fields = {name: getattr(head, name) for name in ("task", "link", "target", "type", "positive", "threshold", "mean")}
    fields |= {"matching": head.classes.matching, "classes": len(head.classes)}
    return HEADS.of(**{name: [value] for name, value in fields.items()}) | CLASSES.of(
        **_vocabulary_columns(head.classes)
    )


def _read_head(tables: Tables) -> Head:
    stored = HEADS.read(tables)
    count = stored.only("classes")
    head = Head(
        stored.only("task", ("classification", "regression", "clustering", "outliers", "reduction")),
        stored.only("link", get_args(Link)),
        stored.names("target")[0],
        stored.only("type"),
        _read_vocabulary(CLASSES.read(tables), count, stored.only("matching", get_args(Matching))),
        stored.only("positive", (0, 1) if count == 2 and stored.only("task") == "classification" else (NO_CLASS,)),
        stored.only("threshold"),
        stored.only("mean"),
    )
    fewest = {"classification": 2, "clustering": 1}.get(head.task, 0)
    stored.require(count >= fewest and head.classes.counts.any() if fewest else count == 0, "classes")
    stored.require(count == 2 if head.link == "logistic" else (count > 0) == (head.link in CLASS_LINKS), "link")
    stored.require(head.task == "classification" or head.type == plain_type(head.task), "type")
    stored.require(head.task == "outliers" or 0 <= head.threshold <= 1, "threshold")
    return head
