"""What every solver offers and returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..._input.data import Data
from ..._input.preparation import Preparation
from ..._kernels.model.directions import principal_directions
from ..._types import Floats, Indices
from ..model.settings import Settings
from ..subspace import R_NULL_DIRECTION, Eigensystem, completed_basis, eigensystem_of_slopes


@dataclass
class Solution:
    """The fit at one λ. Its directions are R's, unless a subclass says otherwise."""

    theta: Floats  # machines × (1 + columns), with the intercepts first
    iter: int
    status: str  # one of R's, or "diverged"
    entry: float  # for an empty fit, about the λ at which a predictor enters
    objective: Sequence[float] | None = None  # Q after each iteration
    n_halving: Sequence[float] | None = None  # the halvings of each of R's line searches
    optimality: float | None = None
    in_r: "Solution | None" = None  # R's own, where it is an artefact that this one replaces
    preparation: Preparation | None = None  # from a solver that takes x in any units

    @property
    def empty(self) -> bool:
        """Whether every slope is 0."""
        return not np.count_nonzero(self.theta[:, 1:])

    @property
    def size(self) -> int:
        """The number of columns that have a slope."""
        return int(np.count_nonzero(self.theta[:, 1:].any(axis=0)))

    def directions(self) -> Eigensystem:
        """Return the leading eigenvectors and eigenvalues of the working matrix, and its rank."""
        return eigensystem_of_slopes(self.theta, R_NULL_DIRECTION)

    def projection(self, d: int) -> Floats:
        """Return the d × columns matrix by which tuning projects held-out rows.

        Its rows are the first d eigenvectors of M. As in R, that includes any beyond the rank.
        """
        vectors, _, _ = principal_directions(self.theta, 0)
        if len(vectors) >= d:
            return vectors[:d]
        is_used = np.any(self.theta[:, 1:], axis=0)
        return completed_basis(vectors, is_used, d).T


class Solver(Protocol):
    """The state that all fits to one problem share."""

    def solve(self, lambda_: float) -> Solution:
        """Fit at one λ. A sequence of fits is quickest in decreasing order of λ."""

    def lambda_max(self) -> float:
        """Return the smallest λ that selects nothing, to 0.1%, or 0 if no λ selects anything."""


def solver_for(data: Data, settings: Settings, rows: Indices | None = None) -> Solver:
    """Return the solver that the settings name, set up for some rows or else for all."""
    if rows is None:
        rows = np.arange(data.n)
    return settings.solver.start(data, settings, rows)
