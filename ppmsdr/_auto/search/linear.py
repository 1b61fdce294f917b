"""Sparse linear fits, which propose predictors and directions to the forward model.

Vectors over the rows, such as responses, residuals and scores z, are the rows of an array.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import dtrsm
from scipy.linalg.lapack import dpotrf

from ..._input.matrix import CodedMatrix
from ..._input.scaling import whitener
from ..._kernels.forward.stepwise import WIDE
from ..._types import Floats, Indices
from .. import budgets
from .selection import Thresholds

# So many blocks are candidates in a round of selection, unless more pass their thresholds.
POOL = 20
# A regression takes at most so many rounds of selection.
REGRESSION_ROUNDS = 10
# A standardised column with less variance than this left over is a mixture of the selected ones.
COLLINEAR = 1e-7


class Start(NamedTuple):
    """A proposal for one or more new directions."""

    gain: float  # in twice the log-likelihood of a simple fit, less its thresholds
    columns: Indices
    slopes: Floats  # columns × directions


class LinearFits:
    """Weighted least squares on the columns x, which are centred under the `shares` of the rows.

    Any scores z that are passed must be uncorrelated, with mean 0 and variance 1.
    """

    def __init__(self, x: CodedMatrix, shares: Floats, thresholds: Thresholds) -> None:
        self.x = x
        self.shares = shares
        self.thresholds = thresholds
        self.blocks = thresholds.blocks
        self.n = thresholds.effective_rows
        self.variances = x.squared.cross(shares)
        self.n_varying = max(int(np.count_nonzero(self.variances)), 1)

    @cached_property
    def _all_covariances(self) -> Floats:
        return self.x.gram(np.arange(self.x.n_columns), self.shares)

    @property
    def _stores_covariances(self) -> bool:
        """Whether one matrix of all covariances is cheaper than computing them on demand."""
        is_small = len(self.x.dense_columns) <= budgets.MAX_GRAM_COLUMNS
        return is_small and self.n_varying <= self.x.n_rows

    def covariances(self, columns: Indices) -> Floats:
        """Return the covariance matrix of some columns."""
        if self._stores_covariances:
            return self._all_covariances.take(columns, 0).take(columns, 1)
        return self.x.gram(columns, self.shares)

    def _cross_covariances(self, columns: Indices, others: Indices) -> Floats:
        if self._stores_covariances:
            return self._all_covariances.take(columns, 0).take(others, 1)
        return self.x.cross(self.x.column_vectors(columns) * self.shares)[others].T

    def whitening(self, vectors: Floats, tolerance: float = 1e-10) -> Floats:
        """Return W for which ``W.T @ vectors`` are uncorrelated and have variance 1."""
        return whitener(vectors * self.shares @ vectors.T, tolerance)

    def centred(self, vectors: Floats) -> Floats:
        return vectors - (vectors @ self.shares)[:, None]

    def residuals(self, vectors: Floats, z: Floats) -> Floats:
        """Return what a linear function of z leaves of some vectors."""
        vectors = self.centred(vectors)
        return vectors - vectors @ (z * self.shares).T @ z

    def pool(self, inside: Indices, residuals: Floats) -> Indices:
        """List the blocks `inside`, and then those that would best explain the residuals."""
        statistics, d = self._entry_statistics(inside, residuals)
        thresholds = self.thresholds.costs(d).entry_thresholds(inside)
        ratios = statistics / (thresholds + 1e-9)  # A kept block has the threshold 0.

        # A wide block is costly to try, so it must get half way from chance to its threshold.
        is_wide = self.blocks.widths(np.arange(self.blocks.count)) > WIDE
        is_idle = statistics < (d * self.blocks.df + thresholds) / 2
        ratios[is_wide & is_idle] = 0

        # Where more blocks pass than a pool holds, the selection may double in each round.
        n_passing = np.count_nonzero(ratios > 1)
        size = max(POOL, min(n_passing, len(inside)))
        candidates = np.argsort(-ratios, kind="stable")[:size]
        return np.r_[inside, candidates[ratios[candidates] > 0]]

    def _entry_statistics(self, inside: Indices, residuals: Floats) -> tuple[Floats, int]:
        """Return each block's χ² for entering beside those `inside`, and the df of one column's.

        A column's χ² is n times the sum of its squared partial correlations with the whitened
        residuals, given the columns inside. A block's is the sum over its columns.
        """
        columns = self.blocks.columns(inside)
        others = np.delete(np.arange(self.x.n_columns), columns)
        residuals = self.centred(residuals)
        with_residuals = self.x.cross(residuals * self.shares).T

        # Project the other columns and the residuals on an orthonormal basis of the columns inside.
        projections = np.c_[self._cross_covariances(columns, others), with_residuals[:, columns].T]
        if len(columns):
            # The levels of a factor are collinear, which a trace of a ridge allows for.
            root, _ = dpotrf(self.covariances(columns) + 1e-9 * np.eye(len(columns)))
            projections = dtrsm(1, root, projections.T, side=1).T
        of_others = projections[:, : len(others)]
        of_residuals = projections[:, len(others) :]

        # A partial covariance is the plain one, less the product of the two projections.
        partial_variances = self.variances[others] - np.einsum("kj,kj->j", of_others, of_others)
        partial_covariances = with_residuals[:, others] - of_residuals.T @ of_others
        whitening = whitener(residuals * self.shares @ residuals.T - of_residuals.T @ of_residuals)

        squares = np.square(whitening.T @ partial_covariances).sum(axis=0)
        by_column = self.n * squares / partial_variances.clip(min=COLLINEAR)
        by_column[partial_variances <= COLLINEAR] = 0
        by_block = np.bincount(self.blocks.owners[others], by_column, self.blocks.count)
        return by_block.astype(float), max(whitening.shape[1], 1)

    def regression(self, responses: Floats, z: Floats, inside: Indices) -> Start | None:
        """Fit some responses by stepwise least squares beside z, starting from the blocks `inside`.

        Each round draws a pool of candidates, and searches it with the error variances of the last
        round. It returns None if no block has anything to add to z.
        """
        responses = self.residuals(responses, z)
        responses = self.whitening(responses).T @ responses
        if not len(responses):
            return None

        start = None
        residuals = responses
        for count in range(REGRESSION_ROUNDS):
            pool = self.pool(inside, residuals)
            if not len(pool):
                break
            # The floor stops an exact fit from letting every block in.
            error_sd = np.sqrt((np.square(residuals) @ self.shares).clip(min=1e-4))
            inside, slopes, has_improved = self._best_subset(
                pool, len(inside), responses, z, error_sd
            )
            columns = self.blocks.columns(inside)
            residuals = responses - self.residuals(self.x.scores(columns, slopes), z)
            # The responses have variance 1. The 1e-12 keeps the gain of an exact fit finite.
            gain = -self.n * np.log(np.square(residuals) @ self.shares + 1e-12).sum()
            start = Start(gain - self.thresholds.total(inside, len(responses)), columns, slopes)

            # The first round took all responses to be equally noisy, so several get a second.
            has_new_variances = count == 0 and gain > 0 and len(responses) > 1
            if not (has_improved or has_new_variances):
                break
        return start

    def _best_subset(
        self, pool: Indices, n_inside: int, responses: Floats, z: Floats, error_sd: Floats
    ) -> tuple[Indices, Floats, bool]:
        """Search a pool stepwise.

        Return the best blocks, their slopes, and whether they are new.
        """
        columns = self.blocks.columns(pool)
        products = self.x.products(columns, self.shares, np.vstack([z, responses]))
        with_z, with_responses = np.split(products, [len(z)], axis=1)
        covariances = self.covariances(columns) - with_z @ with_z.T
        # Collinear columns would otherwise give the sweep operator a pivot of 0.
        covariances[np.diag_indices_from(covariances)] += 1e-6

        H = self.n * covariances
        C = self.n * with_responses / error_sd
        stepwise = self.thresholds.stepwise(H, C, pool, n_inside)
        if n_inside == 0:  # A start needs a block, so the best one enters whatever it gains.
            stepwise.move(0)
        first = stepwise.subset()
        improvements = stepwise.improvements()
        best = improvements[-1] if improvements else first
        return best.blocks, best.slopes * error_sd, bool(improvements)
