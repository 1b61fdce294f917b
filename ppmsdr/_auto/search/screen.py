"""The one measure of evidence: a score, over the variance of its own terms summed within clusters.

That variance holds under any weights, tails and clusters. Arrays are columns × rows, and
`residuals` are the scores of a fit that leaves the columns out.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import chdtrc, chdtri, erfc

from ..._input.clusters import totals
from ..._types import Floats, Indices, Mask
from ..model.design import ModelMatrix

SHUFFLES, BATCH = 199, 20
# Shuffles are spared if even Bonferroni's bound is this far below the level.
CLEAR = 0.1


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
        design, even = evidence.design, np.full(evidence.design.n, 1 / evidence.design.n)
        self.design = design.centred(even) if np.ptp(evidence.weights) else design
        self.variances, self.clusters = self.design.squared.times(even), evidence.clusters
        self.terms = evidence.residuals * evidence.weights
        self.owners, self.freedom, self.shares = owners, freedom.clip(min=1), shares[:, None]
        self.count = int(np.count_nonzero(freedom)) or 1
        # The statistics of a factor's levels overlap, so their sum is scaled to its freedom.
        self.scale = freedom / np.bincount(owners, self.variances > 0).clip(min=1)
        self.observed = self._statistics(self.terms)

    def _statistics(self, terms: Floats) -> Floats:
        """A χ² for each row of terms and each block."""
        if self.clusters is None:
            variances = self.design.squared.times(np.square(terms)).T
        else:
            variances = np.array([self.design.cluster_squares(row, self.clusters) for row in terms])
        # Where a rare value of x misses a rare value of y, the terms understate their variance.
        pooled = np.outer(np.square(terms).sum(axis=1), self.variances)
        return self.scale * totals(
            np.square(self.design.times(terms).T) / (np.maximum(variances, pooled) + 1e-300),
            self.owners,
        )

    @cached_property
    def p_values(self) -> Floats:
        """Each block's p-value."""
        p_values, wide = erfc(np.sqrt(self.observed / 2)), self.freedom > 1
        p_values[:, wide] = chdtrc(self.freedom[wide], self.observed[:, wide])
        return (p_values / self.shares).min(axis=0)

    def discoveries(self, rate: float) -> Mask:
        """The blocks that pass Benjamini and Hochberg's test at this false discovery rate."""
        ordered = np.sort(p_values := self.p_values)
        passed = ordered[ordered <= rate * np.arange(1, len(ordered) + 1) / self.count]
        return p_values <= passed.max(initial=-1)

    def beats_shuffles(self, level: float, seed: Any) -> bool:
        """Whether the best block shows more than it does in all but a share `level` of shuffles."""
        if self.p_values.min() * self.count < CLEAR * level:
            return True
        sizes, size_of = np.unique(self.freedom, return_inverse=True)
        bounds = chdtri(sizes, level * self.shares / self.count)[:, size_of]
        generator, n = np.random.default_rng(seed), self.design.n
        clusters = np.arange(n) if self.clusters is None else self.clusters
        best, as_large = (self.observed - bounds).max(), 1
        for done in range(0, SHUFFLES, BATCH):
            # Whole clusters trade places, each row with its weight.
            places = generator.random((min(BATCH, SHUFFLES - done), clusters.max() + 1))
            orders = np.argsort(places[:, clusters], axis=1, kind="stable")
            found = self._statistics(np.vstack([self.terms[:, order] for order in orders]))
            excess = found.reshape(len(orders), *bounds.shape) - bounds
            as_large += int((excess.max(axis=(1, 2)) >= best - 1e-9).sum())
            if as_large > level * (SHUFFLES + 1):
                return False
        return True
