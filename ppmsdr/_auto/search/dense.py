"""Finds signals that are spread over many columns, of which few or none stand out by themselves.

A kernel ridge's gradients give starts that use all columns. And the predictors that a fit lacks may
enter together, on one test. Both need the `joint_blocks` of the criterion, and so few columns.
"""

from dataclasses import replace

import numpy as np
from scipy.special import chdtrc

from ..._input.scaling import centred, whitener
from ..._search.rows import subsample
from ..._smoothing.kernel import Points
from ..._smoothing.kernel_ridge import TUNING_ROWS
from ..._smoothing.tuning import TrainingRows
from ..._types import Floats, Indices
from .. import budgets
from ..families.base import Family
from ..model.forward import ForwardModel, IndexFit
from ..model.link_fit import COLD, WARM
from .criterion import Criterion
from .growth import best_on_path
from .refinement import fit_with_kept, refine
from .screening import discoveries

# An axis of the gradients is tried if its eigenvalue is over this share of the first.
LEAST_AXIS = 0.05
# A start is not tried if a fit explains this share of each of its scores.
NEAR_SPAN = 0.9
# A start has at most so many directions more than the best fit, which passes one flat step in G.
DIRECTIONS_AHEAD = 2
# A start on all columns climbs so many steps before it is judged.
DENSE_TRIAL_STEPS = 3
# The predictors that a fit lacks are tried together if they promise to pass a test at this level.
PROMISING_LEVEL = 0.25

# For some d, directions on all columns that may be worth another try. Each B has all their rows.
DenseStarts = dict[int, Floats]


def with_gradient_starts(
    criterion: Criterion, path: list[IndexFit], family: Family
) -> tuple[list[IndexFit], DenseStarts]:
    """Improve and extend a path, from the first d axes of a kernel ridge's gradients.

    Each d has a start of its own, so this looks past a step at which G does not rise.
    """
    columns = criterion.blocks.columns(criterion.joint_blocks)
    if not len(columns):
        return path, {}
    model = criterion.model
    sizes, axes = _gradient_axes(criterion, columns, family)
    n_axes = criterion.plan.d or max(int(np.count_nonzero(sizes > LEAST_AXIS)), path[-1].d - 1)

    before = path
    path = list(path)
    dense_starts = {}
    for d in range(1, min(n_axes, len(sizes), _affordable_axes(criterion)) + 1):
        if criterion.plan.d is None and d > best_on_path(criterion, path).d + DIRECTIONS_AHEAD:
            break  # For a weak signal the axes are all alike, and the further ones are noise.
        B = np.zeros((model.x.n_columns, d))
        B[columns] = axes[:, :d]
        if d < len(path) and _is_near(model, path[d], columns, axes[:, :d]):
            continue  # It would only climb to the fit that is there.
        dense = fit_with_kept(criterion, columns, B, model.empty, COLD)
        if dense is None:
            break
        dense = model.climb(dense, DENSE_TRIAL_STEPS)
        if d < len(path) and dense.link.gain < path[d].link.gain:
            continue  # Even with every column it fits worse.
        dense = model.climb(model.with_new_knots(dense))

        pruned = refine(criterion, dense, rival=max(path[: d + 1], key=criterion))
        if d == len(path):
            path.append(pruned)
        elif criterion(pruned) > criterion(path[d]):
            path[d] = pruned
        lost = dense.link.gain - path[d].link.gain
        if lost > _least_promise(criterion, path[d]):
            dense_starts[d] = _on_all_columns(dense, model.x.n_columns)

    while criterion.plan.d is None and _is_outdated(path, before):
        path.pop()
    return path, dense_starts


def _is_outdated(path: list[IndexFit], before: list[IndexFit]) -> bool:
    """Check whether a path's last fit is worse than the one before it, and could be grown better.

    If the two are both as they were `before`, growing it anew would only give the same fit.
    """
    if len(path) <= 2 or path[-1].link.gain >= path[-2].link.gain:
        return False
    d = path[-1].d
    return d >= len(before) or path[d] is not before[d] or path[d - 1] is not before[d - 1]


def _affordable_axes(criterion: Criterion) -> int:
    """Count the directions that a start may have, beside the blocks too wide to be in it.

    Refining a start tries those blocks in all its directions, at the cube of their slopes.
    """
    df = criterion.blocks.df
    wide_df = df.sum() - df[criterion.joint_blocks].sum()
    return int(np.clip(budgets.MANY_SLOPES // max(wide_df, 1), 1, budgets.MAX_DIRECTIONS))


def _is_near(model: ForwardModel, fit: IndexFit, columns: Indices, axes: Floats) -> bool:
    """Check whether some whitened axes nearly span a fit's scores, by canonical correlations."""
    covariances = axes.T @ model.x.products(columns, model.links.shares, fit.link.z)
    return bool(np.linalg.svd(covariances, compute_uv=False).min() ** 2 > NEAR_SPAN)


def _gradient_axes(criterion: Criterion, columns: Indices, family: Family) -> tuple[Floats, Floats]:
    """Return the sizes of the gradients' axes, and the axes as slopes of these columns."""
    target = criterion.data.target
    if target.kind == "numbers":  # Least squares would follow an outlier.
        target = replace(target, values=target.winsorised)
    targets, _ = centred(family.ridge_targets(target), target.units.weights)
    whitening = whitener(criterion.linear.covariances(columns))
    x = criterion.model.x.column_vectors(columns).T @ whitening
    rows = TrainingRows(Points(radial=x, linear=x), targets, target.units)
    sizes, axes = rows.take(subsample(target, TUNING_ROWS)).gradient_axes()
    return sizes, whitening @ axes


def with_others_pooled(
    criterion: Criterion, fit: IndexFit, dense_start: Floats | None = None
) -> IndexFit:
    """Let in all the predictors that a fit lacks, if together they pass their joint threshold.

    They start at the slope 0, unless a score test shows nothing there, and at any `dense_start`.
    So many slopes can bend to the noise, most of all through y's spread. So their gain needs a
    witness that cannot: the score test, which fits nothing, or the Bayes factor.
    """
    model = criterion.model
    least_promise = _least_promise(criterion, fit)
    if least_promise == np.inf:
        return fit
    lacking = _lacking_blocks(criterion, fit)
    others = criterion.blocks.columns(lacking)
    columns = np.r_[fit.columns, others]

    starts = [] if dense_start is None else [dense_start]
    score_statistic = _score_statistic(model, fit, columns)
    if score_statistic > least_promise:
        starts.append(_on_all_columns(fit, model.x.n_columns))

    # A fit's basis is large, so a trial is not kept once it has climbed.
    trials = (model.fit_at(columns, B[columns], fit.link, WARM) for B in starts)
    climbed = [model.climb(trial, DENSE_TRIAL_STEPS) for trial in trials if trial is not None]
    if not climbed:
        return fit
    best = max(climbed, key=lambda trial: trial.log_posterior)
    pooled = replace(model.climb(model.with_new_knots(best)), before_pooling=fit)
    if criterion(pooled) <= criterion(fit):
        return fit
    # The link's degrees of freedom make the noise look smaller, and so the score look larger.
    share_left = 1 - sum(smooth.df for smooth in fit.link.smooths) / model.links.n
    if score_statistic * share_left > criterion.joint_quantile(lacking, fit.d):
        return pooled
    return pooled if criterion.log_bayes_factor(pooled) > criterion(fit) else fit


def _score_statistic(model: ForwardModel, fit: IndexFit, columns: Indices) -> float:
    """Return the χ² of the score test for the `columns` that follow a fit's own.

    A climb may have ended short of the peak. What the fit's own slopes still promise is no evidence
    for the others, so it is taken off, as in Neyman's C(α) test.
    """
    score, information, _ = model.profile_score(fit, columns, model.links.sensitivity(fit.link))
    own = slice(fit.B.size)
    of_all = score @ np.linalg.solve(information, score)
    of_own = score[own] @ np.linalg.solve(information[own, own], score[own])
    return float(of_all - of_own)


def _lacking_blocks(criterion: Criterion, fit: IndexFit) -> Indices:
    return np.setdiff1d(criterion.joint_blocks, criterion.blocks.of(fit.columns))


def _least_promise(criterion: Criterion, fit: IndexFit) -> float:
    """Return what the blocks that a fit lacks must promise together, or ∞ if they cannot enter."""
    lacking = _lacking_blocks(criterion, fit)
    if fit.d == 0 or len(lacking) < 2:  # One alone has had its own test.
        return np.inf
    return criterion.joint_quantile(lacking, fit.d, PROMISING_LEVEL)


def _on_all_columns(fit: IndexFit, n_columns: int) -> Floats:
    B = np.zeros((n_columns, fit.d))
    B[fit.columns] = fit.B
    return B


def unclear_columns(criterion: Criterion, fit: IndexFit) -> Indices:
    """List the columns that are in a fit only because they entered together.

    A block is clear by itself if its Wald test, given all the others, passes Benjamini and
    Hochberg's procedure at the plan's level.
    """
    if fit.before_pooling is None:
        return fit.columns[:0]
    model = criterion.model
    blocks = criterion.blocks
    _, information, _ = model.profile_score(fit, fit.columns, model.links.sensitivity(fit.link))
    covariance = np.linalg.inv(information)
    slopes = fit.B.ravel()
    owners = np.repeat(blocks.owners[fit.columns], fit.d)

    inside = blocks.of(fit.columns)
    statistics = np.empty(len(inside))
    for k, block in enumerate(inside):
        part = np.flatnonzero(owners == block)
        statistics[k] = slopes[part] @ np.linalg.solve(covariance[np.ix_(part, part)], slopes[part])
    statistics *= criterion.share_of_rows_left(inside, fit.d)
    statistics /= criterion.thresholds.design_effects[inside]
    p_values = chdtrc(fit.d * blocks.df[inside].clip(min=1), statistics.clip(min=0))
    is_clear = discoveries(p_values, len(inside), criterion.plan.level)
    return blocks.columns(inside[~is_clear & ~blocks.is_kept[inside]])
