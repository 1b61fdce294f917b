"""CODA on held-out rows: the error of each λ, and the calibration of the final rule."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from .._search.folds import Folds, Split, deal, splits_of
from .._search.grid import require_entry
from .._search.search import Scores, Search, Trial
from .._types import Floats, Mask
from ..exceptions import ConvergenceWarning, EmptyModelWarning, warn
from ._calibration import calibration, platt
from ._direction import Direction
from ._model import MIN_CLASS_ROWS, Discriminant, TwoClasses
from ._results import CODAResult

MEASURES = ("brier", "misclassification")
MIN_TUNING_ROWS = MIN_CLASS_ROWS + 1


class HeldOutScores:
    """Each trial's detail is the held-out rows' scores, and the model's own log-odds for them."""

    warm_starts = True

    def __init__(self, problem: TwoClasses, top: float, nu: float | None) -> None:
        self.problem, self.top, self.nu, self.shape = problem, top, nu, problem.x.values.shape

    def lambda_max(self) -> float:
        return self.top

    def path(self, split: Split, grid: Floats, outcomes: Counter[str]) -> Iterable[Trial]:
        model = Discriminant(self.problem, split.train)
        rules, slopes = model.rules(model.direction.path(grid, self.nu))
        outcomes.update(model.unfinished)
        u = rules(self.problem.x.values[split.held_out])
        own = slopes * u + logit(model.positive.mean())
        return [Trial(0, detail=np.array(pair)) for pair in zip(u.T, own.T, strict=True)]


def tuned(problem: TwoClasses, model: Discriminant, search: Search, measure: str) -> Scores:
    """The negated errors."""
    classes = problem.positive.astype(np.intp)
    splits = search.folds.splits(
        len(classes), np.bincount(classes[problem.distinct]).min(), classes, problem.copies
    )
    for fold, split in enumerate(splits, 1):
        sizes = np.bincount(classes[split.train], minlength=2)
        if sizes.min() < MIN_CLASS_ROWS:
            raise ValueError(
                f"Each class needs at least {MIN_CLASS_ROWS} training rows, but without fold "
                f"{fold}, {problem.classes.tolist()[sizes.argmin()]!r} has {sizes.min()}. "
                "Choose folds that spread this class."
            )
    # The automatic grid is that of ν₀, which covers the path evenly.
    nu = None if search.grid.given is None else problem.nu
    scores = search.run(HeldOutScores(problem, model.direction.lambda_max, nu), splits)
    if problem.nu is not None and nu is None:
        direction = Direction(model.moments)
        factors = direction.rescaling(direction.path(scores.grid), problem.nu)
        # ROAD has no empty fit, so the first candidate may have no counterpart.
        require_entry(factors.max())
        kept = factors > 0
        trials = [list(itertools.compress(fold, kept)) for fold in scores.trials]
        scores = replace(scores, grid=scores.grid[kept] / factors[kept], trials=trials)

    u, own, positive = _pooled(problem, scores, slice(None))
    forecast = 1.0 * (own > 0)
    if measure == "brier":  # of calibrated probabilities, as the final fit's will be
        forecast = expit(logit(positive.mean()) + platt(u, positive)[0] * u)
    ends = np.cumsum([len(split.held_out) for split in splits])[:-1]
    errors = np.split(np.square(forecast - positive[:, None]), ends)
    return scores.rescored(-np.transpose([fold.mean(axis=0) for fold in errors]))


def _pooled(problem: TwoClasses, scores: Scores, candidates: slice) -> tuple[Floats, Floats, Mask]:
    """The scores and log-odds of all held-out rows, as rows × candidates, and their classes."""
    details = [[trial.detail for trial in fold[candidates]] for fold in scores.trials]
    u, own = np.concatenate(details, axis=2).transpose(1, 2, 0)
    return u, own, problem.positive[np.concatenate([split.held_out for split in scores.splits])]


def dealt_folds(problem: TwoClasses, model: Discriminant, count: int) -> Folds:
    """Stratified folds that need no random numbers, and do not depend on the order of the rows."""
    key = (model.key / (model.key.max() or 1)).round(9)[problem.distinct]
    positive = model.positive[problem.distinct]
    folds = deal(
        positive.astype(np.intp), key, min(count, np.bincount(positive).min()), in_turn=True
    )
    return Folds(given=splits_of(folds if problem.copies is None else folds[problem.copies]))


def fit_result(
    problem: TwoClasses,
    model: Discriminant,
    lambda_: float,
    scores: Scores | None,
    call: str,
    warns: bool = True,
) -> CODAResult:
    """The fit to all rows, calibrated on the held-out rows behind `scores`."""
    beta, balance = model.direction.path(np.array([lambda_]), problem.nu)[0], model.moments.balance
    nu = float(problem.nu or balance)
    if warns:
        _warn(
            model, beta, lambda_, nu, model.unfinished + (scores.outcomes if scores else Counter())
        )
    rule, (slope,) = model.rules(beta[None])
    shift = 0.0
    if scores is not None and beta.any():
        place = int(np.flatnonzero(scores.grid == lambda_)[0])
        u, own, positive = _pooled(problem, scores, slice(place, place + 1))
        slope, shift = calibration(u[:, 0], own[:, 0], positive) or (slope, shift)
    prior = math.log(problem.priors[1] / problem.priors[0])
    rule = replace(rule, weights=slope * rule.weights, prior_log_odds=prior + shift)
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
        y=problem.positive.astype(np.intp),
        log_odds=rule(problem.x.values)[:, 0],
        rule=rule,
    )


def _warn(
    model: Discriminant, beta: Floats, lambda_: float, nu: float, unfinished: Counter[str]
) -> None:
    if unfinished:
        searches = " and ".join(sorted(unfinished)).capitalize()
        warn(f"{searches} reached the limit on iterations before converging.", ConvergenceWarning)
    if not beta.any():
        cause = "the classes have the same mean in each."
        if model.direction.lambda_max > 0:
            entry = model.direction.lambda_max * nu / model.moments.balance
            cause = f"lambda = {lambda_:g}, and the first one enters below {entry:.3g}."
        warn(f"The fit selects no feature: {cause}", EmptyModelWarning)
