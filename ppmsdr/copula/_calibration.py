"""From a discriminant score u to log-odds that held-out rows bear out.

The model's own log-odds are slope·u plus the log prior odds. Its slope comes from the training
rows, and with many features it can be far too steep.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from .._types import Floats, Mask

# What a fitted constant must save in deviance before it replaces the model's own.
SLOPE_THRESHOLD, SHIFT_THRESHOLD = 3.84, 6.63


class Calibration(NamedTuple):
    slope: float
    shift: float


def platt(u: Floats, positive: Mask, shifts: bool = False) -> tuple[Floats, Floats]:
    """For each column of u, the slope and the shift of the logistic regression on it.

    The labels are pulled in by one row of each class, so that separation leaves both finite.
    """
    ones, n = positive.sum(), len(positive)
    target = np.where(positive, (ones + 1) / (ones + 2), 1 / (n - ones + 2))[:, None]
    (slope, shift), prior = np.zeros((2, u.shape[1])), logit(ones / n)
    for _ in range(50):
        chance = expit(prior + shift + slope * u)
        miss, bend = target - chance, chance * (1 - chance) + 1e-12
        middle = shifts * (bend * u).sum(axis=0) / bend.sum(axis=0)
        step = (miss * (u - middle)).sum(axis=0) / ((bend * (u - middle) ** 2).sum(axis=0) + 1e-300)
        step = np.maximum(step, -slope)
        move = shifts * miss.sum(axis=0) / bend.sum(axis=0) - middle * step
        # Where most chances are near 0 or 1, a whole Newton step can overshoot.
        change = np.sqrt(np.square(move + step * u).mean(axis=0))
        damping = np.minimum(1, (1 + 0.5 * slope * u.std(axis=0)) / (change + 1e-300))
        slope, shift = slope + damping * step, shift + damping * move
        if change.max() < 1e-7:
            break
    return slope, shift


def deviance(log_odds: Floats, positive: Mask) -> float:
    return 2 * np.logaddexp(0, np.where(positive, -log_odds, log_odds)).sum()


def calibration(u: Floats, own: Floats, positive: Mask) -> Calibration | None:
    """What should replace the model's slope, judged on held-out scores u and its `own` log-odds."""
    best, least, penalty = None, deviance(own, positive), 0.0
    for shifts in (False, True):
        slope, shift = (float(value[0]) for value in platt(u[:, None], positive, shifts))
        penalty += SHIFT_THRESHOLD if shifts else SLOPE_THRESHOLD
        cost = deviance(logit(positive.mean()) + shift + slope * u, positive) + penalty
        if cost < least:
            best, least = Calibration(slope, shift), cost
    return best
