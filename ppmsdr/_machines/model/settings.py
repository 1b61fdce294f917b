"""Everything about a fit except the data and λ, and what a solver must offer."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, ClassVar

from ..._input.arguments import flag, integer, number, one_of
from ..._input.call import EXACT_ONLY, option
from ..._input.data import Data
from ..._search.search import Scores, Search
from ..._types import Floats, Indices
from .losses import LossEntry, Ranges
from .penalties import ONSETS, Penalty

MAX_H = 1000
# With the limit on the data's magnitude, this keeps the squares of gradients finite.
MAX_C = 1e20


class Method(ABC):
    """A way to fit the machines: R's iteration, or the exact solver."""

    name: ClassVar[str]
    takes_any_table: ClassVar[bool]  # with factors, classes and any units
    # A singular value of the slopes below this share of the largest is noise.
    null_direction: ClassVar[float]
    # Where tuning starts by default. None is the smallest λ that selects nothing.
    lambda_max: ClassVar[float | None]

    @abstractmethod
    def start(self, data: Data, settings: "Settings", rows: Indices) -> Any:
        """A Solver for some rows."""

    @abstractmethod
    def algorithm(self, loss: LossEntry) -> str: ...

    @abstractmethod
    def defaults(self, loss: LossEntry) -> dict[str, Any]:
        """The settings whose defaults it chooses for a loss. It may refuse the loss."""

    @abstractmethod
    def ranges(self, cutoffs: list[float], y: Floats, is_subset: bool) -> Ranges:
        """The values of y that each machine tells from the rest, given y's quantiles."""

    @abstractmethod
    def saturation(self, data: Data, settings: "Settings") -> float:
        """The number of selected columns at which a path only interpolates, and should end."""

    @abstractmethod
    def for_bootstrap(self, data: Data, settings: "Settings") -> tuple[Data, "Settings"]:
        """The quickest form of many unpenalised fits to whitened columns."""

    @abstractmethod
    def cross_validate(
        self, data: Data, settings: "Settings", d: int, search: Search, stratify: bool = False
    ) -> Scores: ...

    @abstractmethod
    def best_lambda(self, scores: Scores, settings: "Settings") -> float: ...


def _cost(name: str, value: Any) -> float:
    return number(name, number(name, value), 1 / MAX_C, MAX_C)


def _share(name: str, value: Any) -> float:
    if (share := number(name, value, or_equal=True)) > 1:
        raise ValueError(f"{name} must be from 0 to 1; got {share:g}.")
    return share


@dataclass
class Settings:
    """`ppm` documents them. One that a solver does not take keeps the default that is here."""

    loss: LossEntry
    solver: Method
    penalty: str = option("grLasso", one_of(*ONSETS))
    H: int = option(10, partial(integer, least=2, most=MAX_H))
    C: float = option(1.0, _cost)
    gamma: float = option(3.7, partial(number, above=2))
    max_iter: int = option(100, partial(integer, least=1))
    line_search: bool = option(False, flag, optional=True)
    max_halving: int = option(10, partial(integer, least=0))
    ridge: float | None = option(
        None, partial(number, or_equal=True), only="R's solver, with any loss but l2svm and asls"
    )
    eps: float | None = option(None, number, only="R's solver, with the losses svm, wsvm and qr")
    tol: float = option(0.0, number, optional=True, only=EXACT_ONLY)
    standardize: bool = option(False, flag, optional=True, only=EXACT_ONLY)
    l1_ratio: float = option(1.0, _share, only=EXACT_ONLY)

    @property
    def algorithm(self) -> str:
        return self.solver.algorithm(self.loss)

    def recorded_in(self, result: type) -> dict[str, Any]:
        """The settings that are fields of a result class, by name."""
        names = {"loss": self.loss.name, "solver": self.solver.name}
        return {name: names.get(name) or getattr(self, name) for name in _recorded(result)}

    def penalty_at(self, lambda_: float) -> Penalty:
        return Penalty(
            lambda_ * self.l1_ratio, self.gamma, ONSETS[self.penalty], lambda_ * (1 - self.l1_ratio)
        )


@cache
def _recorded(result: type) -> list[str]:
    return [
        name for name in [*Settings.__annotations__, "algorithm"] if name in result.__annotations__
    ]
