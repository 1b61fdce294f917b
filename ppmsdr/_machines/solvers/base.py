"""What every solver offers and returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from ..._types import Floats, Indices
from ..model.problem import Data, Problem
from ..model.settings import Settings


@dataclass
class Solution:
    theta: Floats  # machines × (1 + predictors)
    iter: int
    status: str  # one of R's, or "diverged"
    entry: float  # for an empty fit, about the λ at which a predictor enters
    objective: Sequence[float] | None = None
    n_halving: Sequence[float] | None = None
    optimality: float | None = None
    departs_from_r: bool = False

    @property
    def empty(self) -> bool:
        return not self.theta[:, 1:].any()


class Solver(Protocol):
    """Holds what one problem's fits have in common. Ask for λ in decreasing order."""

    def solve(self, lambda_: float) -> Solution: ...

    def lambda_max(self) -> float:
        """The smallest λ that selects nothing, to 0.1%. It is 0 if no λ selects anything."""


def solver_for(data: Data, settings: Settings, rows: Indices | None = None) -> Solver:
    return settings.solver.start(Problem(data, settings, rows))
