"""Everything about a fit except the data and λ."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .losses import LossEntry
from .penalties import ONSETS, Penalty


@dataclass(frozen=True)
class Method:
    """A way to fit the machines: what it needs, and what it can do."""

    name: str
    start: Callable[..., Any]  # from the data, the settings and some rows to a Solver
    algorithm: Callable[[LossEntry], str]
    # The options that it takes for a loss, with their defaults. It may refuse the loss.
    options: Callable[[LossEntry], dict[str, Any]]
    # If so it takes any table, its intercepts are free, and a fit does not depend on its start.
    minimises_q: bool
    # A singular value of the slopes below this share of the largest is noise.
    null_direction: float
    # Where tuning starts by default. None is the smallest λ that selects nothing.
    lambda_max: float | None


@dataclass(frozen=True)
class Settings:
    loss: LossEntry
    solver: Method
    penalty: str
    H: int
    C: float
    gamma: float
    max_iter: int
    line_search: bool
    max_halving: int
    ridge: float | None
    eps: float | None
    tol: float
    standardize: bool
    l1_ratio: float

    @property
    def algorithm(self) -> str:
        return self.solver.algorithm(self.loss)

    def recorded_in(self, result: type) -> dict[str, Any]:
        """The settings that are fields of a result class, by name."""
        names = {"loss": self.loss.name, "solver": self.solver.name, "algorithm": self.algorithm}
        return {k: v for k, v in (vars(self) | names).items() if k in result.__annotations__}

    def penalty_at(self, lambda_: float) -> Penalty:
        return Penalty(
            lambda_ * self.l1_ratio, self.gamma, ONSETS[self.penalty], lambda_ * (1 - self.l1_ratio)
        )
