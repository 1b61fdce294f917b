"""Maps the caller's columns and y to those that the exact solver works on, and its fits back."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...._input.grouping import Grouping
from ...._input.preparation import Preparation
from ...._input.scaling import free_slopes
from ...._types import Floats
from ...model.penalties import Groups
from ...subspace import Eigensystem, by_scores, span_of
from ..base import Solution

# A principal axis of the scores with less than this share of the first one's spread is noise.
EXACT_NULL_DIRECTION = 1e-5


@dataclass(kw_only=True)
class ExactSolution(Solution):
    """A fit in the caller's units, whose directions are ordered by the variance of their scores."""

    axes: Floats  # the principal axes of the machines' scores, as machines × rank
    variances: Floats  # of the scores along those axes
    trend: Floats  # each column's covariance with y, up to a positive factor

    def directions(self) -> Eigensystem:
        vectors = by_scores(self.theta, self.axes, self.trend)
        return Eigensystem(vectors, self.variances, rank=len(self.variances))

    def projection(self, d: int) -> Floats:
        """Return up to d directions within the rank, each weighted by the spread of its scores."""
        return self.axes[:, :d].T @ self.theta[:, 1:]


class Coordinates:
    """The solver's columns and y, in terms of the caller's.

    Its columns are the intercept and then the caller's centred columns, each times its `scale`.
    They are taken in an `order` that puts those of a group side by side, and `spread` and `groups`
    follow that order. Its y is (y − `y_centre`)/`y_unit`. `trend` is kept for `ExactSolution`.
    """

    def __init__(
        self,
        preparation: Preparation,
        grouping: Grouping | None,
        standardize: bool,
        trend: Floats,
        y_centre: float = 0.0,
        y_unit: float = 1.0,
    ) -> None:
        self.preparation = preparation
        self.trend = trend
        self.y_centre = y_centre
        self.y_unit = y_unit

        self.varies = preparation.spread > 0
        self.scale = self.varies.astype(float)  # A constant column becomes 0.
        if standardize:
            self.scale /= preparation.unit

        columns = preparation.columns
        if grouping is None:
            p = len(columns.names)
            grouping = Grouping(groups=np.arange(p), factors=np.ones(p))
        column_groups = grouping.groups[columns.owners]
        self.order = np.concatenate([[0], 1 + np.argsort(column_groups, kind="stable")])
        self.is_reordered = bool((column_groups[1:] < column_groups[:-1]).any())
        self.spread = np.concatenate([[1], preparation.spread * self.scale])[self.order]

        # As is usual for a group lasso, λ is multiplied by the root of a group's free slopes.
        # The intercept comes first, as a group of its own with no penalty.
        group_df = np.bincount(grouping.groups, free_slopes(preparation.spread, columns))
        self.groups = Groups(
            starts=np.concatenate([[0, 1], 1 + np.bincount(column_groups).cumsum()]),
            strengths=np.concatenate([[0], grouping.factors * np.sqrt(group_df)]),
            ridge_factors=np.concatenate([[0], grouping.factors]),
        )

    def restore(self, theta: Floats) -> Floats:
        """Return the solver's Θ for the caller's columns, in their order and units."""
        used = np.flatnonzero(theta.any(axis=0))
        places = self.order[used]
        scales = np.where(places > 0, self.scale[places - 1], 1)
        restored = np.zeros_like(theta)
        restored[:, places] = theta[:, used] * (self.y_unit * scales)
        restored[:, 0] += self.y_centre
        if self.preparation.columns.levels:
            self._centre_factors(restored[:, 1:])
        return restored

    def _centre_factors(self, slopes: Floats) -> None:
        """Make each factor's slopes sum to 0, in place. A common shift changes no score."""
        columns = self.preparation.columns
        first_columns = np.flatnonzero(np.diff(columns.owners, prepend=-1))
        means = np.add.reduceat(slopes, first_columns, axis=1)
        means /= np.maximum(columns.total(self.varies), 1)
        is_shifted = self.varies & columns.is_level
        slopes[:, is_shifted] -= means[:, columns.owners[is_shifted]]


def principal_axes(theta: Floats, covariance: Callable[[Floats], Floats]) -> tuple[Floats, Floats]:
    """Return the principal axes of the machines' scores, as columns, and the variances along them.

    ``covariance(W)`` is the covariance matrix of the combinations Wᵀ·scores. The variances
    decrease, and axes that are only noise are left out.
    """
    h = len(theta)
    slopes = theta[:, 1:]
    slopes = slopes[:, slopes.any(axis=0)]
    if slopes.size == 0:
        return np.zeros((h, 0)), np.zeros(0)
    # With fewer columns in use than machines, the scores vary only within the span of the slopes.
    span = np.eye(h) if slopes.shape[1] >= h else span_of(slopes)
    variances, axes = np.linalg.eigh(covariance(span))
    noise = max(EXACT_NULL_DIRECTION**2 * variances[-1], 0)
    kept = np.flatnonzero(variances > noise)[::-1]
    return span @ axes[:, kept], variances[kept]
