"""What every solver offers and returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from ..._input.data import Data
from ..._input.preparation import Preparation
from ..._kernels.model.directions import principal_directions
from ..._types import Floats, Indices
from ..model.settings import Settings
from ..subspace import R_NULL_DIRECTION, Eigensystem, by_slopes, completed_basis


@dataclass
class Solution:
    theta: Floats  # machines × (1 + predictors)
    iter: int
    status: str  # one of R's, or "diverged"
    entry: float  # for an empty fit, about the λ at which a predictor enters
    objective: Sequence[float] | None = None
    n_halving: Sequence[float] | None = None
    optimality: float | None = None
    in_r: "Solution | None" = None  # R's own, where it is an artefact that this one replaces
    # These come from a solver that takes x in any units.
    preparation: Preparation | None = None
    axes: Any = None  # machines × rank: the principal axes of the machines' scores
    trend: Any = None  # each column's covariance with y

    @property
    def empty(self) -> bool:
        return not np.count_nonzero(self.theta[:, 1:])

    @property
    def size(self) -> int:
        return int(np.count_nonzero(self.theta[:, 1:].any(axis=0)))

    def directions(self) -> Eigensystem:
        return by_slopes(self.theta, R_NULL_DIRECTION)

    def projection(self, d: int) -> Floats:
        """What tuning multiplies held-out rows by: R's first d eigenvectors, spare or not."""
        vectors = principal_directions(self.theta, 0)[0]
        if len(vectors) >= d:
            return vectors[:d]
        return completed_basis(vectors, np.any(self.theta[:, 1:], axis=0), d).T


class Solver(Protocol):
    """Holds what one problem's fits have in common. Ask for λ in decreasing order."""

    def solve(self, lambda_: float) -> Solution: ...

    def lambda_max(self) -> float:
        """The smallest λ that selects nothing, to 0.1%. It is 0 if no λ selects anything."""


def solver_for(data: Data, settings: Settings, rows: Indices | None = None) -> Solver:
    return settings.solver.start(data, settings, np.arange(data.n) if rows is None else rows)
