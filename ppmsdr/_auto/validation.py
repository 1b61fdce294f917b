"""Cross-validates the whole procedure: its accuracy, what it should borrow, and how far it errs."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from .._input.clusters import effective_rows, totals
from .._input.data import Data
from .._input.filling import fitted_filler
from .._input.survival import concordance
from .._input.target import Target
from .._search.folds import dealt
from .._search.jobs import Jobs
from .._types import Floats, Indices, Mask
from ..storage import Stored
from .borrowing import fitted_ridge
from .curves import chance_of_outcome, restricted_mean, time_grid
from .link import AnyLink, fitted_link, outputs_of, sign_limits
from .search.procedure import Plan, find

# Fewer rows than this leave none to hold out.
FEWEST = 4.5
# With more rows than this, the first fold alone is held out, and of at most so many rows.
MANY_ROWS, MOST_ROWS = 10_000, 25_000
# Predictions borrow only if that gains so much in R², or in log loss.
WORTH_BORROWING = 0.01
# Where nothing was found, it must gain up to so much more.
MOST_DOUBT = 0.02
SHARES = np.linspace(0, 1, 21)
# So many quantiles of the errors are kept for intervals.
QUANTILES = 1001


class Forecasts(NamedTuple):
    """Each has a row for each held-out row.

    The columns are the mean of y and its spread, the probabilities of the classes, or the mean
    survival time and the chance of what was seen.
    """

    sparse: Floats
    ridge: Floats
    null: Floats


@dataclass(frozen=True)
class Errors(Stored, home="ppmsdr"):
    """How far a numeric y falls from its forecast, in units of the forecast's spread."""

    quantiles: Floats  # at evenly spaced levels
    least_spread: float  # which is added to each, so that any error has a finite ratio to it
    limits: tuple[float, float]

    @classmethod
    def of(cls, forecasts: Floats, target: Target, inflation: float = 1) -> "Errors":
        y = target.values
        weights = target.weights_or_ones
        least = 0.05 * np.average(forecasts[:, 1], weights=weights) + 1e-9 * np.ptp(y) + 1e-300
        order = np.argsort(errors := (y - forecasts[:, 0]) / (forecasts[:, 1] + least))
        # A new row falls below the k-th of n with chance k/(n + 1).
        levels = (weights[order].cumsum() - weights[order] / 2 + 0.5) / (weights.sum() + 1)
        quantiles = np.interp(np.linspace(0, 1, QUANTILES), levels, errors[order])
        return cls(inflation * quantiles, float(least), sign_limits(y))

    def interval(self, forecasts: Floats, level: float) -> Floats:
        ends = np.interp([1 - level, 1 + level], np.linspace(0, 2, QUANTILES), self.quantiles)
        return (forecasts[:, :1] + (forecasts[:, 1:] + self.least_spread) * ends).clip(*self.limits)


class Ordered(NamedTuple):
    """Some raw rows, in an order of their own. x is copied only when a fold needs it."""

    data: Data
    rows: Indices
    target: Target  # of those rows

    def only(self, places: Indices) -> "Ordered":
        return Ordered(self.data, self.rows[places], self.target.take(places))

    def copied(self) -> Data:
        return replace(self.data.take(self.rows), target=self.target)


class Validation(NamedTuple):
    accuracy: Floats  # of the fit, the ridge and a constant
    borrowed: float
    kept: Floats  # the share of the fits that selected each predictor
    errors: Errors | None
    n_fold: int


def can_hold_out(target: Target) -> bool:
    """Whether there are enough rows or events, in enough clusters."""
    rows = target if target.events is None else target.take(np.flatnonzero(target.events))
    is_spread = rows.clusters is None or rows.clusters.max() >= 2
    return bool(is_spread and effective_rows(len(rows.values), rows.weights, None) >= FEWEST)


def blended(sparse: Floats, ridge: Floats, share: float) -> Floats:
    return (1 - share) * sparse + share * ridge


def validated(data: Ordered, plan: Plan, n_fold: int, is_empty: bool, jobs: Jobs) -> Validation:
    """`is_empty` says that the fit to all rows has no direction."""
    count = 1 if (n := len(data.rows)) > MANY_ROWS else None
    if n > MOST_ROWS:
        data = data.only(np.arange(0, n, (n - 1) // MOST_ROWS + 1))
    folds = dealt(data.target, n_fold, plan.random_state)
    masks = [folds == k for k in range(folds.max() + 1)][:count]
    results = jobs.run(partial(_held_out, data, plan), [(mask,) for mask in masks], "Folds")
    fits, supports = zip(*results, strict=True)
    sparse, ridge, null = (np.vstack(parts) for parts in zip(*fits, strict=True))
    rows = np.concatenate([np.flatnonzero(mask) for mask in masks])
    target = data.target.take(rows)
    if target.labels is not None:
        target = replace(target, values=np.unique(data.target.values, return_inverse=True)[1][rows])
    weights = target.weights_or_ones
    own = null if is_empty else sparse
    losses = np.array([_losses(blended(own, ridge, share), target) for share in SHARES])
    gains = losses[0] - losses
    mean = np.average(gains, 1, weights)
    deviations = totals((gains - mean[:, None]) * weights, target.clusters)
    error = np.linalg.norm(deviations, axis=1) / weights.sum()
    # Where nothing was found the ridge alone would claim a signal, so doubt counts against it.
    # Once it is worth borrowing at all, doubt counts for it, since it is the steadier of the two.
    is_worthwhile = (mean - is_empty * error.clip(max=MOST_DOUBT)).max() > WORTH_BORROWING
    share = SHARES[(mean + 2 * error).argmax()] if is_worthwhile else 0.0
    forecasts = blended(sparse, ridge, share)
    accuracy = [_accuracy(each, target, folds[rows]) for each in (forecasts, ridge, null)]
    errors = Errors.of(forecasts, target) if target.kind == "numbers" else None
    return Validation(
        np.array(accuracy), float(share), np.mean(supports, axis=0), errors, len(masks)
    )


def unvalidated(link: AnyLink, scores: Floats, target: Target, slopes: int, p: int) -> Validation:
    """Intervals then rest on the training errors, widened for the `slopes` that were fitted."""
    n, errors = effective_rows(len(scores), target.weights, None), None
    if target.kind == "numbers":
        errors = Errors.of(link(scores), target, n / max(n - slopes - 2, n / 3))
    return Validation(np.full(3, np.nan), 0.0, np.full(p, np.nan), errors, 0)


def _held_out(data: Ordered, plan: Plan, held_out: Mask) -> tuple[Forecasts, Mask]:
    train, test = (data.only(np.flatnonzero(mask)) for mask in (~held_out, held_out))
    found = find(train.copied(), plan)
    ridge, new = fitted_ridge(found.preparation, found.data), test.copied().x.values
    if found.preparation.filler is None and np.isnan(new).any():
        new = fitted_filler(train.copied().x.values, None, np.arange(0))(new)[0]
    scores, target = found.scores, found.data.target
    outputs = [
        outputs_of(fitted_link(scores, target, found.directions), found.reduction, new),
        ridge(new),
        fitted_link(scores[:, :0], target, found.directions)(new[:, :0]),
    ]
    if target.labels is not None:
        # A class that the training rows lack gets the chance of half a row.
        floor = 0.5 / max(target.effective_weights().sum(), len(target.labels))
        seen = np.isin(np.unique(data.target.values), target.values)
        for k, each in enumerate(outputs):
            outputs[k] = np.full((len(new), len(seen)), floor)
            outputs[k][:, seen] = softmax(each, axis=1) * (1 - np.sum(~seen) * floor)
    if target.events is not None:
        grid = time_grid(target)
        outputs = [
            np.c_[restricted_mean(each, grid), chance_of_outcome(each, grid, test.target)]
            for each in outputs
        ]
    return Forecasts(*outputs), found.reduction.preparation.support


def _losses(forecasts: Floats, target: Target) -> Floats:
    """Each row's log loss, or its squared error over the variance of y."""
    y = target.values
    if target.events is not None:  # per event, since censored rows say little
        return -np.log(forecasts[:, 1].clip(min=1e-6)) / max(target.events.mean(), 1 / len(y))
    if target.labels is not None:
        return -np.log(forecasts[np.arange(len(y)), y.astype(np.intp)].clip(min=1e-15))
    variance = np.average(
        np.square(y - np.average(y, weights=target.weights)), weights=target.weights
    )
    return np.square(y - forecasts[:, 0]) / (variance or 1)


def _accuracy(forecasts: Floats, target: Target, folds: Indices) -> float:
    """R², the log loss, or the concordance within folds, whose forecasts are on one scale."""
    weights = target.effective_weights()
    if target.events is None:
        loss = np.average(_losses(forecasts, target), weights=weights)
        return 1 - loss if target.labels is None else loss
    parts = forecasts[:, 0], target.values, target.events, weights
    each = np.array([concordance(*(part[folds == k] for part in parts)) for k in np.unique(folds)])
    return each[~np.isnan(each)].mean() if np.isfinite(each).any() else np.nan
