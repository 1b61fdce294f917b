"""Judges the held-out forecasts: how accurate they are, and how much is worth borrowing."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr, stdtrit

from ..._input.target import Target
from ..._types import Indices
from ..families.base import Family, Gain, Tempering
from ..model.links import LinkFunction
from ..pipeline import MultiIndexModel
from .folds import Fold

# Borrowing needs every column and stores rows, so all of it must gain this much in R² or log loss.
BORROWING_PRICE = 0.02
BORROWED_SHARES = np.linspace(0, 1, 51)


class Validation(NamedTuple):
    """The verdict of the folds, and the held-out rows of all of them on which it rests."""

    borrowed: float
    accuracy: dict[str, float]  # of the "fit", the "directions", the "ridge" and the "null" model
    gain: Gain  # of the best blend over the directions alone
    rows: Indices
    target: Target  # of those rows
    forecasts: Any  # of those rows, with the share that is borrowed
    best_forecasts: Any  # the same with the best share, even if that is not borrowed
    tempered: Callable[[LinkFunction], LinkFunction]  # what those forecasts' links went through


def validate(model: MultiIndexModel, folds: list[Fold]) -> Validation:
    """Pool the forecasts of the folds, choose the share to borrow, and measure the accuracy."""
    family = model.family
    parts = [fold.held_out for fold in folds]
    rows = np.concatenate([part.sample.rows for part in parts])
    sampling_weights = np.concatenate([part.sample.sampling_weights for part in parts])
    fold_numbers = np.repeat(np.arange(len(parts)), [len(part.sample.rows) for part in parts])

    # A gross error in y would decide every comparison, so it is capped as in the final fit.
    target = model.data.target.take(rows)
    target = target.with_units(target.units.with_weights(target.units.weights * sampling_weights))

    of_ridge = family.concatenate([part.of_ridge for part in parts])
    of_null = family.concatenate([part.of_null for part in parts])
    has_directions = model.directions.d > 0
    if has_directions:
        forecasts = family.concatenate([part.of_directions for part in parts])
        tempering = family.tempering(forecasts, target)
    else:  # The final fit would then blend a constant, whatever the folds have found.
        tempering = Tempering.none(of_null)
    of_directions = tempering.held_out

    best_share = _best_share(family, of_directions, of_ridge, of_null, target)
    best_forecasts = family.blend(of_directions, of_ridge, best_share)
    gain = family.gain(best_forecasts, of_directions, target, fold_numbers)
    is_borrowed = model.plan.borrow and _is_enough(gain, has_directions, target)
    borrowed = best_share if is_borrowed else 0.0

    forecasts = family.blend(of_directions, of_ridge, borrowed)
    compared = {"fit": forecasts, "directions": of_directions, "ridge": of_ridge, "null": of_null}
    accuracy = {name: family.accuracy(compared[name], target, fold_numbers) for name in compared}
    return Validation(
        borrowed, accuracy, gain, rows, target, forecasts, best_forecasts, tempering.of_link
    )


def _best_share(
    family: Family, of_directions: Any, of_ridge: Any, of_null: Any, target: Target
) -> float:
    """Find the share with the least held-out loss plus its price.

    That is convex, so it is steady.
    """

    def mean_loss(forecasts: Any) -> float:
        return target.units.mean(family.losses(forecasts, target))

    # Where even a constant has a small loss, as for a rare class, the price is as much smaller.
    prices = BORROWING_PRICE * min(mean_loss(of_null), 1) * BORROWED_SHARES
    losses = [mean_loss(family.blend(of_directions, of_ridge, share)) for share in BORROWED_SHARES]
    return float(BORROWED_SHARES[np.argmin(losses + prices)])


def _is_enough(gain: Gain, has_directions: bool, target: Target) -> bool:
    """Decide whether a gain justifies borrowing.

    Beside directions, any gain does. Without them a share would claim a signal, so it takes two
    standard errors, or with few units as many as Student's distribution asks for that level.
    """
    if has_directions:
        return gain.estimate > 0
    df = max(target.units.effective_count - 1, 1)
    return bool(gain.estimate > stdtrit(df, ndtr(2)) * gain.se)
