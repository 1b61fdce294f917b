"""The one measure of evidence: a score, over the variance of its own terms summed within clusters.

That variance holds under any weights, tails and clusters. Arrays are columns × rows, and
`residuals` are the scores of a fit that leaves the columns out.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import chdtrc, chdtri, erfc

from .._input.clusters import totals
from .._types import Floats, Indices, Mask

SHUFFLES, BATCH = 199, 20
# Shuffles are spared if even Bonferroni's bound is this far below the level.
CLEAR = 0.1


@dataclass(frozen=True)
class Evidence:
    X: Floats
    residuals: Floats
    weights: Floats
    clusters: Indices | None  # whose rows lie together

    def _effect(self, terms: Floats) -> Floats:
        w = self.weights
        return np.square(totals(terms * w, self.clusters)).sum(axis=-1) / (
            np.square(terms) @ w + 1e-300
        )

    @cached_property
    def _ends(self) -> tuple[float, float, float, float]:
        """The design effects of weights alone and of whole clusters, then those for a constant."""
        w, squares = self.weights, np.square(self.residuals).sum(axis=0) + 1e-300
        of_weights = squares @ w**2 / (squares @ w)
        whole = max(self._effect(self.residuals).max(), of_weights)
        return of_weights, whole, w @ w / w.sum(), self._effect(np.ones((1, len(w))))[0]

    def expected_effects(self, X: Floats) -> Floats:
        """By how much weights and clusters inflate the variance of some columns' scores.

        This is Moulton's formula, which goes by how much of a column lies between the clusters.
        """
        least, most, plain, constant = self._ends
        if self.clusters is None:
            return np.full(len(X), least)
        between = (self._effect(X) - plain) / max(constant - plain, 1e-9)
        return least + (most - least) * between.clip(max=1)

    def design_effects(self, residuals: Floats) -> Floats:
        """Those of the columns given a fit's residuals, unless they fall short by chance."""
        if self.clusters is None and (self.weights == 1).all():
            return np.ones(len(self.X))
        own = np.max([self._effect(self.X * r) for r in residuals[:2]], axis=0)
        return np.maximum(own, self.expected_effects(self.X))


class Screen:
    """Tests each block of columns by itself. `shares` divide the level among the residuals."""

    def __init__(
        self, evidence: Evidence, owners: Indices, freedom: Indices, shares: Floats
    ) -> None:
        self.X = evidence.X - evidence.X.mean(axis=1, keepdims=True)
        self.squares, self.clusters = np.square(self.X), evidence.clusters
        self.terms = evidence.residuals * evidence.weights
        self.owners, self.freedom, self.shares = owners, freedom.clip(min=1), shares[:, None]
        self.count = int(np.count_nonzero(freedom)) or 1
        # The statistics of a factor's levels overlap, so their sum is scaled to its freedom.
        self.scale = freedom / np.bincount(owners, self.squares.any(axis=1)).clip(min=1)
        self.observed = self._statistics(self.terms)

    def _statistics(self, terms: Floats) -> Floats:
        """A χ² for each row of terms and each block."""
        if self.clusters is None:
            variances = np.square(terms) @ self.squares.T
        else:
            sums = (totals(self.X * row, self.clusters) for row in terms)
            variances = np.array([np.einsum("jc,jc->j", each, each) for each in sums])
        # Where a rare value of x misses a rare value of y, the terms understate their variance.
        pooled = np.outer(np.square(terms).sum(axis=1), self.squares.mean(axis=1))
        return self.scale * totals(
            np.square(terms @ self.X.T) / (np.maximum(variances, pooled) + 1e-300), self.owners
        )

    @cached_property
    def chances(self) -> Floats:
        """Each block's p-value."""
        chances, wide = erfc(np.sqrt(self.observed / 2)), self.freedom > 1
        chances[:, wide] = chdtrc(self.freedom[wide], self.observed[:, wide])
        return (chances / self.shares).min(axis=0)

    def discoveries(self, rate: float) -> Mask:
        """The blocks that pass Benjamini and Hochberg's test at this false discovery rate."""
        ordered = np.sort(chances := self.chances)
        passed = ordered[ordered <= rate * np.arange(1, len(ordered) + 1) / self.count]
        return chances <= passed.max(initial=-1)

    def beats_shuffles(self, level: float, seed: Any) -> bool:
        """Whether the best block shows more than it does in all but a share `level` of shuffles."""
        if self.chances.min() * self.count < CLEAR * level:
            return True
        sizes, size_of = np.unique(self.freedom, return_inverse=True)
        bounds = chdtri(sizes, level * self.shares / self.count)[:, size_of]
        generator, n = np.random.default_rng(seed), self.X.shape[1]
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
