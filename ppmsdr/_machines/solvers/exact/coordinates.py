"""From the caller's columns and y to those that the exact solver works on, and back."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...._input.grouping import Grouping
from ...._input.preparation import Preparation
from ...._input.scaling import freedom
from ...._types import Floats
from ...model.penalties import Groups
from ...subspace import Eigensystem, by_scores, span_of
from ..base import Solution

# A principal axis of the scores with less than this share of the first one's spread is noise.
EXACT_NULL = 1e-5


@dataclass(kw_only=True)
class ExactSolution(Solution):
    variances: Floats  # of the scores along the axes

    def directions(self) -> Eigensystem:
        return Eigensystem(
            by_scores(self.theta, self.axes, self.trend), self.variances, len(self.variances)
        )

    def projection(self, d: int) -> Floats:
        """The directions that it has, up to d, each weighted by the spread of its scores."""
        return self.axes[:, :d].T @ self.theta[:, 1:]


class Coordinates:
    """Standardised columns, with each group's side by side after the intercept."""

    def __init__(
        self, preparation: Preparation, grouping: Grouping | None, standardize: bool
    ) -> None:
        columns, spread = preparation.columns, preparation.spread
        self.preparation, self.columns, self.varies = preparation, columns, spread > 0
        self.factor = self.varies / preparation.unit if standardize else 1.0 * self.varies
        groups, factors = grouping or (np.arange(len(columns.names)), np.ones(len(columns.names)))
        owners = groups[columns.owners]
        self.order = np.concatenate([[0], 1 + np.argsort(owners, kind="stable")])
        self.is_reordered = bool((owners[1:] < owners[:-1]).any())
        self.spread = np.concatenate([[1], spread * self.factor])[self.order]
        strengths = factors * np.sqrt(np.bincount(groups, freedom(spread, columns)))
        starts = np.concatenate([[0, 1], 1 + np.bincount(owners).cumsum()])
        self.groups = Groups(
            starts, np.concatenate([[0], strengths]), np.concatenate([[0], factors])
        )
        self.y_centre, self.y_unit, self.trend = 0.0, 1.0, np.zeros(len(spread))

    def restore(self, theta: Floats) -> Floats:
        rows, restored = np.flatnonzero(theta.any(axis=0)), np.zeros_like(theta)
        places = self.order[rows]
        restored[:, places] = theta[:, rows] * (
            self.y_unit * np.where(places, self.factor[places - 1], 1)
        )
        restored[:, 0] += self.y_centre
        if self.columns.levels:  # adding one number to all of a factor's slopes changes no score
            owners, slopes = self.columns.owners, restored[:, 1:]
            means = np.add.reduceat(slopes, np.flatnonzero(np.diff(owners, prepend=-1)), axis=1)
            means /= np.maximum(self.columns.total(self.varies), 1)
            slopes -= means[:, owners] * (self.varies & self.columns.is_level)
        return restored


def principal_axes(theta: Floats, covariance: Callable[[Floats], Floats]) -> tuple[Floats, Floats]:
    """The axes and variances of the scores, given the `covariance` of combinations of them."""
    slopes = theta[:, 1:][:, theta[:, 1:].any(axis=0)]
    if slopes.size == 0:
        return np.zeros((len(theta), 0)), np.zeros(0)
    span = np.eye(len(theta)) if slopes.shape[1] >= len(theta) else span_of(slopes)
    variances, axes = np.linalg.eigh(covariance(span))
    kept = np.flatnonzero(variances > max(EXACT_NULL**2 * variances[-1], 0))[::-1]
    return span @ axes[:, kept], variances[kept]
