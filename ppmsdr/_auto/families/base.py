"""What a family offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from ..._input.matrix import CodedMatrix
from ..._input.preparation import Reduction
from ..._input.target import Target
from ..._input.training_range import TrainingRange
from ..._smoothing.functions import functions_of_y
from ..._types import Floats, Indices, Mask
from ..model.likelihoods import Likelihood, interval_likelihood
from ..model.links import LinkFunction

Forecasts = TypeVar("Forecasts")


class Gain(NamedTuple):
    """How much more accurate some forecasts are than others."""

    estimate: float
    se: float


@dataclass(frozen=True)
class Tempering(Generic[Forecasts]):
    """A correction for links, and the held-out forecasts once they have had it."""

    of_link: Callable[[LinkFunction], LinkFunction]
    held_out: Forecasts

    @classmethod
    def none(cls, held_out: Forecasts) -> "Tempering[Forecasts]":
        return cls(lambda link: link, held_out)


class Family(ABC, Generic[Forecasts]):
    """How one kind of y is modelled, forecast and scored.

    A link gives outputs, such as logits. The family turns those into forecasts, which describe each
    row's y, such as the probabilities of the classes. A prediction is the one value for the user.
    """

    measure: ClassVar[str]  # the name of what `accuracy` gives
    is_loss: ClassVar[bool] = False  # whether less of that is better
    null_prediction: ClassVar[str]  # the name of what is predicted without predictors
    has_own_scale: ClassVar[bool] = True  # whether y's values say more than their order
    has_intervals: ClassVar[bool] = False
    response: str  # how y was read, in the result's words
    times: Floats | None = None
    horizon: float | None = None
    unordered_classes = 0

    # The search.

    def likelihood(self, target: Target, by_ranks: bool = True) -> Likelihood:
        return interval_likelihood(target, by_ranks)

    def functions(self, target: Target) -> Floats | None:
        """Return functions of y for inverse regression, uncorrelated and of variance 1, if any."""
        units = target.units
        orthonormal = functions_of_y(target.values, target.is_classes, units.weights_or_none)
        return orthonormal * np.sqrt(units.n_rows / units.weights)

    # The link and the kernel ridge.

    def without_gross_errors(self, target: Target, fit_outputs: Callable[[], Floats]) -> Target:
        """Cap any mistyped values of y.

        `fit_outputs` fits a link to y as it is, if that is needed.
        """
        return target

    @abstractmethod
    def link(self, scores: Floats, target: Target, weights: Floats, by_ranks: bool) -> LinkFunction:
        """Fit the link from some scores to the outputs. Without scores it is a constant."""

    @abstractmethod
    def ridge_targets(self, target: Target) -> Floats:
        """Return what the kernel ridge fits by least squares, as rows × targets."""

    @abstractmethod
    def calibration(self, left_out: Floats, target: Target) -> LinkFunction:
        """Fit the map from the ridge's fits to the outputs, on its fits for left-out rows."""

    def tempering(self, held_out: Forecasts, target: Target) -> Tempering[Forecasts]:
        """Learn from its held-out forecasts how to make a link no surer than it should be."""
        return Tempering.none(held_out)

    # Forecasts.

    @abstractmethod
    def forecasts(self, outputs: Floats) -> Forecasts: ...

    def link_forecasts(
        self,
        link: LinkFunction,
        reduction: Reduction,
        training_range: TrainingRange | None,
        x: CodedMatrix,
    ) -> Forecasts:
        """Forecast some coded rows from their scores."""
        return self.forecasts(link(reduction(x, capped=True)))

    @abstractmethod
    def blend(self, of_link: Forecasts, of_ridge: Forecasts, share: float) -> Forecasts:
        """Mix two forecasts of the same rows, with this share from the ridge."""

    @abstractmethod
    def concatenate(self, parts: Sequence[Forecasts]) -> Forecasts: ...

    @abstractmethod
    def predictions(self, forecasts: Forecasts) -> np.ndarray: ...

    def held_out(self, forecasts: Forecasts) -> np.ndarray:
        """Return what a result keeps of each row's held-out forecast."""
        return self.predictions(forecasts)

    # Outcomes are what effects are measured in: y itself, indicators of classes, or a time
    # survived.

    @abstractmethod
    def means(self, forecasts: Forecasts) -> Floats:
        """Return the expected outcomes, as rows × outcomes."""

    @abstractmethod
    def outcomes(self, target: Target) -> Callable[[Forecasts, Indices], Floats]:
        """Return a function from held-out forecasts, and their rows, to those rows' outcomes."""

    def outcome_labels(self) -> list[Any]:
        return [None]

    @abstractmethod
    def outcome_text(self, name: str) -> str:
        """Name the outcomes, for a y of this name."""

    @abstractmethod
    def description(self, events: Mask | None, event_code: str | None) -> str:
        """Describe y in the printout."""

    # Accuracy. `folds` says which fit made each row's forecast.

    @abstractmethod
    def losses(self, forecasts: Forecasts, target: Target) -> Floats:
        """Return each row's loss, in units in which 0.01 is about one per cent of y's variation."""

    @abstractmethod
    def residuals(self, forecasts: Forecasts, target: Target) -> Floats:
        """Return rows × residuals, which have the mean 0 given x if the forecasts are right."""

    @abstractmethod
    def accuracy(self, forecasts: Forecasts, target: Target, folds: Indices) -> float: ...

    def gain(self, forecasts: Forecasts, other: Forecasts, target: Target, folds: Indices) -> Gain:
        """Return the mean fall in loss from other forecasts to these, with its standard error."""
        units = target.units
        gains = self.losses(other, target) - self.losses(forecasts, target)
        mean = units.mean(gains)
        deviations = units.total((gains - mean) * units.weights)
        return Gain(mean, float(np.linalg.norm(deviations) / units.weights.sum()))


class ProbabilityFamily(Family[Floats]):
    """A family whose forecasts are probabilities, as rows × classes or rows × times."""

    def blend(self, of_link: Floats, of_ridge: Floats, share: float) -> Floats:
        return (1 - share) * of_link + share * of_ridge

    def concatenate(self, parts: Sequence[Floats]) -> Floats:
        return np.concatenate(parts)
