"""The columns that a linear reducer mixes: each number, and each value of a category. An unknown one is its mean."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from sqlmine.data.dataset import Dataset
from sqlmine.errors import SqlmineError, shown
from sqlmine.forms.linear.design import Design
from sqlmine.forms.linear.form import Linear
from sqlmine.forms.linear.names import term_names
from sqlmine.forms.projection.form import Projection
from sqlmine.forms.reducer import Components
from sqlmine.learners.linear.matrices import principal_axes
from sqlmine.learners.linear.moments import Moments
from sqlmine.learners.linear.terms import MAX_TERMS, learn_design
from sqlmine.learners.reducers.counting import upright

_LEVELS = 1000  # of all categories together
_WIDEST = 1e100
_DEPENDENT = 1e-7  # of the largest deviation: a direction with less is only rounding


def design_of(data: Dataset, notes: list[str]) -> Design:
    if len(data) < 2:
        raise SqlmineError("a reducer needs at least two rows. Give it a larger source.")
    inputs = data.encoding.numbers + len(data.encoding.vocabularies)
    return learn_design(data, notes, most=min(MAX_TERMS, 2 * inputs + _LEVELS))


@dataclass(frozen=True)
class Variables:
    rows: int
    design: Design
    means: np.ndarray  # of the design's terms
    recipe: sparse.csc_array  # [terms, variables]
    centered: np.ndarray  # C with C'C their sample covariance
    names: list[str]
    inputs: np.ndarray

    @classmethod
    def of(cls, data: Dataset, moments: Moments, standardize: bool = True) -> Variables:
        design, means, numbers = moments.design, moments.means, data.encoding.numbers
        recipe, kept = sparse.eye_array(design.size, format="lil"), np.arange(design.size) <= numbers
        for flag, number in enumerate(1 + design.flags, 1 + numbers):
            recipe[flag, number] = means[number] / max(1 - means[flag], 1e-300)
        for span in design.spans:
            values = slice(span.start + 1, span.stop)
            recipe[span.start, values] = means[values] / max(means[values].sum(), 1e-300)
            kept[values] = np.append(np.ones(span.stop - span.start - 2, bool), means[span.stop - 1] > 1e-12)
        terms = np.flatnonzero(kept)[1:]
        names, recipe = term_names(design, data.encoding), recipe.tocsc()[:, terms]
        centered, units = moments.centered @ recipe * np.sqrt(len(data) / (len(data) - 1)), np.ones(len(terms))
        if standardize:
            deviations = np.linalg.norm(centered[:, :numbers], axis=0)
            units[:numbers] = 1 / np.where(deviations > 0, deviations, np.inf)
        elif design.scales.max(initial=0) > _WIDEST:
            name = shown(names[1 + design.scales.argmax()])
            raise SqlmineError(f"the feature {name} spans more than {_WIDEST:g}. Use standardize := true.")
        else:
            units[:numbers] = design.scales
        recipe, names = recipe @ sparse.diags_array(units), [names[term] for term in terms]
        return cls(len(data), design, means, recipe, centered * units, names, _inputs_of(design)[terms])

    def only(self, inputs: np.ndarray) -> Variables:
        """Those of the inputs in a mask, as if there were no others."""
        (numbers, categories), old = np.split(inputs, [len(self.design.centers)]), self.design
        terms, kept, renumbered = np.append(inputs, True)[_inputs_of(old)], inputs[self.inputs], inputs.cumsum() - 1
        flags = renumbered[old.flags[numbers[old.flags]]]
        return replace(
            self,
            design=Design(old.centers[numbers], old.scales[numbers], old.products, flags, old.levels[categories]),
            means=self.means[terms],
            recipe=self.recipe[terms][:, kept],
            centered=self.centered[:, kept],
            names=[name for name, keep in zip(self.names, kept, strict=True) if keep],
            inputs=renumbered[self.inputs[kept]],
        )

    @cached_property
    def principal(self) -> tuple[np.ndarray, np.ndarray]:
        """The deviations along the principal directions, largest first, and those as [variables, directions]."""
        return principal_axes(self.centered)

    @property
    def shares(self) -> np.ndarray:
        """Of the variance, for each principal direction in which the rows differ."""
        deviations = self.principal[0]
        return deviations[deviations > _DEPENDENT * deviations[0]] ** 2 / np.sum(deviations**2)

    @property
    def whitener(self) -> np.ndarray:
        """[variables, directions]: weights that give uncorrelated coordinates of variance 1."""
        return self.principal[1][:, : len(self.shares)] / self.principal[0][: len(self.shares)]

    def linear(self, loadings: np.ndarray) -> Linear:
        """Gives the centred variables times the loadings."""
        weights = self.recipe @ loadings
        weights[0] = -self.means @ weights
        return Linear.of(self.design, weights, self.means)

    def projection(self, loadings: np.ndarray, measure: str, scores: np.ndarray) -> Projection:
        loadings = upright(loadings)
        variances = np.sum((self.centered @ loadings) ** 2, axis=0)
        components = Components(measure, self.rows, variances, scores, self.names, self.inputs, loadings)
        return Projection(components, self.linear(loadings))


def _inputs_of(design: Design) -> np.ndarray:
    """The input that each term reads, or -1."""
    numbers = len(design.centers)
    categories = np.repeat(numbers + np.arange(len(design.levels)), design.levels + 2)
    return np.concatenate([np.arange(-1, numbers), design.flags, categories])
