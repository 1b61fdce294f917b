"""What a family offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from ..._input.data import Data
from ..._input.preparation import Preparation, Reduction
from ..._input.target import Target
from ..._smoothing.functions import functions_of_y
from ..._types import Floats, Indices
from ..model.likelihoods import Likelihood, interval_of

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
    unordered_classes = 0

    def likelihood(self, target: Target, by_ranks: bool = True) -> Likelihood:
        return interval_of(target, by_ranks)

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
    def ridge(self, preparation: Preparation, data: Data) -> Any: ...

    def forecasts(self, outputs: Floats) -> Floats:
        return outputs

    def link_forecasts(self, link: Map, reduction: Reduction, values: Floats) -> Floats:
        """Those for coded rows."""
        return self.forecasts(link(reduction(values, capped=True)))

    @abstractmethod
    def predictions(self, forecasts: Floats) -> np.ndarray: ...

    @abstractmethod
    def losses(self, forecasts: Floats, target: Target) -> Floats:
        """Each row's, in units in which 0.01 is about one per cent of y's variation."""

    @abstractmethod
    def residuals(self, forecasts: Floats, target: Target) -> Floats:
        """Rows × outputs. They have mean 0 given x if the forecasts are right."""

    @abstractmethod
    def accuracy(self, forecasts: Floats, target: Target, folds: Indices) -> float: ...

    def errors(self, forecasts: Floats, target: Target, inflation: float = 1) -> Any:
        """What prediction intervals need, if there are any."""
        return None

    @abstractmethod
    def description(self, fit: Any) -> str:
        """y, in the printout's words."""
