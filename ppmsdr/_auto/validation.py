"""Cross-validates the whole pipeline: its accuracy, what it should borrow, and how far it errs."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr, stdtrit

from .._input.arrays import chunks
from .._input.clusters import effective_rows
from .._input.coded import narrow, with_codes
from .._input.data import Data
from .._input.target import Target
from .._search.folds import dealt
from .._search.jobs import Jobs
from .._search.rows import GOLDEN, sampling_rates, search_rows, weighted_sample
from .._types import Floats, Indices, Mask
from ..storage import Stored
from . import budgets
from .effects import Effects, estimated_effects
from .families.base import Family
from .neighbours import warn_of_neighbours
from .pipeline import MultiIndexModel, Predictor, fitted_model
from .plan import Plan
from .search.vote import Ballot, ballot_of

# Borrowing takes every column and stores rows, so all of it must gain this much in R² or log loss.
# Half as much is the least by which directions are said to fall short.
PRICE = 0.02
SHARES = np.linspace(0, 1, 51)


class HeldOut(NamedTuple):
    """The forecasts for some rows, from fits that have not seen them."""

    rows: Indices
    raised: Floats  # how many rows each stands for
    directions: Floats
    ridge: Floats
    null: Floats


class Fold(NamedTuple):
    answer: Ballot
    support: Mask
    relevance: Floats  # of each predictor, to the smoother
    held_out: HeldOut  # of at most DEEPENING_ROWS rows
    rows: Indices  # all that it holds out
    predictor: Predictor


@dataclass(frozen=True)
class Sufficiency(Stored, home="ppmsdr"):
    """What the best blend with the smoother adds to the held-out accuracy of the directions."""

    missed: float
    se: float
    leans_on: list[str]  # the predictors that the smoother uses most, of those not selected

    @property
    def holds(self) -> bool:
        return not self.missed > max(2 * self.se, PRICE / 2)


class Validation(NamedTuple):
    accuracy: Floats  # of the fit, the directions, the smoother and a constant
    borrowed: float
    frequency: Floats  # the share of the fits that selected each predictor
    errors: Any
    sufficiency: Sufficiency | None = None
    effects: Effects | None = None
    held_out: np.ndarray | None = None


def model_and_folds(
    data: Data, family: Family, plan: Plan, jobs: Jobs
) -> tuple[MultiIndexModel, list[Fold]]:
    """The search on all rows is one more job. It hears the folds' answers only once it is done."""
    tasks: list[Any] = [*_fold_tasks(data, plan), (None, None)]
    # Beside other jobs it starts first, and fits the ridge in case it is wanted. Otherwise it
    # waits until the folds have freed their memory.
    step = -1 if jobs.count > 1 else 1
    fit = partial(_fit, data, family, plan, jobs.count > 1 and plan.borrow and len(tasks) > 1)
    fits: list[Any] = jobs.run(fit, tasks[::step], "Fits", "processes")
    *folds, model = fits[::step]
    return model.advised([fold.answer for fold in folds]), folds


def _fold_tasks(data: Data, plan: Plan) -> list[tuple[Floats, Mask]]:
    """There are none if the rows, the events or their clusters are too few to hold any out."""
    target = data.target
    seen = target if target.events is None else target.take(np.flatnonzero(target.events))
    is_enough = (
        effective_rows(len(seen.values), seen.weights, None) > 2 * budgets.FEWEST_ROWS - 1e-9
    )
    if not (plan.n_fold and is_enough and (seen.clusters is None or seen.clusters.max() >= 2)):
        return []
    folds = dealt(
        data.x.values, target, 2 if data.n > budgets.MANY_ROWS else plan.n_fold, plan.random_state
    )
    # Many rows are thinned, but not rare ones, and in runs so that neighbours can be compared.
    rates = sampling_rates(target, budgets.DEEPENING_ROWS)
    is_used = np.arange(data.n) // budgets.ROWS_PER_LEVEL * GOLDEN % 1 < rates
    raised = is_used / rates
    return [(raised, folds == k) for k in range(folds.max() + 1)]


def _fit(
    data: Data, family: Family, plan: Plan, smooths: bool, raised: Floats, is_held_out: Mask | None
) -> Fold | MultiIndexModel:
    if is_held_out is not None:
        return _fold(data, raised, family, plan, is_held_out)
    model = fitted_model(data, family, replace(plan, with_se=True))
    _ = smooths and model.smoothed  # each is fitted when first read
    return model


def _fold(data: Data, raised: Floats, family: Family, plan: Plan, is_held_out: Mask) -> Fold:
    train, test = (np.flatnonzero(raised * side) for side in (~is_held_out, is_held_out))
    plan = replace(plan, share_of_rows=1 - float(is_held_out.mean()))
    model = fitted_model(weighted_sample(data, train, raised[train]), family, plan)
    new = model.data.x.columns.with_flags(data.x.values[test])
    predictor = model.predictor(
        1, np.isnan(model.data.x.columns.with_flags(data.x.values.sum(axis=0)[None]))[0]
    )
    held_out = HeldOut(test, raised[test], *predictor.parts(new), model.null(new))
    relevance = model.smoothed.relevance
    support = model.reduction.preparation.support
    return Fold(
        ballot_of(model.result),
        support,
        relevance,
        held_out,
        np.flatnonzero(is_held_out),
        predictor,
    )


def validated(model: MultiIndexModel, given: Data, folds: list[Fold]) -> Validation:
    # A gross error in y would decide every comparison, so it is capped as in the final fit.
    family = model.family
    target = replace(model.data.target, values=model.target.values[np.argsort(model.order)])
    if not folds:  # intervals then rest on the training errors, widened for what was fitted
        n = effective_rows(model.data.n, model.data.weights, None)
        inflation = n / max(n - model.directions.B.size - 2, n / 3)
        some = model.order[search_rows(model.target, budgets.DEEPENING_ROWS)[0]]
        errors = family.errors(
            model.predictor(0)(model.data.x.values[some]), target.take(some), inflation
        )
        return Validation(np.full(4, np.nan), 0.0, np.full(model.data.p, np.nan), errors)
    held = HeldOut(*map(np.concatenate, zip(*(fold.held_out for fold in folds), strict=True)))
    which = np.repeat(np.arange(len(folds)), [len(fold.held_out.rows) for fold in folds])
    data, target = replace(model.data, target=target), target.take(held.rows)
    target = replace(target, units=target.units.with_weights(target.weights_or_ones * held.raised))
    # Where the fit to all rows has no direction, it is a constant that would be blended.
    own = held.directions if model.scores.size else held.null
    share = _supported_share(family, own, held, target)
    best = family.blend(own, held.ridge, share)
    missed, se = family.gain(best, own, target, which)
    # Without a direction, a share would claim a signal, which needs more than some gain.
    units = effective_rows(len(held.rows), target.weights, target.clusters)
    if not missed > (0 if model.scores.size else stdtrit(max(units - 1, 1), ndtr(2)) * se):
        share = 0
    fit = family.blend(own, held.ridge, share := share * model.plan.borrow)
    if not model.plan.has_clusters:
        warn_of_neighbours(model.data, held.rows, family.residuals(best, target))
    accuracy = [family.accuracy(each, target, which) for each in (fit, own, held.ridge, held.null)]
    frequency = np.mean([fold.support for fold in folds], axis=0)
    sufficiency = Sufficiency(
        missed, se, _leaned_on(model, np.mean([fold.relevance for fold in folds], axis=0))
    )
    places = np.empty(data.n, np.intp)
    for k, fold in enumerate(folds):
        places[fold.rows] = k
    effects = estimated_effects(model, data, places, [fold.predictor for fold in folds])
    held_out = _for_every_row(given, folds, held.rows, family.held_out(fit), share)
    return Validation(
        np.array(accuracy),
        share,
        frequency,
        family.errors(fit, target),
        sufficiency,
        effects,
        held_out,
    )


def _for_every_row(
    data: Data, folds: list[Fold], rows: Indices, known: Floats, share: float
) -> Floats:
    """The held-out predictions in the caller's order, of which those of some `rows` are `known`."""
    found = np.empty((data.n, *known.shape[1:]))
    found[rows] = known
    for fold in folds:
        predictor = fold.predictor._replace(borrowed=share)
        rest = np.setdiff1d(fold.rows, rows, True)
        for part in (
            chunks(len(rest), narrow(data.x.values)[0].shape[1] + budgets.FEW_COLUMNS)
            if len(rest)
            else ()
        ):
            values = predictor.reduction.preparation.columns.with_flags(data.x.values[rest[part]])
            found[rest[part]] = predictor.family.held_out(predictor(values))
    if data.sources is None or data.kept is None:
        return found
    if len(np.unique(data.sources)) < data.n:
        # Counted rows differ only by the y that their folds left out, which is no prediction.
        cells = pd.util.hash_pandas_object(pd.DataFrame(with_codes(data.x.values)), index=False)
        found = pd.DataFrame(found).groupby(cells).transform("mean").to_numpy().reshape(found.shape)
    placed = np.full((len(data.kept), *known.shape[1:]), np.nan)
    placed[data.sources] = found
    return placed


def _supported_share(family: Family, own: Floats, held: HeldOut, target: Target) -> float:
    """The one with the least loss plus its price. That is convex, so it cannot jump."""

    def loss(forecasts: Floats) -> float:
        return float(np.average(family.losses(forecasts, target), weights=target.weights))

    prices = PRICE * min(loss(held.null), 1) * SHARES
    return float(
        SHARES[np.argmin([loss(family.blend(own, held.ridge, share)) for share in SHARES] + prices)]
    )


def _leaned_on(model: MultiIndexModel, relevance: Floats) -> list[str]:
    """Those that are not selected, yet have over half of an even share of the squared slopes."""
    order, is_out = np.argsort(-relevance, kind="stable"), ~model.reduction.preparation.support
    names, least = model.data.x.columns.names, 0.5 / (np.count_nonzero(relevance) or 1)
    return [names[j] for j in order[: budgets.POOL] if is_out[j] and relevance[j] > least]
