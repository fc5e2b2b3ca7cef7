"""The head turns a form's outputs into predictions of the user's target."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from sqlmine.data import notation, text
from sqlmine.data.arrow import UNSEEN, spelled
from sqlmine.data.meanings import codes_across_types
from sqlmine.data.reader import read_numbers
from sqlmine.data.vocabulary import Vocabulary
from sqlmine.errors import SqlmineError, listed, shown
from sqlmine.forms.base import Link
from sqlmine.learners.base import Task
from sqlmine.model import links

NO_CLASS = -1
CLASS_LINKS = ("softmax", "probability")  # those with an output for each class
_RESULTS = {
    "clustering": ("cluster", "INTEGER"),
    "outliers": ("outlier", "BOOLEAN"),
    "reduction": ("component", "DOUBLE"),
}


@dataclass(frozen=True)
class Head:
    task: Task
    link: Link
    target: str
    type: str  # the SQL type of a prediction
    classes: Vocabulary  # or the numbers of clusters; empty for regression and outliers
    positive: int = NO_CLASS  # with two classes, the one of interest
    threshold: float = 0.5  # the positive class's lowest probability, or the highest score that makes no outlier
    mean: float = 0.0  # of a numeric target in training

    @classmethod
    def without_target(cls, task: Task) -> Head:
        return cls(task, "identity", *_RESULTS[task], _numbered(*np.zeros((2, 0), np.int64)))

    def with_clusters(self, numbers: np.ndarray, sizes: np.ndarray) -> Head:
        return replace(self, classes=_numbered(numbers, sizes))

    @property
    def has_target(self) -> bool:
        return self.task in ("classification", "regression")

    @property
    def outputs(self) -> int:
        """How many outputs the form must give."""
        return len(self.classes) if self.link in CLASS_LINKS else 1

    def scores(self, outputs: np.ndarray) -> np.ndarray:
        """[classes, rows] probabilities, or [1, rows] numbers."""
        if self.link in ("identity", "probability"):
            return outputs
        if self.link == "exponential":
            links.exponentiate(outputs)
            return outputs
        scores = np.empty((len(self.classes), outputs.shape[1]))
        (links.logistic if self.link == "logistic" else links.softmax)(outputs, scores)
        return scores

    def predictions(self, scores: np.ndarray) -> np.ndarray:
        """Each row's class code or number, or 1 for an outlier, as float64."""
        if self.task == "outliers":
            return (scores[0] > self.threshold).astype(np.float64)
        if not len(self.classes):
            return scores[0]
        codes = np.empty(scores.shape[1])
        links.choose(np.ascontiguousarray(scores), self.positive, self.threshold, codes)
        return codes

    def no_skill_scores(self) -> np.ndarray:
        """The scores of a model that knows the target and none of the features."""
        return self.classes.counts / self.classes.counts.sum() if len(self.classes) else np.array([self.mean])

    def codes(self, values: pa.Array) -> np.ndarray:
        """Negative for NULL, and for a value that is no class."""
        return codes_across_types(self.target, self.type, self.classes, values)

    def class_codes(self, values: pa.Array, advice: str = "") -> np.ndarray:
        """Negative for NULL. A value that is no class is an error."""
        codes = self.codes(values)
        if len(codes) and codes[codes.argmin()] == UNSEEN:
            if self.classes.matching == "number":
                notation.refuse_local(self.target, spelled(values)[0], "number")
            raise SqlmineError(
                f"{shown(values[np.argmin(codes)].as_py())} is not a class of {shown(self.target)}. "
                f"The classes are {listed(self.classes.values.to_pylist())}.{advice}"
            )
        return codes

    def actual(self, values: pa.Array) -> np.ndarray:
        """Values of the target as float64 class codes or numbers; NaN where unknown."""
        if self.task == "regression":
            return read_numbers(values, self.target)
        codes = self.codes(values)
        if (unseen := codes == UNSEEN).any():
            others = text.lowered(values.filter(unseen).cast(pa.string()))
            advice = " Leave the rows of other classes out of the source, or retrain on rows that have them."
            self.class_codes(values.filter(unseen).filter(~text.means_unknown(others)), advice)
        return np.where(codes < 0, np.nan, codes)


def plain_type(task: Task) -> str:
    """Of a prediction that is no class."""
    return _RESULTS[task][1] if task in _RESULTS else "DOUBLE"


def _numbered(numbers: np.ndarray, sizes: np.ndarray) -> Vocabulary:
    return Vocabulary(pa.array(numbers).cast(pa.string()), sizes, "number")
