"""Parts that only fits from earlier releases have. They predict as they did, and are never made."""

from dataclasses import dataclass

import numpy as np

from ._auto.families.numbers import NumericForecasts
from ._input.matrix import CodedMatrix
from ._input.preparation import Preparation, Reduction
from ._smoothing.ridge import gaussian
from ._types import Floats
from .storage import Stored


@dataclass(frozen=True)
class Link(Stored, home="ppmsdr"):
    """A linear function of clipped scores, plus in release 0.2.0 Gaussian bumps at landmarks."""

    ends: Floats
    stretch: Floats
    landmarks: Floats
    slopes: Floats  # the scores and then the bumps × outputs
    intercept: Floats

    def __call__(self, scores: Floats) -> Floats:
        d = scores.shape[1]
        scores = scores.clip(*self.ends)
        bumps = gaussian(scores * self.stretch, self.landmarks)
        return self.intercept + scores @ self.slopes[:d] + bumps @ self.slopes[d:]


@dataclass(frozen=True)
class Dense(Stored, home="ppmsdr"):
    """The linear ridge of release 0.3.0, whose outputs mean what a link's do."""

    reduction: Reduction
    intercept: Floats
    spread: float | None = None  # of the errors, for a numeric y
    limits: tuple[float, float] = (-np.inf, np.inf)  # of the predictions, for a numeric y

    @property
    def preparation(self) -> Preparation:
        return self.reduction.preparation

    def __call__(self, x: CodedMatrix) -> Floats:
        outputs = self.reduction(x, capped=True) + self.intercept
        if self.spread is None:
            return outputs
        return np.c_[outputs.clip(*self.limits), np.full(len(outputs), self.spread)]


@dataclass(frozen=True)
class Cox(Stored, home="ppmsdr"):
    """The ridge of release 0.3.0 for censored times: proportional hazards on all columns."""

    reduction: Reduction
    hazard: Floats  # Breslow's cumulative baseline, on the grid of times

    @property
    def preparation(self) -> Preparation:
        return self.reduction.preparation

    def __call__(self, x: CodedMatrix) -> Floats:
        log_ratios = self.reduction(x, capped=True).clip(-30, 30)  # The limits prevent overflow.
        return np.exp(-self.hazard * np.exp(log_ratios))


@dataclass(frozen=True)
class Errors(Stored, home="ppmsdr"):
    """The intervals of release 0.3.0: quantiles of the errors, in units of a forecast's spread."""

    quantiles: Floats  # at evenly spaced levels
    least_spread: float  # which is added to each, so that any error has a finite ratio to it
    limits: tuple[float, float]
    borrowed: float = 0
    ridge_spread: float = 0

    def interval(self, forecasts: NumericForecasts, level: float) -> Floats:
        """Return the lower and the upper bound for each row."""
        of_link = np.hypot(forecasts.sd, forecasts.extra_sd)
        spreads = (1 - self.borrowed) * of_link + self.borrowed * self.ridge_spread
        levels = np.linspace(0, 1, len(self.quantiles))
        ratios = np.interp([(1 - level) / 2, (1 + level) / 2], levels, self.quantiles)
        bounds = forecasts.mean[:, None] + (spreads[:, None] + self.least_spread) * ratios
        return bounds.clip(*self.limits)
