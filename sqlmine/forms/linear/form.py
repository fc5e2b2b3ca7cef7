"""The linear form."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pyarrow as pa

from sqlmine.data.inputs import Inputs, Shape
from sqlmine.data.scratch import Scratch
from sqlmine.data.teamwork import BATON
from sqlmine.forms.base import Form
from sqlmine.forms.content import Terms, numbered
from sqlmine.forms.linear.design import Design, score_rows
from sqlmine.forms.linear.estimates import Estimates, Parametric, content_nodes, positive_sign
from sqlmine.forms.linear.names import term_names
from sqlmine.forms.linear.tables import CATEGORIES, NUMBERS, TERMS
from sqlmine.forms.linear.vectors import new_tile
from sqlmine.forms.stored import StoredRows, Tables, lists_of


@dataclass(frozen=True)
class Linear(Form, Parametric):
    name = "linear"

    design: Design
    weights: np.ndarray  # float64 [terms, outputs]
    means: np.ndarray  # float64 [terms], over the training rows
    estimates: Estimates
    _scratch: Scratch = field(default_factory=Scratch)

    @classmethod
    def of(cls, design: Design, weights: np.ndarray, means: np.ndarray, estimates: Estimates | None = None) -> Self:
        """A level that training never met, such as the unknown value, acts as its category's average."""
        weights = np.array(weights, np.float64, order="C")
        for span in design.spans:
            weights[span][means[span] == 0] = means[span] @ weights[span]
        return cls(design, weights, means, estimates or Estimates.none(*weights.shape))

    def score(self, inputs: Inputs) -> np.ndarray:
        outputs = np.empty((self.weights.shape[1], inputs.rows))
        with self._scratch.borrowed(lambda: new_tile(self.design.dense + len(outputs))) as tile:
            score_rows(self.design, self.weights, *inputs, tile, outputs, BATON)
        return outputs

    def contributions(self, inputs: Inputs, classes: np.ndarray) -> np.ndarray:
        """Each term's part beyond its mean. The numbers in a product share its part equally."""
        design, dense, numbers = self.design, self.design.dense, len(self.design.centers)
        parts = (design.dense_terms(inputs) - self.means[:dense, None]) * self.weights[:dense, classes]
        found = np.zeros((numbers + len(design.levels), inputs.rows))
        for part, factors in zip(parts[1:], _numbers_of(design)[1:], strict=True):
            found[list(set(factors))] += part / len(set(factors))
        for out, span, terms in zip(found[numbers:], design.spans, design.level_terms(inputs), strict=True):
            out[:] = self.weights[terms, classes] - (self.means[span] @ self.weights[span])[classes]
        return found

    def coefficients(self, terms: Terms) -> pa.Table:
        return self.estimates.table(term_names(self.design, terms.encoding), terms)

    def content(self, terms: Terms) -> pa.Table:
        """The root holds the outputs' means, from which contributions count."""
        means = positive_sign(terms) * (self.means @ self.weights)
        root: dict[str, object] = {"node_type": "model", "caption": f"linear model for {terms.target}"}
        root |= (
            {"score": means[0]} if len(means) == 1 else {"distribution": dict(zip(terms.classes, means, strict=True))}
        )
        return numbered([root, *content_nodes(self.coefficients(terms))])

    def to_tables(self) -> Tables:
        design = self.design
        return {
            **NUMBERS.of(number=np.arange(len(design.centers)), center=design.centers, scale=design.scales),
            **CATEGORIES.of(category=np.arange(len(design.levels)), levels=design.levels),
            **TERMS.of(
                term=np.arange(design.size),
                kind=_kinds(design),
                numbers=_numbers_of(design) + [()] * (design.size - design.dense),
                mean=self.means,
                weights=lists_of(self.weights),
                **self.estimates.to_columns(),
            ),
        }

    @classmethod
    def from_tables(cls, tables: Tables, shape: Shape) -> Self:
        terms = TERMS.read(tables).counted("term")
        design, weights = _read_design(tables, terms, shape), terms.matrix("weights", shape.outputs)
        return cls(design, weights, terms.numbers("mean"), Estimates.read(terms, shape.outputs))


def _kinds(design: Design) -> list[str]:
    counts = 1, len(design.centers), len(design.products), len(design.flags), design.size - design.dense
    return np.repeat(["constant", "number", "product", "unknown", "level"], counts).tolist()


def _numbers_of(design: Design) -> list[tuple[int, ...]]:
    """The numbers that each dense term reads."""
    return design.monomials + [(number,) for number in design.flags.tolist()]


def _read_design(tables: Tables, terms: StoredRows, shape: Shape) -> Design:
    numbers = NUMBERS.read(tables).counted("number", shape.numbers)
    numbers.require(numbers.numbers("scale") >= np.finfo(np.float64).tiny, "scale")
    categories = CATEGORIES.read(tables).counted("category", len(shape.categories))
    levels = categories.numbers("levels").astype(np.int64)
    categories.require((levels >= 0) & (levels <= shape.categories), "levels")

    read = terms.lists("numbers")[0]
    terms.require((read >= 0) & (read < shape.numbers), "numbers")
    kinds, factors = terms.values("kind"), list(map(tuple, terms.values("numbers")))
    places: dict[tuple[int, ...], int] = {}
    products, flags = [], []
    for term, (kind, each) in enumerate(zip(kinds, factors, strict=True)):
        if kind == "product":
            terms.require(len(each) > 1 and each[:-1] in places, "numbers")
            products.append((places[each[:-1]], 1 + each[-1]))
        flags += each * (kind == "unknown")
        places.setdefault(each, term)
    centers, scales = numbers.numbers("center"), numbers.numbers("scale")
    design = Design(centers, scales, np.array(products, np.int64).reshape(-1, 2), np.array(flags, np.int64), levels)
    terms.require(len(terms) == design.size and kinds == _kinds(design), "kind")
    terms.require(factors[: design.dense] == _numbers_of(design), "numbers")
    return design
