"""From a discriminant score u to log-odds that held-out rows bear out.

The model's own log-odds are slope·u plus the log prior odds. Its slope comes from the training
rows, and with many features it can be far too steep.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from .._types import Floats, Mask

# The deviance that a fitted slope must save to replace the model's: the 95% point of χ²₁.
SLOPE_THRESHOLD = 3.84
# The further deviance that a fitted shift must save: the 99% point of χ²₁.
SHIFT_THRESHOLD = 6.63

MAX_NEWTON_STEPS = 50
# Newton's method stops once the root mean square of its step in the log-odds is below this.
LOG_ODDS_TOLERANCE = 1e-7
# This keeps a row's weight positive where its probability rounds to 0 or 1.
WEIGHT_FLOOR = 1e-12
# This keeps 0/0 at 0 for an empty model, whose scores are all 0.
TINY = 1e-300


class Calibration(NamedTuple):
    """The log-odds slope·u + shift, which are added to the log prior odds."""

    slope: float
    shift: float


def platt(u: Floats, positive: Mask, *, fit_shift: bool) -> tuple[Floats, Floats]:
    """Fit a logistic regression on each column of u, and return their slopes and shifts.

    The log-odds are logit(share of class 1) + shift + slope·u, with slope ≥ 0. The shift is 0
    unless `fit_shift`. As in Platt scaling, each class's label is pulled towards ½ by two made-up
    rows, one of each class, so that the estimates stay finite if u separates the classes.
    """
    n, n_columns = u.shape
    n_1 = positive.sum()
    n_0 = n - n_1
    target = np.where(positive, (n_1 + 1) / (n_1 + 2), 1 / (n_0 + 2))[:, None]
    prior_log_odds = logit(n_1 / n)
    slope = np.zeros(n_columns)
    shift = np.zeros(n_columns)
    for _ in range(MAX_NEWTON_STEPS):
        probability = expit(prior_log_odds + shift + slope * u)
        residuals = target - probability
        weights = probability * (1 - probability) + WEIGHT_FLOOR

        # Newton's step is the weighted regression of residuals/weights on u. Once u is centred,
        # its slope and its intercept can be found one at a time.
        if fit_shift:
            centre = (weights * u).sum(axis=0) / weights.sum(axis=0)
            step_at_centre = residuals.sum(axis=0) / weights.sum(axis=0)
        else:
            centre = step_at_centre = np.zeros(n_columns)
        gradient = (residuals * (u - centre)).sum(axis=0)
        curvature = (weights * (u - centre) ** 2).sum(axis=0)
        slope_step = np.maximum(gradient / (curvature + TINY), -slope)  # It keeps slope ≥ 0.
        shift_step = step_at_centre - centre * slope_step

        # Where most probabilities are near 0 or 1, a whole step can overshoot. So it may move the
        # log-odds by at most 1 plus half their present standard deviation.
        step_size = np.sqrt(np.square(shift_step + slope_step * u).mean(axis=0))
        max_step_size = 1 + 0.5 * slope * u.std(axis=0)
        damping = np.minimum(1, max_step_size / (step_size + TINY))
        slope += damping * slope_step
        shift += damping * shift_step
        if step_size.max() < LOG_ODDS_TOLERANCE:
            break
    return slope, shift


def deviance(log_odds: Floats, positive: Mask) -> float:
    """Return −2 times the log-likelihood of the classes, given the log-odds of class 1."""
    return 2 * np.logaddexp(0, np.where(positive, -log_odds, log_odds)).sum()


def recalibrate(u: Floats, model_log_odds: Floats, positive: Mask) -> Calibration | None:
    """Return a calibration that fits held-out rows significantly better than the model, or None.

    The rows have the scores u. Three forecasts compete: the model's log-odds, a fitted slope, and
    a fitted slope and shift. Each is charged its deviance, plus a threshold for each estimate.
    """
    best = None
    least_cost = deviance(model_log_odds, positive)
    for fit_shift, penalty in [(False, SLOPE_THRESHOLD), (True, SLOPE_THRESHOLD + SHIFT_THRESHOLD)]:
        slopes, shifts = platt(u[:, None], positive, fit_shift=fit_shift)
        candidate = Calibration(slopes.item(), shifts.item())
        log_odds = logit(positive.mean()) + candidate.shift + candidate.slope * u
        cost = deviance(log_odds, positive) + penalty
        if cost < least_cost:
            best = candidate
            least_cost = cost
    return best
