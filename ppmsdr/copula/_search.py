"""CODA on held-out rows: the error of each λ, and the calibration of the final rule."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from .._search.folds import Folds, Split, deal, splits_of
from .._search.grid import check_lambda_max
from .._search.search import Scores, Search, Trial
from .._types import Floats, Mask
from ..exceptions import ConvergenceWarning, EmptyModelWarning, warn
from ._calibration import Calibration, platt, recalibrate
from ._direction import Direction
from ._model import MIN_CLASS_ROWS, Discriminant, TwoClasses
from ._results import CODAResult

MEASURES = ("brier", "misclassification")
# Each class must still have enough rows when one is held out.
MIN_TUNING_ROWS = MIN_CLASS_ROWS + 1
# The keys that deal rows into folds are rounded, so that rounding errors do not break their ties.
KEY_DECIMALS = 9


class _HeldOutForecasts(NamedTuple):
    """The discriminant scores u of held-out rows, and the model's log-odds before calibration."""

    u: Floats
    log_odds: Floats


class HeldOutScores:
    """CODA as the search sees it.

    An error depends on a calibration over all folds. So a trial has no score yet, and only keeps
    its forecasts as its detail.
    """

    warm_starts = True

    def __init__(self, problem: TwoClasses, lambda_max: float, nu: float | None) -> None:
        self.problem = problem
        self.nu = nu
        self.shape = problem.x.values.shape
        self._lambda_max = lambda_max

    def lambda_max(self) -> float:
        return self._lambda_max

    def path(self, split: Split, grid: Floats, outcomes: Counter[str]) -> Iterable[Trial]:
        """Fit the margins, the moments and each λ to the training rows, and forecast the others."""
        model = Discriminant(self.problem, split.train)
        betas = model.direction.path(grid, self.nu)
        outcomes.update(model.unconverged)
        rules, slopes = model.rules(betas)
        u = rules(self.problem.x.values[split.held_out])
        log_odds = slopes * u + logit(model.positive.mean())
        return [
            Trial(score=0, detail=_HeldOutForecasts(u[:, k], log_odds[:, k]))
            for k in range(len(grid))
        ]


def tuned(problem: TwoClasses, model: Discriminant, search: Search, measure: str) -> Scores:
    """Cross-validate the candidates for λ. `model` is that of all rows.

    Each score is the negated error by `measure`, since the search takes the highest.
    """
    splits = _checked_splits(problem, search.folds)
    lambda_max = model.direction.lambda_max
    if search.grid.given is not None:
        scores = search.run(HeldOutScores(problem, lambda_max, problem.nu), splits)
    else:
        # The automatic grid is always that of ν₀, which covers the path evenly.
        scores = search.run(HeldOutScores(problem, lambda_max, nu=None), splits)
        if problem.nu is not None:
            scores = _relabelled(scores, model, problem.nu)
    return scores.rescored(-_fold_errors(problem, scores, measure))


def _checked_splits(problem: TwoClasses, folds: Folds) -> list[Split]:
    """Return stratified splits, or the caller's, if each training set has both classes."""
    labels = problem.labels
    splits = folds.splits(len(labels), problem.smaller_class_size, labels, problem.copies)
    for fold, split in enumerate(splits, start=1):
        sizes = np.bincount(labels[split.train], minlength=2)
        if sizes.min() < MIN_CLASS_ROWS:
            raise ValueError(
                f"Each class needs at least {MIN_CLASS_ROWS} training rows, but without fold "
                f"{fold}, {problem.classes.tolist()[sizes.argmin()]!r} has {sizes.min()}. "
                "Choose folds that spread this class."
            )
    return splits


def _relabelled(scores: Scores, model: Discriminant, nu: float) -> Scores:
    """Replace each λ under ν₀ by the one that gives the same fit to all rows under ν."""
    direction = Direction(model.moments)  # A new solver leaves the model's warm start alone.
    inverse_scales = direction.inverse_scales(direction.path(scores.grid), nu)
    # ROAD has no empty fit, so the first candidate may have no counterpart.
    check_lambda_max(inverse_scales.max())
    kept = inverse_scales > 0
    trials = [list(itertools.compress(fold, kept)) for fold in scores.trials]
    return replace(scores, grid=scores.grid[kept] / inverse_scales[kept], trials=trials)


def _fold_errors(problem: TwoClasses, scores: Scores, measure: str) -> Floats:
    """Return the mean squared error of the held-out forecasts, as candidates × folds.

    For the Brier score a forecast is a probability, which is calibrated as the final fit's will
    be. For misclassification it is the predicted class, as 0 or 1.
    """
    held_out = _pooled_forecasts(scores, candidates=slice(None))
    positive = _pooled_classes(problem, scores)
    if measure == "brier":
        slopes, _ = platt(held_out.u, positive, fit_shift=False)
        forecasts = expit(logit(positive.mean()) + slopes * held_out.u)
    else:
        forecasts = (held_out.log_odds > 0).astype(float)
    errors = np.square(forecasts - positive.astype(float)[:, None])
    fold_ends = np.cumsum([len(split.held_out) for split in scores.splits])
    return np.transpose([fold.mean(axis=0) for fold in np.split(errors, fold_ends[:-1])])


def _pooled_forecasts(scores: Scores, candidates: slice) -> _HeldOutForecasts:
    """Return the forecasts of all held-out rows, fold after fold, as rows × candidates."""
    folds = [[trial.detail for trial in fold[candidates]] for fold in scores.trials]
    u = np.hstack([[forecasts.u for forecasts in fold] for fold in folds])
    log_odds = np.hstack([[forecasts.log_odds for forecasts in fold] for fold in folds])
    return _HeldOutForecasts(u.T, log_odds.T)


def _pooled_classes(problem: TwoClasses, scores: Scores) -> Mask:
    """Return whether each row of `_pooled_forecasts` is of class 1."""
    return problem.positive[np.concatenate([split.held_out for split in scores.splits])]


def dealt_folds(problem: TwoClasses, model: Discriminant, count: int) -> Folds:
    """Return stratified folds that need no random numbers, and ignore the order of the rows.

    The records of each class are sorted by the model's `row_keys`, and dealt out like cards.
    """
    records = problem.distinct
    keys = (model.row_keys / (model.row_keys.max() or 1)).round(KEY_DECIMALS)
    n_folds = min(count, problem.smaller_class_size)
    folds = deal(problem.labels[records], keys[records], n_folds, in_turn=True)
    if problem.copies is not None:
        folds = folds[problem.copies]
    return Folds(given=splits_of(folds))


def fit_result(
    problem: TwoClasses,
    model: Discriminant,
    lambda_: float,
    scores: Scores | None,
    call: str,
    warns: bool = True,
) -> CODAResult:
    """Fit all rows at one λ, and build the result.

    If there are `scores`, λ is one of their candidates, and their held-out rows calibrate the rule.
    """
    (beta,) = model.direction.path(np.array([lambda_]), problem.nu)
    nu = float(problem.nu or model.moments.nu_0)
    if warns:
        _warn_if_unconverged(model, scores)
        if not beta.any():
            _warn_of_empty_model(model, lambda_, nu)

    # The rule gives the score u, and the log-odds are slope·u + shift plus the log prior odds.
    # The model's own slope serves unless the held-out rows call for another.
    rule, model_slopes = model.rules(beta[None])
    calibration = Calibration(slope=model_slopes.item(), shift=0.0)
    if scores is not None and beta.any():
        calibration = _held_out_calibration(problem, scores, lambda_) or calibration
    prior_log_odds = math.log(problem.priors[1] / problem.priors[0])
    rule = replace(
        rule,
        weights=calibration.slope * rule.weights,
        prior_log_odds=prior_log_odds + calibration.shift,
    )
    return CODAResult(
        coef=beta / model.moments.unit,
        selected=rule.features,
        classes=problem.classes,
        priors=problem.priors,
        lambda_=lambda_,
        nu=nu,
        margins=problem.margins,
        correlation=problem.correlation,
        projection=problem.projection,
        n=len(problem.positive),
        p=len(beta),
        call=call,
        feature_names=problem.x.columns.names,
        named=problem.x.columns.named,
        unit=model.moments.unit,
        y=problem.labels,
        log_odds=rule(problem.x.values)[:, 0],
        rule=rule,
    )


def _held_out_calibration(
    problem: TwoClasses, scores: Scores, lambda_: float
) -> Calibration | None:
    """Return the calibration that the held-out rows call for at one candidate, if any."""
    k = scores.grid.tolist().index(lambda_)
    held_out = _pooled_forecasts(scores, candidates=slice(k, k + 1))
    return recalibrate(held_out.u[:, 0], held_out.log_odds[:, 0], _pooled_classes(problem, scores))


def _warn_if_unconverged(model: Discriminant, scores: Scores | None) -> None:
    """Warn of the solvers that reached their limit, on all rows or in any fold."""
    unconverged = set(model.unconverged)
    if scores is not None:
        unconverged.update(scores.outcomes)
    if unconverged:
        solvers = " and ".join(sorted(unconverged)).capitalize()
        warn(f"{solvers} reached the limit on iterations before converging.", ConvergenceWarning)


def _warn_of_empty_model(model: Discriminant, lambda_: float, nu: float) -> None:
    """Warn that no feature is selected, and say at which λ the first would be."""
    if model.direction.lambda_max > 0:
        entry = model.direction.lambda_max * nu / model.moments.nu_0
        cause = f"lambda = {lambda_:g}, and the first one enters below {entry:.3g}."
    else:
        cause = "the classes have the same mean in each."
    warn(f"The fit selects no feature: {cause}", EmptyModelWarning)
