"""Parts that only fits from earlier releases have. They predict as they did, and are never made."""

from dataclasses import dataclass

import numpy as np

from ._auto.families.numbers import NumericForecasts
from ._input.matrix import CodedMatrix
from ._input.preparation import Reduction
from ._smoothing.ridge import gaussian
from ._types import Floats
from .storage import Stored


@dataclass(frozen=True)
class Link(Stored, home="ppmsdr"):
    """A linear function of clipped scores, and in release 0.2.0 Gaussian bumps at landmarks."""

    ends: Floats
    stretch: Floats
    landmarks: Floats
    slopes: Floats  # the scores and then the bumps × outputs
    intercept: Floats

    def __call__(self, scores: Floats) -> Floats:
        scores, d = scores.clip(*self.ends), scores.shape[1]
        bumps = gaussian(scores * self.stretch, self.landmarks)
        return self.intercept + scores @ self.slopes[:d] + bumps @ self.slopes[d:]


@dataclass(frozen=True)
class Dense(Stored, home="ppmsdr"):
    """Outputs that are linear in all columns, and mean what a link's outputs do."""

    reduction: Reduction
    intercept: Floats
    # For a numeric y: the spread of its errors, and the limits of its predictions.
    spread: float | None = None
    limits: tuple[float, float] = (-np.inf, np.inf)

    preparation = property(lambda self: self.reduction.preparation)

    def __call__(self, x: CodedMatrix) -> Floats:
        outputs = self.reduction(x, capped=True) + self.intercept
        if self.spread is None:
            return outputs
        return np.c_[outputs.clip(*self.limits), np.full(len(outputs), self.spread)]


@dataclass(frozen=True)
class Cox(Stored, home="ppmsdr"):
    """Proportional hazards with a ridge on all columns."""

    reduction: Reduction
    hazard: Floats  # Breslow's cumulative baseline, on the grid

    preparation = property(lambda self: self.reduction.preparation)

    def __call__(self, x: CodedMatrix) -> Floats:
        return np.exp(-self.hazard * np.exp(self.reduction(x, capped=True).clip(-30, 30)))


@dataclass(frozen=True)
class Errors(Stored, home="ppmsdr"):
    """How far a numeric y falls from its forecast, in units of the forecast's spread."""

    quantiles: Floats  # at evenly spaced levels
    least_spread: float  # which is added to each, so that any error has a finite ratio to it
    limits: tuple[float, float]
    borrowed: float = 0
    ridge_spread: float = 0

    def interval(self, forecasts: NumericForecasts, level: float) -> Floats:
        mean, own, of_gaps = np.array(forecasts)[:3, :, None]
        spread = (1 - self.borrowed) * np.hypot(own, of_gaps) + self.borrowed * self.ridge_spread
        ends = np.interp(
            [1 - level, 1 + level], np.linspace(0, 2, len(self.quantiles)), self.quantiles
        )
        return (mean + (spread + self.least_spread) * ends).clip(*self.limits)
