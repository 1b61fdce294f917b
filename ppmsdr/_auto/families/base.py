"""What a family offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from ..._input.clusters import totals
from ..._input.preparation import Reduction
from ..._input.target import Target
from ..._smoothing.functions import functions_of_y
from ..._types import Floats, Indices
from ..model.likelihoods import Likelihood, interval_likelihood

# From scores, or from coded rows, to the outputs that a family turns into forecasts.
Map = Callable[[Floats], Floats]


class Family(ABC):
    """A forecast describes one row's y, and a mixture of two forecasts is one too.

    A family is made for all rows, and then serves each fold's part of them.
    """

    measure: ClassVar[str]  # what `accuracy` gives
    constant: ClassVar[str]  # what is predicted without predictors
    has_own_scale: ClassVar = True  # whether y's values say more than their order
    response: str
    labels: np.ndarray | None = None
    times: Floats | None = None
    horizon: float | None = None
    unordered_classes = 0

    def likelihood(self, target: Target, by_ranks: bool = True) -> Likelihood:
        return interval_likelihood(target, by_ranks)

    def functions(self, target: Target) -> Floats | None:
        """Functions of y for inverse regression, as white rows, if there are any."""
        rows = functions_of_y(target.values, target.is_classes, target.weights)
        return rows * np.sqrt(len(target.values) / target.weights_or_ones)

    def without_gross_errors(self, target: Target, fitted: Callable[[], Floats]) -> Target:
        """`fitted` gives the forecasts of a link that saw y as it is."""
        return target

    @abstractmethod
    def link(self, scores: Floats, target: Target, weights: Floats, by_ranks: bool) -> Map: ...

    @abstractmethod
    def responses(self, target: Target) -> Floats:
        """What the smoother fits by least squares, as rows × responses."""

    @abstractmethod
    def calibration(self, left_out: Floats, target: Target) -> Map:
        """From the smoother's fits to outputs. It is learnt on rows that it has not seen."""

    def forecasts(self, outputs: Floats) -> Floats:
        return outputs

    def link_forecasts(self, link: Map, reduction: Reduction, edges: Any, values: Floats) -> Floats:
        """Those for coded rows."""
        return self.forecasts(link(reduction(values, capped=True)))

    def blend(self, own: Floats, borrowed: Floats, share: float) -> Floats:
        """Of the forecasts of the link and of the smoother."""
        return (1 - share) * own + share * borrowed

    @abstractmethod
    def predictions(self, forecasts: Floats) -> np.ndarray: ...

    @abstractmethod
    def means(self, forecasts: Floats) -> Floats:
        """Rows × outcomes: the expected values of what effects are measured in."""

    def spreads(self, forecasts: Floats) -> Floats:
        """The standard deviation of y, where it is no function of those means."""
        return np.zeros(len(forecasts))

    @abstractmethod
    def outcomes(self, target: Target) -> Callable[[Floats, Indices], Floats]:
        """From some rows' held-out forecasts, and those rows, to their observed outcomes."""

    def outcome_labels(self) -> list[Any]:
        return [None]

    @abstractmethod
    def outcome_text(self, name: str) -> str:
        """What effects are measured in, for a y of this name."""

    def held_out(self, forecasts: Floats) -> np.ndarray:
        """What a result keeps of them."""
        return self.predictions(forecasts)

    @abstractmethod
    def losses(self, forecasts: Floats, target: Target) -> Floats:
        """Each row's, in units in which 0.01 is about one per cent of y's variation."""

    @abstractmethod
    def residuals(self, forecasts: Floats, target: Target) -> Floats:
        """Rows × outputs. They have mean 0 given x if the forecasts are right."""

    @abstractmethod
    def accuracy(self, forecasts: Floats, target: Target, folds: Indices) -> float: ...

    def gain(
        self, forecasts: Floats, other: Floats, target: Target, folds: Indices
    ) -> tuple[float, float]:
        """How much more accurate some forecasts are than others, and the standard error of that."""
        gains = self.losses(other, target) - self.losses(forecasts, target)
        weights = target.weights_or_ones
        mean = np.average(gains, weights=weights)
        return float(mean), float(
            np.linalg.norm(totals((gains - mean) * weights, target.clusters)) / weights.sum()
        )

    def errors(self, forecasts: Floats, target: Target, inflation: float = 1) -> Any:
        """What prediction intervals need, if there are any."""
        return None

    @abstractmethod
    def description(self, fit: Any) -> str:
        """y, in the printout's words."""
