"""Prediction intervals for a numeric y, from the errors of its forecasts."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from .._input.clusters import effective_rows
from .._input.target import Target
from .._types import Floats
from ..storage import Stored
from . import budgets


@dataclass(frozen=True)
class Intervals(Stored, home="ppmsdr"):
    """An error is a scale times a ratio. The scale is its expected size, given the forecast."""

    centre: float
    slopes: Floats  # of the scale, on what `_signs_of_error` gives
    log_odds: Floats  # of some levels
    ratios: Floats  # their quantiles
    limits: tuple[float, float]

    @classmethod
    def of(
        cls, forecasts: Floats, target: Target, inflation: float, limits: tuple[float, float]
    ) -> "Intervals":
        errors, weights = target.values - forecasts[:, 0], target.weights_or_ones
        signs = _signs_of_error(forecasts, centre := float(np.median(forecasts[:, 0])))
        size = np.average(np.abs(errors), weights=weights) + 1e-9 * np.ptp(target.values) + 1e-100
        means = np.average(signs, 0, weights)
        slopes = size / len(means) / np.where(means > 0, means, np.inf)
        # These steps climb Laplace's likelihood. Few of them leave it near equal parts, as a prior
        # would.
        for _ in range(int(effective_rows(len(errors), weights, None) ** 0.5)):
            parts = (
                signs
                * (
                    weights * (signs @ slopes) / (scales := _scales(signs @ slopes, forecasts)) ** 2
                )[:, None]
            )
            slopes *= np.sqrt(
                (np.abs(errors) + 1e-9 * size) / scales @ parts / (parts.sum(axis=0) + 1e-300)
            )
        order = np.argsort(ratios := inflation * errors / _scales(signs @ slopes, forecasts))
        # A new row falls below the k-th of n with chance k/(n + 1).
        weights = weights[order] / weights.mean()
        log_odds = logit((weights.cumsum() - weights / 2 + 0.5) / (len(weights) + 1))
        grid = np.linspace(log_odds[0], log_odds[-1], budgets.TUNING_ROWS)
        return cls(centre, slopes, grid, np.interp(grid, log_odds, ratios[order]), limits)

    def interval(self, forecasts: Floats, level: float) -> Floats:
        """Past the levels that the rows support, the tails go on as a logistic distribution's."""
        wanted, known = logit([(1 - level) / 2, (1 + level) / 2]), self.log_odds[[0, -1]]
        ends = np.interp(wanted, self.log_odds, self.ratios)
        ends += (wanted - wanted.clip(*known)) * np.ptp(self.ratios) / np.ptp(known)
        scales = _scales(_signs_of_error(forecasts, self.centre) @ self.slopes, forecasts)
        return (forecasts[:, :1] + scales[:, None] * ends).clip(*self.limits)


def _signs_of_error(forecasts: Floats, centre: float) -> Floats:
    """A constant, the link's spread, the two fits' disagreement, and how far out the mean lies."""
    offsets = forecasts[:, 0] - centre
    return np.c_[
        np.ones(len(offsets)), forecasts[:, [1, 3]], offsets.clip(min=0), -offsets.clip(max=0)
    ]


def _scales(learnt: Floats, forecasts: Floats) -> Floats:
    """The expected size of a normal error is √(2/π) of its standard deviation."""
    return np.hypot(learnt, (2 / np.pi) ** 0.5 * forecasts[:, 2]) + 1e-100
