"""The one measure of evidence: a score, over the variance of its own terms summed within clusters.

That variance holds under any weights, tails and clusters. Arrays are columns × rows, and
`residuals` are the scores of a fit that leaves the columns out.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtrc, erfc

from ..._input.clusters import totals
from ..._types import Floats, Indices, Mask
from ..model.design import ModelMatrix


@dataclass(frozen=True)
class Evidence:
    design: ModelMatrix
    residuals: Floats
    weights: Floats
    clusters: Indices | None  # whose rows lie together

    def _effect(self, design: ModelMatrix, residual: Floats | float = 1) -> Floats:
        """That on the sum of each column's products with a residual."""
        terms, squares = self.weights * residual, design.squared
        if self.clusters is None:
            variances = squares.times(terms**2)
        else:
            variances = design.cluster_squares(terms, self.clusters)
        return variances / (squares.times(terms * residual) + 1e-300)

    @cached_property
    def _ends(self) -> tuple[float, float, float, float]:
        """The design effects of weights alone and of whole clusters, then those for a constant."""
        w, squares = self.weights, np.square(self.residuals).sum(axis=0) + 1e-300
        of_weights = squares @ w**2 / (squares @ w)
        whole = max(self._effect(ModelMatrix(self.residuals)).max(), of_weights)
        return (
            of_weights,
            whole,
            w @ w / w.sum(),
            self._effect(ModelMatrix(np.ones((1, len(w)))))[0],
        )

    def expected_effects(self, design: ModelMatrix) -> Floats:
        """By how much weights and clusters inflate the variance of some columns' scores.

        This is Moulton's formula, which goes by how much of a column lies between the clusters.
        """
        least, most, plain, constant = self._ends
        if self.clusters is None:
            return np.full(len(design.all), least)
        between = (self._effect(design) - plain) / max(constant - plain, 1e-9)
        return least + (most - least) * between.clip(max=1)

    @cached_property
    def column_effects(self) -> Floats:
        return self.expected_effects(self.design)

    def design_effects(self, residuals: Floats) -> Floats:
        """Those of the columns given a fit's residuals, unless they fall short by chance."""
        if self.clusters is None and (self.weights == 1).all():
            return np.ones(len(self.design.all))
        own = np.max([self._effect(self.design, r) for r in residuals[:2]], axis=0)
        return np.maximum(own, self.column_effects)


class Screen:
    """Tests each block of columns by itself. `shares` divide the level among the residuals."""

    def __init__(
        self, evidence: Evidence, owners: Indices, freedom: Indices, shares: Floats
    ) -> None:
        even = np.full(evidence.design.n, 1 / evidence.design.n)
        terms = evidence.residuals * evidence.weights
        design = evidence.design.centred(even) if np.ptp(evidence.weights) else evidence.design
        if (clusters := evidence.clusters) is None:
            variances = design.squared.times(np.square(terms)).T
        else:
            variances = np.array([design.cluster_squares(row, clusters) for row in terms])
        # Where a rare value of x misses a rare value of y, the terms understate their variance.
        spreads = design.squared.times(even)
        variances = np.maximum(variances, np.outer(np.square(terms).sum(axis=1), spreads))
        # A ratio cannot exceed the number of its terms. Bartlett's form of Student's test is χ².
        units = design.n if clusters is None else clusters.max() + 1
        shown = np.square(design.times(terms).T) / (variances + 1e-300) / units
        statistics = totals((1.5 - units) * np.log1p(-shown.clip(max=1 - 1e-9)), owners)
        # The statistics of a factor's levels overlap, so their sum is scaled to its freedom.
        statistics *= freedom / np.bincount(owners, spreads > 0).clip(min=1)
        p_values, wide = erfc(np.sqrt(statistics / 2)), freedom > 1
        p_values[:, wide] = chdtrc(freedom[wide], statistics[:, wide])
        self.p_values = (p_values / shares[:, None]).min(axis=0)
        self.count = int(np.count_nonzero(freedom)) or 1

    def discoveries(self, rate: float) -> Mask:
        """The blocks that pass Benjamini and Hochberg's test at this false discovery rate.

        That there are any is Simes's test of a signal.
        """
        ordered = np.sort(p_values := self.p_values)
        passed = ordered[ordered <= rate * np.arange(1, len(ordered) + 1) / self.count]
        return p_values <= passed.max(initial=-1)
