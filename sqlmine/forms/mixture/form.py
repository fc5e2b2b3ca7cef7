"""The mixture form."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from sqlmine.data.inputs import Inputs, Shape
from sqlmine.data.teamwork import BATON
from sqlmine.forms.mixture.density import Components, completed_gaps, log_densities, log_total, slices, value_shares
from sqlmine.forms.mixture.tables import COMPONENTS, COVARIANCES
from sqlmine.forms.segments import Segments, for_each_cluster, read_segments
from sqlmine.forms.space_tables import CENTRES
from sqlmine.forms.stored import Tables, lists_of


@dataclass(frozen=True)
class Mixture(Segments):
    name = "mixture"

    weights: np.ndarray
    covariances: np.ndarray  # [clusters, numbers, numbers]
    category_sizes: tuple[int, ...]

    @cached_property
    def components(self) -> Components:
        shares = value_shares(self.space, self.category_sizes, self.centres.shares)
        return Components.of(self.weights, self.ruler.places[:-1, : self.space.numbers], self.covariances, shares)

    def memberships(self, inputs: Inputs) -> np.ndarray:
        return log_densities(self.components, self.space.located(inputs))

    def nodes(self, inputs: Inputs) -> np.ndarray:
        points, nodes = self.space.located(inputs), np.empty(inputs.rows, np.int32)
        for at in slices(inputs.rows, self.clusters):
            nodes[at] = log_densities(self.components, np.ascontiguousarray(points[:, at])).argmax(axis=0) + 1
        return nodes

    def place(self, inputs: Inputs, baton: np.ndarray = BATON) -> tuple[np.ndarray, np.ndarray]:
        return self.measured(inputs, self.nodes(inputs))

    def strangeness(self, inputs: Inputs) -> np.ndarray:
        """Minus the log of the density."""
        return -log_total(self.memberships(inputs))

    def blame(self, inputs: Inputs) -> np.ndarray:
        """In the row's likeliest component: how far the log density would rise, were one input at its likeliest."""
        space, components = self.space, self.components
        points, chosen = space.located(inputs), self.nodes(inputs) - 1
        gaps, blame = completed_gaps(components, points, chosen), np.zeros_like(points)
        for k in np.unique(chosen):
            precision = components.precisions[k]
            pulls = np.einsum("ij,rj->ir", precision, gaps[chosen == k])
            blame[: space.numbers, chosen == k] = pulls**2 / (2 * precision.diagonal()[:, None])
        likeliest = np.maximum.reduceat(components.log_shares, space.starts[:-1], axis=1)
        levels = np.nan_to_num(points[space.numbers :]).astype(np.int64)
        blame[space.numbers :] = likeliest[chosen].T - components.log_shares[chosen, levels]
        return np.where(np.isnan(points), 0.0, blame)

    def keeping(self, clusters: np.ndarray) -> Self:
        weights = self.weights[clusters] / self.weights[clusters].sum()
        return replace(super().keeping(clusters), weights=weights, covariances=self.covariances[clusters])

    def to_tables(self) -> Tables:
        clusters, numbers = self.numbers, self.space.numbers
        return (
            super().to_tables()
            | COMPONENTS.of(cluster=clusters, weight=self.weights)
            | COVARIANCES.of(
                cluster=np.repeat(clusters, numbers),
                number=np.tile(np.arange(numbers), self.clusters),
                covariances=lists_of(self.covariances.reshape(self.clusters * numbers, numbers)),
            )
        )

    @classmethod
    def from_tables(cls, tables: Tables, shape: Shape) -> Self:
        space, centres, census, detector = read_segments(tables, shape)
        clusters, numbers = centres.numbers.shape
        CENTRES.read(tables).require(centres.shares > 0, "shares")
        components, rows = for_each_cluster(COMPONENTS.read(tables), clusters), COVARIANCES.read(tables)
        components.require((weights := components.numbers("weight")) > 0, "weight")
        rows.require(len(rows) == clusters * numbers, "cluster")
        matrices = [rows.where("cluster", 1 + k).counted("number", numbers) for k in range(clusters)]
        covariances = np.array([matrix.matrix("covariances", numbers) for matrix in matrices])
        form = cls(space, centres, census, detector, weights, covariances, shape.categories)
        try:
            usable = np.isfinite(form.components.precisions).all()
        except np.linalg.LinAlgError:
            usable = np.False_
        rows.require(usable, "covariances")
        return form
