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
    takes_any_table: ClassVar[bool]  # whether it takes factors, classes and any units
    # A singular value of the slopes below this share of the largest is noise.
    null_direction: ClassVar[float]
    # Where tuning starts by default. None is the smallest λ that selects nothing.
    lambda_max: ClassVar[float | None]

    @abstractmethod
    def start(self, data: Data, settings: "Settings", rows: Indices) -> Any:
        """Return a `Solver` for a fit to these rows."""

    @abstractmethod
    def algorithm(self, loss: LossEntry) -> str:
        """Return the name of the algorithm for a loss, as results print it."""

    @abstractmethod
    def defaults(self, loss: LossEntry) -> dict[str, Any]:
        """Return the solver's own settings for a loss, with their defaults, or refuse the loss."""

    @abstractmethod
    def ranges(self, cutoffs: list[float], y: Floats, is_subset: bool) -> Ranges:
        """Return the range of y that each machine tells from the rest, given y's quantiles.

        `is_subset` says that y is that of a fold or a resample.
        """

    @abstractmethod
    def saturation(self, data: Data, settings: "Settings") -> float:
        """Return the number of selected columns at which a fit interpolates, and a path ends."""

    @abstractmethod
    def for_bootstrap(self, data: Data, settings: "Settings") -> tuple[Data, "Settings"]:
        """Return the data and settings that are quickest for unpenalised fits to whitened x."""

    @abstractmethod
    def cross_validate(
        self, data: Data, settings: "Settings", d: int, search: Search, stratify: bool = False
    ) -> Scores:
        """Score the first d directions at each λ. `stratify` spreads each y over the folds."""

    @abstractmethod
    def best_lambda(self, scores: Scores, settings: "Settings") -> float:
        """Choose λ from the scores of a cross-validation."""


def _check_cost(name: str, value: Any) -> float:
    positive = number(name, value)  # This has the plainer message for a C of 0 or less.
    return number(name, positive, 1 / MAX_C, MAX_C)


def _check_share(name: str, value: Any) -> float:
    share = number(name, value, or_equal=True)
    if share > 1:
        raise ValueError(f"{name} must be from 0 to 1; got {share:g}.")
    return share


@dataclass
class Settings:
    """The checked arguments of a fit, which `ppm` documents.

    A setting that the solver does not take keeps the default that is given here.
    """

    loss: LossEntry
    solver: Method
    penalty: str = option("grLasso", one_of(*ONSETS))
    H: int = option(10, partial(integer, least=2, most=MAX_H))
    C: float = option(1.0, _check_cost)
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
    l1_ratio: float = option(1.0, _check_share, only=EXACT_ONLY)

    @property
    def algorithm(self) -> str:
        return self.solver.algorithm(self.loss)

    def recorded_in(self, result: type) -> dict[str, Any]:
        """Return, by name, the settings that are fields of a `result` class."""
        recorded = {}
        for name in _recorded_names(result):
            value = getattr(self, name)
            recorded[name] = value.name if name in ("loss", "solver") else value
        return recorded

    def penalty_at(self, lambda_: float) -> Penalty:
        """Return the penalty at one λ, of which an elastic net gives a share to its ridge."""
        return Penalty(
            lambda_=lambda_ * self.l1_ratio,
            gamma=self.gamma,
            onset=ONSETS[self.penalty],
            ridge=lambda_ * (1 - self.l1_ratio),
        )


@cache
def _recorded_names(result: type) -> list[str]:
    names = [*Settings.__annotations__, "algorithm"]
    return [name for name in names if name in result.__annotations__]
