"""Starts for one more direction, from what the residuals of the present fit still follow.

A monotone link shows in their products with x, and an interaction in those with x·z. A symmetric
link shows in their products with x·x, and any other shape in their means along slices of a column.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy.special import chdtri

from ..._input.matrix import CodedMatrix
from ..._kernels.ranks.ranks import midranks
from ..._types import Floats, Indices
from .linear import LinearFits, Start

# Standardised columns and scores are clipped here before they are multiplied, so that no row
# decides alone.
FACTOR_LIMIT = 3
# All columns are tried in pairs and in slices if columns² · rows is at most this.
PAIRING_WORK = 1e8
# In that product the rows count as at least so many.
PAIRING_ROWS = 1000
# Otherwise only so many of the most promising columns are tried.
PROMISING_COLUMNS = 40
# Around the best pair, a curvature start also takes so many of its partners, and so many of the
# columns whose squares are best by themselves.
PARTNERS = 4
BEST_SQUARES = 2
# A column is cut into so many slices of about equal size.
PROFILE_SLICES = 12
# One start uses all columns, if there are at most so many, and at most this share of the rows.
FULL_START_COLUMNS = 300
FULL_START_SHARE = 2 / 3


class Starts:
    """Proposes directions. Residuals are outputs × rows, and the scores z are directions × rows."""

    def __init__(self, linear: LinearFits) -> None:
        self.linear = linear
        self.x = linear.x
        self.shares = linear.shares
        p = linear.n_varying
        is_cheap = p**2 * max(self.x.n_rows, PAIRING_ROWS) <= PAIRING_WORK
        self.n_tried = p if is_cheap else PROMISING_COLUMNS

    def __call__(self, residuals: Floats, z: Floats) -> list[Start]:
        """List the starts for a direction beside z, with the most promising first."""
        starts = self._linear_starts(residuals, z)
        for residual in residuals:
            starts += self._curvature_starts(residual, z)
        starts.append(self._profile_start(residuals[0]))
        return sorted(starts, key=lambda start: -start.gain)

    def _linear_starts(self, residuals: Floats, z: Floats) -> list[Start]:
        """Regress each residual on x, and also the first one's product with each score."""
        linear = self.linear
        blocks = linear.blocks
        is_first_direction = len(z) == 0
        # A further direction gets the kept blocks when it joins the fit.
        inside = np.flatnonzero(blocks.is_kept & (blocks.df > 0) & is_first_direction)
        responses = [*residuals, *(residuals[0] * z.clip(-FACTOR_LIMIT, FACTOR_LIMIT))]
        starts = [linear.regression(response[None], z, inside) for response in responses]

        has_few_columns = linear.n_varying <= min(FULL_START_COLUMNS, FULL_START_SHARE * linear.n)
        if is_first_direction and has_few_columns:
            # A contrast of near copies shows only when both are in, so a full fit is pruned too.
            pruned = linear.regression(residuals[:1], z, np.flatnonzero(blocks.df))
            starts[0] = _better(starts[0], pruned)
        return [start for start in starts if start is not None]

    @cached_property
    def _squares(self) -> tuple[CodedMatrix, Floats]:
        """The clipped squares of the columns, and their variances."""
        squares = self.x.squared.mapped(lambda values: np.minimum(values, FACTOR_LIMIT**2))
        # The property `squared` would keep one more copy of the table.
        second_moments = squares.mapped(np.square).cross(self.shares)
        # The square of a balanced 0/1 column is constant, hence the 1e-6.
        return squares, second_moments - np.square(squares.cross(self.shares)) + 1e-6

    def _square_statistics(self, terms: Floats) -> Floats:
        """Return the squared product of terms that sum to 0 with each standardised square."""
        squares, variances = self._squares
        return np.square(squares.cross(terms)) / variances

    def _most_promising(self, statistics: Floats) -> Indices:
        """List the columns to be tried, from the highest statistic down, with constants last."""
        statistics = np.where(self.linear.variances == 0, -1, statistics)
        return np.argsort(-statistics, kind="stable")[: self.n_tried]

    def _curvature_starts(self, residual: Floats, z: Floats) -> Iterator[Start]:
        """Yield principal Hessian directions, around the product that the residual follows most.

        Such a direction is the leading eigenvector of the mean of residual·x·xᵀ, for whitened x.
        One start has the pair alone, and one a few more columns.
        """
        linear = self.linear
        residual = residual - residual @ self.shares
        # With these terms a squared product with a standardised vector is χ². The 1e-300 allows for
        # a residual that is 0.
        terms = residual * self.shares * np.sqrt(linear.n / (residual**2 @ self.shares + 1e-300))
        tried = self._most_promising(self._square_statistics(terms))
        statistics = self._pair_statistics(tried, terms, z)

        a, b = np.unravel_index(statistics.argmax(), statistics.shape)
        # The largest of m such statistics is about 2·log(m) by chance.
        n_tests = linear.n_varying + statistics.size / 2
        gain = statistics[a, b] - 2 * np.log(n_tests / linear.thresholds.level**0.5)

        partners = np.argsort(-np.maximum(statistics[a], statistics[b]), kind="stable")[:PARTNERS]
        pair = tried[[a, b]]
        for columns in (pair, np.r_[pair, tried[partners], tried[:BEST_SQUARES]]):
            columns = np.unique(columns)
            vectors = linear.residuals(self.x.column_vectors(columns), z)
            whitening = linear.whitening(vectors, tolerance=1e-3)
            if whitening.size:
                hessian = whitening.T @ (vectors * terms @ vectors.T) @ whitening
                curvatures, axes = np.linalg.eigh(hessian)
                yield Start(gain, columns, whitening @ axes[:, [np.abs(curvatures).argmax()]])

    def _pair_statistics(self, columns: Indices, terms: Floats, z: Floats) -> Floats:
        """Return the χ² of each product of two columns, from which z has been regressed out."""
        shares = self.shares
        vectors = self.linear.residuals(self.x.column_vectors(columns), z)
        # Both 1e-3 stop what is nearly constant from being scaled up.
        spreads = np.sqrt(np.square(vectors) @ shares + 1e-3)
        vectors = (vectors / spreads[:, None]).clip(-FACTOR_LIMIT, FACTOR_LIMIT)
        squares = np.square(vectors)
        variances = squares * shares @ squares.T - np.square(vectors * shares @ vectors.T)
        return np.square(vectors * terms @ vectors.T) / (variances + 1e-3)

    def _profile_start(self, residual: Floats) -> Start:
        """Propose the column along whose slices the residual's mean varies most, in any shape."""
        terms = (residual - residual @ self.shares) * self.shares
        tried = self._most_promising(
            np.square(self.x.cross(terms)) + self._square_statistics(terms)
        )

        # Numbering the slices of all columns in one run lets one bincount sum them all.
        n_slices = PROFILE_SLICES + 1
        slices = _slices(self.x.column_vectors(tried)) + n_slices * np.arange(len(tried))[:, None]
        n_bins = len(tried) * n_slices
        sums = np.bincount(slices.ravel(), np.tile(terms, len(tried)), n_bins).reshape(-1, n_slices)
        sizes = np.bincount(slices.ravel(), minlength=n_bins).reshape(-1, n_slices)

        # This is the χ² of a one-way analysis of variance. All terms may be 0, hence the 1e-300.
        statistics = (sums**2 / sizes.clip(min=1)).sum(axis=1) / (np.mean(terms**2) + 1e-300)
        level = self.linear.thresholds.level / self.linear.n_varying
        gain = statistics.max() - chdtri(PROFILE_SLICES - 1, level)
        return Start(gain, tried[[statistics.argmax()]], np.ones((1, 1)))


def _better(first: Start | None, second: Start | None) -> Start | None:
    """Return the start with the higher gain. The first wins a tie, even one blurred by rounding."""
    if first is None or second is None:
        return second if first is None else first
    return second if round(second.gain, 6) > round(first.gain, 6) else first


def _slices(vectors: Floats) -> Indices:
    """Number each row's slice of each vector by its rank, from 0 to `PROFILE_SLICES`.

    Tied rows share a slice. The middle rank has one of its own, so that a column's sign has no say.
    """
    n = vectors.shape[1]
    from_middle = (2 * midranks(vectors) - n - 1) * PROFILE_SLICES / (2 * n)
    signed_slices = np.sign(from_middle) * np.ceil(np.abs(from_middle))
    return signed_slices.astype(np.intp) + PROFILE_SLICES // 2
