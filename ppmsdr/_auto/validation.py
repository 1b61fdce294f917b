"""Cross-validates the whole pipeline: its accuracy, what it should borrow, and how far it errs."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._input.clusters import effective_rows, totals
from .._input.data import Data
from .._search.folds import dealt
from .._search.jobs import Jobs
from .._search.rows import sampling_rates, weighted_sample
from .._types import Floats, Indices, Mask
from . import budgets
from .families.base import Family
from .neighbours import warn_of_neighbours
from .pipeline import MultiIndexModel, blended, fitted_model
from .plan import Plan
from .search.directions import Answer

# Predictions borrow only if that gains so much in R², or in log loss.
WORTH_BORROWING = 0.01
# Where nothing was found, it must gain up to so much more.
MOST_DOUBT = 0.02
SHARES = np.linspace(0, 1, 21)


class Fold(NamedTuple):
    """What a fit to the other rows selects, and its forecasts for these."""

    rows: Indices
    answer: Answer
    support: Mask
    directions: Floats
    ridge: Floats
    null: Floats


class Validation(NamedTuple):
    accuracy: Floats  # of the fit, the ridge and a constant
    borrowed: float
    frequency: Floats  # the share of the fits that selected each predictor
    errors: Any


def fitted_folds(data: Data, family: Family, plan: Plan, jobs: Jobs) -> list[Fold]:
    """There are none if the rows, the events or their clusters are too few to hold any out."""
    target = data.target
    seen = target if target.events is None else target.take(np.flatnonzero(target.events))
    is_enough = (
        effective_rows(len(seen.values), seen.weights, None) > 2 * budgets.FEWEST_ROWS - 1e-9
    )
    if not (plan.n_fold and is_enough and (seen.clusters is None or seen.clusters.max() >= 2)):
        return []
    folds = dealt(data.x.values, target, plan.n_fold, plan.random_state)
    count, rows = 1 if data.n > budgets.MANY_ROWS else folds.max() + 1, np.arange(data.n)
    # Many rows are thinned, but not rare ones, and in runs so that neighbours can be compared.
    rates = sampling_rates(target, budgets.DEEPENING_ROWS * 5 // 4)[1]
    is_used = rows // budgets.ROWS_PER_LEVEL * (5**0.5 - 1) / 2 % 1 < rates
    splits = [(rows[is_used & (folds != k)], rows[is_used & (folds == k)]) for k in range(count)]
    return jobs.run(partial(_fold, data, 1 / rates, family, plan), splits, "Folds")


def _fold(
    data: Data, raised: Floats, family: Family, plan: Plan, train: Indices, test: Indices
) -> Fold:
    model = fitted_model(weighted_sample(data, train, raised[train]), family, plan)
    new = model.data.x.columns.with_flags(data.x.values[test])
    predictor = model.predictor(1, np.isnan(new.sum(axis=0)))
    own, ridge = predictor._replace(borrowed=0)(new), family.forecasts(predictor.ridge(new))
    return Fold(
        test,
        model.procedure.answer(),
        model.reduction.preparation.support,
        own,
        ridge,
        model.null(len(test)),
    )


def validated(model: MultiIndexModel, folds: list[Fold]) -> Validation:
    family, is_empty = model.family, model.scores.size == 0
    if not folds:  # intervals then rest on the training errors, widened for what was fitted
        n = effective_rows(model.data.n, model.data.weights, None)
        inflation = n / max(n - model.directions.B.size - 2, n / 3)
        errors = family.errors(model.link(model.scores), model.target, inflation)
        return Validation(np.full(3, np.nan), 0.0, np.full(model.data.p, np.nan), errors)
    rows, _, supports, *parts = zip(*folds, strict=True)
    own, ridge, null = map(np.vstack, parts)
    # A gross error in y would decide every comparison, so it is capped as in the final fit.
    y = model.target.values[np.argsort(model.order)]
    target = replace(model.data.target, values=y).take(np.concatenate(rows))
    weights, which = target.weights_or_ones, np.repeat(np.arange(len(rows)), list(map(len, rows)))
    first = null if is_empty else own
    losses = np.array([family.losses(blended(first, ridge, share), target) for share in SHARES])
    gains = losses[0] - losses
    mean = np.average(gains, 1, weights)
    deviations = totals((gains - mean[:, None]) * weights, target.clusters)
    error = np.linalg.norm(deviations, axis=1) / weights.sum()
    # Where nothing was found the ridge alone would claim a signal, so doubt counts against it.
    # Once it is worth borrowing at all, doubt counts for it, since it is the steadier of the two.
    is_worthwhile = (mean - is_empty * error.clip(max=MOST_DOUBT)).max() > WORTH_BORROWING
    share = float(SHARES[(mean + 2 * error).argmax()]) if is_worthwhile else 0.0
    forecasts = blended(own, ridge, share)
    warn_of_neighbours(model.data, np.concatenate(rows), family.residuals(forecasts, target))
    accuracy = np.array([family.accuracy(each, target, which) for each in (forecasts, ridge, null)])
    return Validation(accuracy, share, np.mean(supports, axis=0), family.errors(forecasts, target))
