"""Adds directions one at a time. A path is the list of the best fits for d = 0, 1, 2 and so on."""

import numpy as np

from ..._types import Floats
from .. import budgets
from ..families.base import Family
from ..model.forward import ForwardModel, IndexFit
from ..model.link_fit import COLD, TRIAL
from .criterion import Criterion
from .refinement import fit_with_kept, refine

# The links of so many starts are fitted for each d, and the best of them climb so many steps.
TRIED_STARTS = 6
CLIMBING_STARTS = 3
TRIAL_STEPS = 2
# y is fitted on its own scale if that gains this much, in twice the log marginal likelihood.
OWN_SCALE_MARGIN = 10


def start_path(criterion: Criterion, family: Family) -> tuple[Criterion, list[IndexFit]]:
    """Fit the first direction on the ranks of y, and then choose the scale of y.

    y's own scale suits a precise measurement with additive noise. The criterion that is returned is
    for the chosen scale.
    """
    path = extend_path(criterion, [criterion.model.empty], wanted=1)
    has_scale = len(criterion.model.links.likelihood.parts) == 2
    if len(path) == 1 or not (has_scale and family.has_own_scale):
        return criterion, path

    on_ranks = path[1]
    unranked = criterion.on_own_scale(family)
    model = unranked.model
    fit = model.fit_at(on_ranks.columns, on_ranks.B, model.empty.link, COLD)
    if fit is None:
        return criterion, path
    fit = model.climb(fit, TRIAL_STEPS)
    to_beat = criterion.model.links.log_evidence(on_ranks.link) + OWN_SCALE_MARGIN
    if model.links.log_evidence(fit.link) < to_beat:
        return criterion, path
    return unranked, [model.empty, refine(unranked, fit)]


def extend_path(criterion: Criterion, path: list[IndexFit], wanted: int | None) -> list[IndexFit]:
    """Add fits until one has the `wanted` directions, or without that until one is no better."""
    most = budgets.MAX_DIRECTIONS if wanted is None else min(wanted, budgets.MAX_DIRECTIONS)
    while path[-1].d < most:
        if wanted is None and best_on_path(criterion, path) is not path[-1]:
            break
        is_forced = wanted is not None or path[-1].d == 0
        larger = add_direction(criterion, path[-1], is_forced)
        if larger is None:
            break
        path = [*path, larger]
    return path


def evidence_along(criterion: Criterion, path: list[IndexFit]) -> Floats:
    """Return the evidence for each d on a path.

    Up to d = 1 it is G. A larger fit adds its `_rise` over the best before it. Pooled predictors
    can only add to that, so the fit without them is asked too.
    """
    evidence = np.array([criterion(fit) for fit in path])
    best = 1
    for d in range(2, len(path)):
        versions = [path[d], path[d].before_pooling]
        rise = max(_rise(criterion, path[best], fit) for fit in versions if fit is not None)
        evidence[d] = evidence[best] + rise
        if rise > 0:
            best = d
    return evidence


def _rise(criterion: Criterion, smaller: IndexFit, larger: IndexFit) -> float:
    """Return the rise in G from one fit to another, or that in the Bayes factor if it is less.

    G alone is too kind to a direction that is not there. If G falls, the matter is settled.
    """
    rise = criterion(larger) - criterion(smaller)
    if rise <= 0:
        return rise
    return min(rise, criterion.log_bayes_factor(larger) - criterion.log_bayes_factor(smaller))


def best_on_path(criterion: Criterion, path: list[IndexFit]) -> IndexFit:
    """Return the fit with the most evidence.

    The first direction always counts here, since it has a test of its own against chance.
    """
    if len(path) <= 2:
        return path[-1]
    return path[1 + int(np.argmax(evidence_along(criterion, path)[1:]))]


def refit_path(model: ForwardModel, path: list[IndexFit]) -> list[IndexFit]:
    """Fit the links of a path's directions anew, for other rows or other weights."""
    refits = [model.empty]
    for fit in path[1:]:
        refit = model.fit_at(fit.columns, fit.B, refits[-1].link, COLD)
        if refit is None:
            break
        refits.append(refit)
    return refits


def add_direction(criterion: Criterion, fit: IndexFit, is_forced: bool) -> IndexFit | None:
    """Find the best fit with one more direction.

    Unless that is forced, a hopeless one is left rough.
    """
    model = criterion.model
    starts = criterion.starts(_leading_residuals(model, fit), fit.link.z)
    if not is_forced:  # Those that pass their own tests are enough, if there are any.
        starts = [start for start in starts if start.gain > 0] or starts

    trials = []
    for start in starts[:TRIED_STARTS]:
        B = np.zeros((model.x.n_columns, fit.d + 1))
        B[fit.columns, :-1] = fit.B
        B[start.columns, -1:] = start.slopes
        trial = fit_with_kept(criterion, np.r_[fit.columns, start.columns], B, fit, TRIAL)
        if trial is not None:
            trials.append(trial)
    if not trials:
        return None

    trials.sort(key=criterion, reverse=True)
    is_large = trials[0].B.size > budgets.MANY_SLOPES
    n_climbing = 1 if is_large else CLIMBING_STARTS
    larger = max((model.climb(trial, TRIAL_STEPS) for trial in trials[:n_climbing]), key=criterion)
    if is_forced:
        return refine(criterion, larger)
    # With so many slopes, refining could overfit by shrinking the scale wherever the residuals
    # happen to be small. So a fit that is already behind is not refined.
    if is_large and criterion(larger) < criterion(fit):
        return larger
    return refine(criterion, larger, rival=fit)


def _leading_residuals(model: ForwardModel, fit: IndexFit) -> Floats:
    """Return the residuals, or among many classes the two mixtures that columns follow most."""
    links = model.links
    residuals = links.residuals(fit.link)
    if len(residuals) <= len(links.likelihood.parts):
        return residuals
    covariances = model.x.cross(residuals * links.shares)
    # Weighting each column by its own size lets a few strong ones outweigh many that are noise.
    covariances *= np.square(covariances).sum(axis=1, keepdims=True)
    _, mixtures = np.linalg.eigh(covariances.T @ covariances)
    return mixtures[:, ::-1][:, :2].T @ residuals
